package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/advice"
	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/text"
)

func newDismissCommand(env *environment, term *terminal) *cobra.Command {
	var isLoop bool
	cmd := &cobra.Command{
		Use:   "dismiss RUN",
		Short: "Take a run off the list of what needs you",
		Long: `The run, and the review of its change, no longer appear in "pawl status" or on
the dashboard's front page. Nothing else changes: you can still continue the
run, and it is listed again if it then needs you.`,
		Example: `  pawl dismiss k3x7
  pawl dismiss --loop deps`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: firstArg(completeRuns(env, query.Dismissible)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			if isLoop {
				return runDismissLoop(ctx, session, term, strings.ToLower(args[0]))
			}
			return runDismiss(ctx, session.Home, term, run.ID(args[0]))
		}),
	}
	cmd.Flags().BoolVar(&isLoop, "loop", false, "dismiss the pause or the error of the loop with this name instead")
	addServerFlag(cmd, env, term, func(ctx context.Context, s server, args []string) error {
		return s.dismiss(ctx, run.ID(args[0]))
	})
	return cmd
}

func runDismissLoop(ctx context.Context, session *home.Session, term *terminal, loop string) error {
	repo, err := session.Repo(ctx)
	if err != nil {
		return err
	}
	needs, err := query.Inbox(ctx, newAdvisor(session.Home))
	if err != nil {
		return err
	}
	need, err := needs.DismissLoop(ctx, repo.Key, loop, "")
	if err != nil {
		return err
	}
	return term.print(need, func() {
		term.out.labelled(faint, "loop", fmt.Sprintf("%s is dismissed, and stays %s", loop, need.Kind))
	})
}

func runDismiss(ctx context.Context, h *home.Home, term *terminal, id run.ID) error {
	r, err := app.Dismiss(ctx, h, id)
	if err != nil {
		return err
	}
	return term.print(r, func() {
		printDismissed(term.out, r)
		if r.Outcome == run.Waiting && r.Kind == run.KindLoop {
			printNextSteps(term.out, []advice.Step{
				{Command: text.Program + " stop " + string(r.ID), Purpose: "end it, or else its loop keeps waiting for it"},
			})
		}
	})
}

func printDismissed(s *stream, r run.Run) {
	s.labelled(faint, "run", fmt.Sprintf("%s is dismissed, and stays %s", r.ID, r.Ending))
}
