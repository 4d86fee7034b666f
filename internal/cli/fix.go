package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

func (in *invocation) fixCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fix RUN [COMMIT]",
		Short: "Finish a run's change yourself, and have it verified",
		Long: "Without COMMIT, it makes a branch of the run's checkpoint for you to commit on. With one, it inspects and\n" +
			"verifies that commit as it would the agent's, and delivers it. No model is called, except to judge its evals.",
		Example:           "  pawl fix k3x7\n  git switch pawl-fix/k3x7abcdef-9c1e && $EDITOR total.go && git commit -am fix\n  pawl fix k3x7 HEAD",
		Args:              arguments(1, 2),
		ValidArgsFunction: first(in.runs(query.Accepting(intervention.Fix))),
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			id := run.ID(args[0])
			if len(args) == 2 {
				fix := job.Continuation{Run: id, Command: intervention.Fix, Text: args[1]}
				a := in.newApp(session)
				return in.attend(ctx, a, func(watch runlog.Watcher) (run.Run, error) { return a.Continue(ctx, fix, watch) })
			}
			r, branch, err := app.MakeFixBranch(ctx, session, id)
			if err != nil {
				return err
			}
			return in.print(map[string]string{"id": string(r.ID), "branch": branch}, func() {
				in.out.labelled(caution, "branch", branch+" holds the run's change, which is not verified")
				in.out.labelled(faint, "next", strings.Join(aligned([][2]string{
					{"git switch " + branch, "commit your fix there"},
					{fmt.Sprintf("pawl fix %s %s", r.ID, branch), "have it verified and delivered"},
				}), "\n"))
			})
		}),
	}
}
