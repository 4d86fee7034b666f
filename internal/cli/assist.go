package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"pawl/internal/app"
	"pawl/internal/assist"
	"pawl/internal/config"
	"pawl/internal/job"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/scaffold"
	"pawl/internal/text"
)

// assistResult is the JSON of `pawl init --assist`.
type assistResult struct {
	scaffold.Result
	Assist assist.Result `json:"assist"`
}

func runAssist(ctx context.Context, a *app.App, t *terminal, stdin io.Reader, opts initOptions) error {
	t.detach()
	agent := &narratedAgent{app: a, out: t.err}
	found, err := assist.Assistant{
		Session:   a.Session,
		Agent:     agent,
		Overrides: opts.overrides,
		Progress:  func(doing string) { t.err.labelled(faint, "try", doing) },
		Tried:     func(trial assist.Trial) { printTrial(t.err, trial) },
	}.Find(ctx)
	if err != nil {
		return err
	}
	result := assistResult{Result: scaffold.NewResult(), Assist: found}
	writeNothing := func(code int, why string) error {
		t.err.labelled(caution, "note", "nothing was written"+why)
		if err := t.print(result, func() {}); err != nil {
			return err
		}
		return exitWith(code)
	}
	if r := found.Run; r != nil {
		if r.Outcome != run.Done {
			printEnding(t.err, *r, newAdvisor(a.Session.Home).Next(ctx, *r, agent.spec))
			return writeNothing(max(exitCode(r.Outcome), exitFailed), "")
		}
		t.err.labelled(faint, "spent", spendAndCap(*r)+": "+text.Command("show "+string(r.ID))+" has the agent's reasons")
	}
	if !found.Accepted {
		return writeNothing(exitFailed, ", because no proposal was accepted")
	}

	trial := found.Last()
	shown := t.out
	if t.json {
		shown = t.err
	}
	shown.line("\n" + shown.paint(plain, trial.YAML()))
	if !found.AsDeclared {
		if !opts.yes && !confirm(ctx, t.err, stdin, "Write these commands? Setup may then use your registry credentials.") {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return writeNothing(exitWaiting, ", because you have not agreed. Put the lines above into "+
				config.Dir+"/config.yaml, or run the command again with --yes")
		}
		opts.request.Commands = &trial.Commands
	}
	if result.Result, err = scaffold.Init(ctx, a.Session, opts.request); err != nil {
		return err
	}
	return t.print(result, func() { printInitResult(t.out, result.Result) })
}

func printTrial(s *stream, trial assist.Trial) {
	subject := "the commands that need no agent"
	if trial.Proposed {
		subject = "the proposal"
	}
	if trial.Ignored != nil {
		s.labelled(caution, "note", "only setup, gates and sidecars are taken, and not "+
			text.FirstLine(text.List(trial.Ignored), 200))
	}
	if fault := trial.Fault; fault != nil {
		s.labelled(good, "accepted", fmt.Sprintf("%s: the gates pass, and %s notices a fault seeded at %s:%d",
			subject, text.FirstLine(fault.Gate, 60), text.FirstLine(fault.File, 200), fault.Line))
		return
	}
	s.labelled(bad, "refused", subject+": "+text.TruncateMiddle(trial.Failure, 1500))
}

// confirm asks a question, and reports whether the answer is yes.
func confirm(ctx context.Context, s *stream, stdin io.Reader, question string) bool {
	s.labelled(caution, "question", question+" [y/N]")
	select {
	case answer := <-readLines(stdin):
		return slices.Contains([]string{"y", "yes"}, strings.ToLower(answer))
	case <-ctx.Done():
		return false
	}
}

// narratedAgent is an [assist.Agent] that shows its run's progress.
type narratedAgent struct {
	app  *app.App
	out  *stream
	spec run.Spec
}

func (n *narratedAgent) Run(ctx context.Context, req job.Request) (r run.Run, err error) {
	r, n.spec, err = withProgress(&narrator{out: n.out}, func(watch runlog.Watcher) (run.Run, error) {
		return n.app.Run(ctx, req, watch)
	})
	return r, err
}

func (n *narratedAgent) Continue(ctx context.Context, c job.Continuation) (run.Run, error) {
	r, _, err := withProgress(&narrator{out: n.out, stepsOnly: true}, func(watch runlog.Watcher) (run.Run, error) {
		return n.app.Continue(ctx, c, watch)
	})
	return r, err
}
