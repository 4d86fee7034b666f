package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/advice"
	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

type showOptions struct {
	id     run.ID
	diff   bool
	follow bool
	// attempt, if set, is the attempt whose change is printed.
	attempt int
}

func newShowCommand(env *environment, term *terminal) *cobra.Command {
	var opts showOptions
	cmd := &cobra.Command{
		Use:   "show RUN",
		Short: "Show a run step by step",
		Long:  "RUN is a run's ID, or the start of it. With --json, every event is complete.",
		Example: `  pawl show k3x7
  pawl show k3x7 --diff | git apply`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: firstArg(completeRuns(env, query.AnyRun)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.id = run.ID(args[0])
			return runShow(ctx, localRuns{session}, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.diff, "diff", false,
		"print only the agent's change so far, as a patch for git apply, whatever the outcome")
	flags.Func("attempt", "with --diff, print the change of attempt `N`", parseInto(&opts.attempt, config.ParseCount))
	flags.BoolVarP(&opts.follow, "follow", "f", false, "keep showing a live run until it ends")
	addServerFlag(cmd, env, term, func(ctx context.Context, s server, args []string) error {
		opts.id = run.ID(args[0])
		return runShow(ctx, serverRuns{s}, term, opts)
	}, "diff", "follow")
	return cmd
}

// runReader reads runs, on this machine or from a server.
type runReader interface {
	read(ctx context.Context, id run.ID) (runlog.Record, error)
	follow(ctx context.Context, id run.ID, watch runlog.Watcher) (runlog.Record, error)
	writePatch(ctx context.Context, w io.Writer, record runlog.Record) error
	next(ctx context.Context, record runlog.Record) []advice.Step
}

type localRuns struct{ session *home.Session }

func (l localRuns) read(ctx context.Context, id run.ID) (runlog.Record, error) {
	return query.Record(ctx, l.session.Home, id)
}

func (l localRuns) follow(ctx context.Context, id run.ID, watch runlog.Watcher) (runlog.Record, error) {
	return query.Follow(ctx, l.session.Home, id, watch)
}

func (l localRuns) writePatch(ctx context.Context, w io.Writer, record runlog.Record) error {
	return query.WriteDiff(ctx, l.session, w, record)
}

func (l localRuns) next(ctx context.Context, record runlog.Record) []advice.Step {
	return newAdvisor(l.session.Home).Next(ctx, record.Run, record.Spec())
}

type serverRuns struct{ server server }

func (s serverRuns) read(ctx context.Context, id run.ID) (runlog.Record, error) {
	return s.server.Record(ctx, id)
}

func (s serverRuns) follow(ctx context.Context, id run.ID, watch runlog.Watcher) (runlog.Record, error) {
	return s.server.follow(ctx, id, 0, watch)
}

func (s serverRuns) writePatch(ctx context.Context, w io.Writer, record runlog.Record) error {
	return s.server.WritePatch(ctx, w, record.ID)
}

func (s serverRuns) next(_ context.Context, record runlog.Record) []advice.Step {
	return s.server.next(record)
}

func runShow(ctx context.Context, runs runReader, term *terminal, opts showOptions) error {
	if opts.attempt > 0 && !opts.diff {
		return errors.New("--attempt needs --diff")
	}
	n := &narrator{out: term.out, verbose: true}
	if term.json || opts.diff {
		n.out = term.err
	}
	var record runlog.Record
	var err error
	if opts.follow {
		record, err = runs.follow(ctx, opts.id, n.narrate)
	} else {
		record, err = runs.read(ctx, opts.id)
	}
	if err != nil {
		return err
	}

	if opts.attempt > 0 {
		if record.Run, err = record.AsAttempt(opts.attempt); err != nil {
			return err
		}
	}
	if opts.diff {
		return printDiff(ctx, runs, term, record)
	}
	return term.print(record, func() {
		if !opts.follow {
			n.replay(record)
		}
		printReport(term.out, term.out, record.Run)
		printEnding(term.out, record.Run, runs.next(ctx, record))
	})
}

func printDiff(ctx context.Context, runs runReader, term *terminal, record runlog.Record) error {
	if !term.json && !term.out.isTTY {
		return runs.writePatch(ctx, term.out.w, record) // A pipe gets the exact bytes, for git apply.
	}
	var patch strings.Builder
	if err := runs.writePatch(ctx, &patch, record); err != nil {
		return err
	}
	return term.print(map[string]string{"diff": patch.String()}, func() {
		term.out.line(strings.TrimSuffix(text.StripControl(patch.String()), "\n"))
	})
}
