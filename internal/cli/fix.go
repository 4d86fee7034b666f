package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/advice"
	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
)

func newFixCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "fix RUN [COMMIT]",
		Short: "Finish a run's change yourself, and have it verified",
		Long: `Without COMMIT, Pawl creates a branch at the run's checkpoint for you to commit
on. With COMMIT, Pawl inspects and verifies that commit in the same way as an
agent's work, and delivers it. No model is called, except to judge evals.`,
		Example: `  pawl fix k3x7
  git switch pawl-fix/k3x7abcdef-9c1e && $EDITOR total.go && git commit -am fix
  pawl fix k3x7 HEAD`,
		Args:              rangeArgs(1, 2),
		ValidArgsFunction: firstArg(completeRuns(env, query.Accepting(intervention.Fix))),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			id := run.ID(args[0])
			if len(args) == 1 {
				return runFixBranch(ctx, session, term, id)
			}
			fix := job.Continuation{Run: id, Command: intervention.Fix, Text: args[1]}
			return continueRun(ctx, env.newApp(session), term, fix)
		}),
	}
}

// runFixBranch creates the branch on which the user finishes a run's change.
func runFixBranch(ctx context.Context, session *home.Session, term *terminal, id run.ID) error {
	r, branch, err := app.MakeFixBranch(ctx, session, id)
	if err != nil {
		return err
	}
	record, err := query.Record(ctx, session.Home, r.ID)
	if err != nil {
		return err
	}
	// The commands go to standard error with --json, as those after a run do.
	out := term.out
	if term.json {
		out = term.err
	}
	out.labelled(caution, "branch", branch+" holds the run's change, which is not verified")
	printNextSteps(out, advice.Fix(r.ID, branch, newAdvisor(session.Home).PlaceOf(r.Repo, record.Spec())))
	return term.print(map[string]string{"id": string(r.ID), "branch": branch}, func() {})
}
