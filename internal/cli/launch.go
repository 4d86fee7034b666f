package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/config"
	"pawl/internal/gc"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// launcher completes a command that starts a run.
func (in *invocation) launcher(cmd *cobra.Command, req *job.Request) *cobra.Command {
	in.addOverrides(cmd, &req.Overrides)
	cmd.Args = arguments(1, 1)
	cmd.RunE = in.action(func(ctx context.Context, session *home.Session, args []string) error {
		req.Text = strings.Join(args, "")
		a := in.newApp(session)
		return in.attend(ctx, a, func(watch runlog.Watcher) (run.Run, error) { return a.Run(ctx, *req, watch) })
	})
	return cmd
}

func (in *invocation) addOverrides(cmd *cobra.Command, o *job.Overrides) {
	flags := cmd.Flags()
	flags.Func("model", "use the model `PROVIDER/MODEL`", into(&o.Model, config.ParseModel))
	flags.Func("effort", "have the model think at `LEVEL`: low, medium, high or max", into(&o.Effort, config.ParseEffort))
	flags.Func("agent", "have `NAME` do the work: claude, codex, gemini, one of your configuration, or pawl", into(&o.Agent, config.ParseAgent))
	flags.Func("budget", "spend at most `USD` on this run in all", func(s string) error {
		o.Budget = new(run.Money)
		return into(o.Budget, run.ParseMoney)(s)
	})
	flags.Func("steps", "make at most `N` model calls in a round", into(&o.Limits.Steps, config.ParseCount))
	flags.Func("rounds", "work for at most `N` rounds", into(&o.Limits.Rounds, config.ParseCount))
	flags.Func("tokens", "stop once `N` tokens are used", into(&o.Limits.Tokens, config.ParseCount))
	flags.Func("time", "let the agent work for at most `DURATION`, like 30m", into(&o.Limits.Time, config.ParseDuration))
	completeFlag(cmd, "model", in.known(query.ModelNames))
	completeFlag(cmd, "effort", words(run.Efforts))
	completeFlag(cmd, "agent", in.known(query.AgentNames))
}

// attend shows a run while it goes, and then how it ended.
func (in *invocation) attend(ctx context.Context, a *app.App, start func(runlog.Watcher) (run.Run, error)) error {
	return in.conclude(ctx, a, func() (run.Run, run.Spec, error) {
		p := startProgress(in.err)
		defer p.stop()
		result, err := start(p.watch)
		if err == nil && p.spec.Kind == "" {
			// It was done already, so no event has come.
			record, err := query.Record(ctx, a.Session.Home, result.ID)
			return result, record.Spec(), err
		}
		return result, p.spec, err
	})
}

// conclude waits for a run to end, and shows how it did.
func (in *invocation) conclude(ctx context.Context, a *app.App, wait func() (run.Run, run.Spec, error)) error {
	in.detach()
	result, spec, err := wait()
	if err != nil {
		return err
	}
	in.code = exitCode(result.Outcome)
	shown := result
	if result.SameAs != "" && !in.json {
		earlier, err := query.Record(ctx, a.Session.Home, result.SameAs)
		if err != nil {
			return err
		}
		if earlier.RuleBased {
			shown = earlier.Run
			in.err.labelled(faint, "report", "nothing has changed since this one, of "+shown.Started.Local().Format(minute))
		}
	}
	// A report is all that goes to standard output, so that it can be piped.
	closing := in.out
	if in.json || result.Kind == run.KindAsk || result.Outcome == run.Done && !result.Level.Writes() || shown.RuleBased {
		closing = in.err
	}
	err = in.print(result, func() { printReport(in.err, in.out, shown) })
	printEnding(closing, result, spec)
	if err := a.NotifyError(); err != nil {
		in.err.labelled(caution, "note", "a notice was not sent, and will be tried again: "+err.Error())
	}
	if ctx.Err() == nil && !spec.DryRun {
		if err := gc.CollectIfDue(ctx, a.Session); err != nil {
			in.err.labelled(caution, "note", "old runs could not be cleared away: "+err.Error())
		}
	}
	return err
}

func into[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(s string) (err error) {
		*target, err = parse(s)
		return err
	}
}
