package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/run"
	"pawl/internal/text"
)

func (in *invocation) showCommand() *cobra.Command {
	var diff bool
	cmd := &cobra.Command{
		Use:     "show RUN",
		Short:   "Show one run from the inside",
		Long:    "RUN is a run's id, or the start of it. With --json, every event is given whole.",
		Example: "  pawl show k3x7\n  pawl show k3x7 --diff | git apply",
		Args:    oneArgument,
		RunE: in.action(func(ctx context.Context, a *app.App, args []string) error {
			record, err := a.Show(ctx, run.ID(args[0]))
			switch {
			case err != nil:
				return err
			case !diff:
				return in.print(record, func() { printRecord(in.out, record) })
			case !in.json && !in.out.terminal:
				return a.Diff(ctx, in.out.w, record.Run) // Byte for byte, for git apply.
			}
			var patch strings.Builder
			if err := a.Diff(ctx, &patch, record.Run); err != nil {
				return err
			}
			return in.print(map[string]string{"diff": patch.String()}, func() { in.out.line(strings.TrimSuffix(text.Plain(patch.String()), "\n")) })
		}),
	}
	cmd.Flags().BoolVar(&diff, "diff", false, "print the agent's change alone, fit for git apply, whatever the outcome")
	return cmd
}

func printRecord(s *screen, record app.Record) {
	n := narrator{screen: s, verbose: true}
	state := run.Run{ID: record.ID, Cap: record.Cap}
	for _, event := range record.Events {
		state.Apply(event.Fact)
		n.tell(state, event)
	}
	printReport(s, s, record.Run)
	printEnding(s, record.Run, n.spec)
}
