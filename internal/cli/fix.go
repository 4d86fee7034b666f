package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/run"
)

func (in *invocation) fixCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fix RUN [COMMIT]",
		Short: "Finish a run's change yourself, and have it verified",
		Long: "Without COMMIT, it makes a branch of the run's checkpoint for you to commit on. With one, it inspects and\n" +
			"verifies that commit as it would the agent's, and delivers it. No model is called, except to judge its evals.",
		Example:           "  pawl fix k3x7\n  git switch pawl-fix/k3x7abcdef-9c1e && $EDITOR total.go && git commit -am fix\n  pawl fix k3x7 HEAD",
		Args:              arguments(1, 2),
		ValidArgsFunction: first(in.runs(app.Fix.Fits)),
		RunE: in.action(func(ctx context.Context, a *app.App, args []string) error {
			id := run.ID(args[0])
			if len(args) == 2 {
				fix := app.Continuation{Run: id, Move: app.Fix, Text: args[1]}
				return in.attend(ctx, a, func(watch app.Watcher) (run.Run, error) { return a.Continue(ctx, fix, watch) })
			}
			r, branch, err := a.FixBranch(ctx, id)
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
