package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pawl/internal/advice"
	"pawl/internal/home"
	"pawl/internal/inbox"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/remote"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/toolchain"
)

// A serverFunc does the work of a command on another machine.
type serverFunc func(ctx context.Context, s server, args []string) error

// server is the `pawl serve` that --server names, as a command sees it.
type server struct {
	*remote.Client
	term *terminal
}

// addServerFlag adds --server to a command, which then calls f instead of its own action. With --server, the command
// accepts only the named flags.
func addServerFlag(cmd *cobra.Command, env *environment, term *terminal, f serverFunc, accepted ...string) {
	address := cmd.Flags().String("server", "", "have the pawl serve at `URL` do it, with its token in PAWL_TOKEN")
	accepted = append(accepted, "server", "json", "directory")
	local := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("server") {
			return local(cmd, args)
		}
		var err error
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if !slices.Contains(accepted, flag.Name) {
				err = fmt.Errorf("--%s cannot be used with --server", flag.Name)
			}
		})
		if err != nil {
			return err
		}
		variables := toolchain.ParseEnv(env.environ)
		client, err := remote.New(*address, variables["PAWL_TOKEN"], variables["SSL_CERT_FILE"])
		if err != nil {
			return err
		}
		err = f(cmd.Context(), server{Client: client, term: term}, args)
		if _, ok := errors.AsType[remote.UnavailableError](err); ok {
			return home.MachineError{Err: err}
		}
		return err
	}
}

// adapt turns the commands that would work on the server into those that work here.
func (s server) adapt(steps []advice.Step) []advice.Step { return advice.OnServer(steps, s.URL) }

// next returns the commands that make sense after a run.
func (s server) next(record runlog.Record) []advice.Step {
	steps := advice.Next(advice.Situation{Run: record.Run, Spec: record.Spec()})
	if record.Outcome == run.Done && record.Branch != "" && record.URL == "" {
		steps = slices.Insert(steps, 0, advice.Fetch(record.ID))
	}
	return s.adapt(steps)
}

// follow shows a run's events after the first skip of them, until the run ends.
func (s server) follow(ctx context.Context, id run.ID, skip int, watch runlog.Watcher) (runlog.Record, error) {
	news := func(r run.Run, event run.Event) {
		if event.Seq > int64(skip) {
			watch(r, event)
		}
	}
	record, err := s.Follow(ctx, id, news, func(cause string) {
		s.term.err.labelled(caution, "note", "waiting for the server: "+cause)
	})
	if err != nil && record.Outcome != "" {
		s.term.err.labelled(caution, "note", fmt.Sprintf("run %s is no longer followed, but it is not stopped", record.ID))
		printNextSteps(s.term.err, s.next(record))
	}
	return record, err
}

// watch shows a run's progress and then its result, and returns its exit status.
func (s server) watch(ctx context.Context, id run.ID, skip int) error {
	var record runlog.Record
	_, _, err := withProgress(&narrator{out: s.term.err}, func(watch runlog.Watcher) (_ run.Run, err error) {
		record, err = s.follow(ctx, id, skip, watch)
		return record.Run, err
	})
	if err != nil {
		return err
	}
	if err := printResult(s.term, record.Run, record.Run, s.next(record)); err != nil {
		return err
	}
	return exitWith(exitCode(record.Outcome))
}

// handoverOptions are the flags of a goal that apply only with --server.
type handoverOptions struct {
	repo, branch string
	detach       bool
}

func (s server) goal(ctx context.Context, env *environment, req job.Request, opts handoverOptions) error {
	goal := job.Goal{
		Repo: opts.repo, Text: req.Text, Branch: opts.branch, Budget: req.Budget, Model: req.Model, PR: req.PR,
	}
	for _, gate := range req.Gates {
		goal.Gates = append(goal.Gates, gate.Run)
	}
	if goal.Repo == "" {
		var err error
		if goal.Repo, err = s.chooseRepo(ctx, env); err != nil {
			return err
		}
	}
	accepted, err := s.StartGoal(ctx, goal)
	if _, ok := errors.AsType[remote.UnavailableError](err); ok {
		return fmt.Errorf("%w. The same command is safe to repeat while the goal is under way", err)
	} else if err != nil {
		return err
	}
	if accepted.Repeated {
		s.term.err.labelled(caution, "note", "the server has just been given the same goal, as run "+string(accepted.Run))
	}
	if opts.detach {
		return s.term.print(accepted, func() {
			s.term.out.line(string(accepted.Run))
		})
	}
	return s.watch(ctx, accepted.Run, 0)
}

// chooseRepo returns the served repository that the user is in. Outside a repository, there must be only one.
func (s server) chooseRepo(ctx context.Context, env *environment) (string, error) {
	overview, err := s.Overview(ctx)
	if err != nil {
		return "", err
	}
	session, err := home.NewSession(env.dir, env.environ, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	here, notInRepo := session.Repo(ctx)
	var names []string
	for _, repo := range overview.Repos {
		// A clone of the server's working tree has that as its origin.
		if notInRepo == nil && (repo.Key == here.Key || repo.Root == here.Key || repo.Root == here.Root) {
			return repo.Name, nil
		}
		names = append(names, repo.Name)
	}
	if notInRepo != nil && len(names) == 1 {
		return names[0], nil
	}
	choices := cmp.Or(strings.Join(names, ", "), "none")
	return "", fmt.Errorf("choose one of the server's repositories with --repo: %s", choices)
}

func (s server) continueRun(ctx context.Context, c job.Continuation) error {
	before, err := s.Record(ctx, c.Run)
	if err != nil {
		return err
	}
	action, skip := remote.Action{Text: c.Text, Budget: c.Budget, Wait: before.Wait()}, len(before.Events)
	if c.Command == intervention.Rewind {
		action.Step, skip = &c.Step, 0
	}
	id, err := s.Continue(ctx, before.ID, c.Command, action)
	if err != nil {
		return err
	}
	return s.watch(ctx, id, skip)
}

func (s server) stop(ctx context.Context, id run.ID) error {
	record, err := s.Record(ctx, id)
	if err != nil {
		return err
	}
	stopped := record.Stoppable()
	if stopped {
		if err := s.Stop(ctx, record.ID); err != nil {
			return err
		}
		if record, err = s.Record(ctx, record.ID); err != nil {
			return err
		}
	}
	return printStopped(s.term, record.Run, stopped, " --server "+s.URL)
}

func (s server) dismiss(ctx context.Context, id run.ID) error {
	if err := s.Dismiss(ctx, id); err != nil {
		return err
	}
	record, err := s.Record(ctx, id)
	if err != nil {
		return err
	}
	return s.term.print(record.Run, func() { printDismissed(s.term.out, record.Run) })
}

func (s server) status(ctx context.Context, opts statusOptions) error {
	status, err := s.Status(ctx, opts.since)
	if err != nil {
		return err
	}
	for i, need := range status.Needs {
		if need.Kind == inbox.Review && need.URL == "" {
			need.Next = slices.Insert(need.Next, 0, advice.Fetch(need.Run))
		}
		status.Needs[i].Next = s.adapt(need.Next)
	}
	return s.term.print(status, func() { printStatus(s.term.out, status, s.adapt) })
}
