package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

func newTendCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "tend [RUN]",
		Short: "Look after open pull requests now",
		Long: `Pawl follows up on failing CI, on a target branch that has moved, and on reviews.
Without RUN, it looks at all the pull requests that it has opened for this
repository. A pull request that needs nothing costs nothing.

A loop's run does the same before it takes new work, and so does pawl serve.`,
		Example: `  pawl tend
  pawl tend k3x7`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeRuns(env, query.OpenPull)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			return runTend(ctx, env.newApp(session), term, app.TendRequest{Run: run.ID(optionalArg(args))})
		}),
	}
}

func runTend(ctx context.Context, a *app.App, term *terminal, req app.TendRequest) error {
	term.detach()
	var tended app.Tended
	_, _, err := withProgress(&narrator{out: term.err}, func(watch runlog.Watcher) (_ run.Run, err error) {
		tended, err = a.Tend(ctx, req, watch)
		return run.Run{}, err
	})
	if err != nil && len(tended.Runs) == 0 {
		return err
	}
	printErr := term.print(tended, func() {
		for _, pull := range tended.Retargeted {
			term.out.labelled(faint, "target", pull.URL+" is now to be merged into "+pull.Target)
		}
		for _, pull := range tended.Idle {
			term.out.labelled(faint, "idle", pull.URL+" "+cmp.Or(pull.Why, "needs nothing"))
		}
		for _, r := range tended.Runs {
			if r.Outcome != run.Done && r.Detail != "" { // The table does not say why nothing was pushed.
				term.out.labelled(faint, "note", string(r.ID)+": "+text.FirstLine(r.Detail, 300))
			}
		}
		if len(tended.Runs) > 0 {
			printRuns(term.out, tended.Runs)
		} else if len(tended.Idle) == 0 {
			term.out.labelled(faint, "idle", "Pawl has no open pull request here")
		}
	})
	if err != nil {
		term.err.labelled(caution, "note", "some pull requests could not be looked after: "+err.Error())
	}
	return cmp.Or(printErr, exitWith(combinedExitCode(tended.Runs, err != nil)))
}
