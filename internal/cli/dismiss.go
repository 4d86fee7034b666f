package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"pawl/internal/advice"
	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
)

func newDismissCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "dismiss RUN",
		Short: "Take a run off the list of what needs you",
		Long: `The run, and the review of its change, no longer appear in "pawl status" or on
the dashboard's front page. Nothing else changes: you can still continue the
run, and it is listed again if it then needs you.`,
		Example:           "  pawl dismiss k3x7",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: firstArg(completeRuns(env, query.Dismissible)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			return runDismiss(ctx, session.Home, term, run.ID(args[0]))
		}),
	}
}

func runDismiss(ctx context.Context, h *home.Home, term *terminal, id run.ID) error {
	r, err := app.Dismiss(ctx, h, id)
	if err != nil {
		return err
	}
	return term.print(r, func() {
		term.out.labelled(faint, "run", fmt.Sprintf("%s is dismissed, and stays %s", r.ID, r.Ending))
		if r.Outcome == run.Waiting && r.Kind == run.KindLoop {
			printNextSteps(term.out, []advice.Step{
				{Command: "pawl stop " + string(r.ID), Purpose: "end it, or else its loop keeps waiting for it"},
			})
		}
	})
}
