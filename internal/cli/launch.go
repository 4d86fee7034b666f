package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/advice"
	"pawl/internal/app"
	"pawl/internal/config"
	"pawl/internal/gc"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

// addOverrideFlags adds the flags that are shared by the commands that start or continue a run.
func addOverrideFlags(cmd *cobra.Command, env *environment, o *job.Overrides) {
	flags := cmd.Flags()
	flags.Func("model", "use the model `PROVIDER/MODEL`", parseInto(&o.Model, config.ParseModel))
	flags.Func("effort", "set the model's reasoning effort to `EFFORT`: low, medium, high or max",
		parseInto(&o.Effort, config.ParseEffort))
	flags.Func("agent", "use the agent `NAME`: pawl (built in), claude, codex, gemini, or one that you configured",
		parseInto(&o.Agent, config.ParseAgent))
	flags.Func("budget", "spend at most `USD` on this run in total; other caps still apply",
		parseOptionalInto(&o.Budget, run.ParseMoney))
	addLimitFlags(cmd, &o.Limits)
	completeFlag(cmd, "model", completeNames(env, query.ModelNames))
	completeFlag(cmd, "effort", completeWords(run.Efforts))
	completeFlag(cmd, "agent", completeNames(env, query.AgentNames))
}

func addLimitFlags(cmd *cobra.Command, limits *run.Limits) {
	flags := cmd.Flags()
	flags.Func("steps", "make at most `N` model calls in a round", parseInto(&limits.Steps, config.ParseCount))
	flags.Func("rounds", "work for at most `N` rounds", parseInto(&limits.Rounds, config.ParseCount))
	flags.Func("tokens", "stop once `N` tokens are used, counting input, output and cache",
		parseInto(&limits.Tokens, config.ParseCount))
	flags.Func("time", "let the agent work for at most `DURATION`, like 30m",
		parseInto(&limits.Time, config.ParseDuration))
}

// startRun returns the action of a command that starts the requested run. The argument, if any, is the request's text.
func startRun(env *environment, term *terminal, req *job.Request) func(*cobra.Command, []string) error {
	return env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
		req.Text = optionalArg(args)
		a := env.newApp(session)
		return watchRun(ctx, a, term, func(watch runlog.Watcher) (run.Run, error) { return a.Run(ctx, *req, watch) })
	})
}

// continueRun continues an existing run, and shows its progress and its result.
func continueRun(ctx context.Context, a *app.App, term *terminal, c job.Continuation) error {
	return watchRun(ctx, a, term, func(watch runlog.Watcher) (run.Run, error) { return a.Continue(ctx, c, watch) })
}

// A runFunc carries out a run until it ends or waits, and reports each event to a watcher.
type runFunc func(runlog.Watcher) (run.Run, error)

// watchRun calls work, and shows the run's progress and then its result.
func watchRun(ctx context.Context, a *app.App, term *terminal, work runFunc) error {
	term.detach()
	result, spec, err := withProgress(&narrator{out: term.err}, work)
	if err != nil {
		return err
	}
	if spec.Kind == "" || spec.Parent != result.Parent {
		// The run was already done, so no event supplied its spec, or else the last spec was that of a child.
		record, err := query.Record(ctx, a.Session.Home, result.ID)
		if err != nil {
			return err
		}
		spec = record.Spec()
	}
	return finishRun(ctx, a, term, result, spec)
}

// finishRun prints a run's result, removes old runs if that is due, and returns the run's exit status.
func finishRun(ctx context.Context, a *app.App, term *terminal, result run.Run, spec run.Spec) error {
	reported := result
	if result.SameAs != "" && !term.json {
		earlier, err := query.Record(ctx, a.Session.Home, result.SameAs)
		if err != nil {
			return err
		}
		if earlier.PawlWroteReport {
			reported = earlier.Run
			when := earlier.Started.Local().Format(timeLayout)
			term.err.labelled(faint, "report", "nothing has changed since this report from "+when)
		}
	}

	printErr := printResult(term, result, reported, newAdvisor(a.Session.Home).Next(ctx, result, spec))

	if err := a.NotifyError(); err != nil {
		term.err.labelled(caution, "note", "a notice was not sent, and will be tried again: "+err.Error())
	}
	if ctx.Err() == nil && !spec.DryRun {
		if err := gc.CollectIfDue(ctx, a.Session); err != nil {
			term.err.labelled(caution, "note", "old runs could not be removed ("+
				text.Command("gc")+" tries again): "+err.Error())
		}
	}
	if printErr != nil {
		return printErr
	}
	return exitWith(exitCode(result.Outcome))
}

// printResult prints a run that has ended. reported is the run whose report is shown, which is usually the same run.
func printResult(term *terminal, result, reported run.Run, next []advice.Step) error {
	// If the result is a report, nothing else goes to standard output, so that the report can be piped.
	isReport := result.Kind == run.KindAsk || result.Outcome == run.Done && !result.Level.Writes() ||
		reported.PawlWroteReport
	summary := term.out
	if term.json || isReport {
		summary = term.err
	}
	err := term.print(result, func() { printReport(term.out, term.err, reported) })
	printEnding(summary, result, next)
	return err
}
