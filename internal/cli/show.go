package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

func (in *invocation) showCommand() *cobra.Command {
	var diff, follow bool
	cmd := &cobra.Command{
		Use:               "show RUN",
		Short:             "Show one run from the inside",
		Long:              "RUN is a run's id, or the start of it. With --json, every event is given whole.",
		Example:           "  pawl show k3x7\n  pawl show k3x7 --diff | git apply",
		Args:              arguments(1, 1),
		ValidArgsFunction: first(in.runs(query.AnyRun)),
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			n := narrator{screen: in.out, verbose: true}
			if in.json || diff {
				n.screen = in.err
			}
			var (
				record runlog.Record
				err    error
			)
			if follow {
				record, err = query.Follow(ctx, session.Home, run.ID(args[0]), n.tell)
			} else if record, err = query.Record(ctx, session.Home, run.ID(args[0])); !in.json && !diff {
				n.retell(record)
			}
			switch {
			case err != nil:
				return err
			case !diff:
				return in.print(record, func() {
					printReport(in.out, in.out, record.Run)
					printEnding(in.out, record.Run, n.spec)
				})
			case !in.json && !in.out.terminal:
				return query.WriteDiff(ctx, session, in.out.w, record) // Byte for byte, for git apply.
			}
			var patch strings.Builder
			if err := query.WriteDiff(ctx, session, &patch, record); err != nil {
				return err
			}
			return in.print(map[string]string{"diff": patch.String()}, func() { in.out.line(strings.TrimSuffix(text.StripControl(patch.String()), "\n")) })
		}),
	}
	cmd.Flags().BoolVar(&diff, "diff", false, "print the agent's change alone, fit for git apply, whatever the outcome")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on showing a live run until it ends")
	return cmd
}

func (n *narrator) retell(record runlog.Record) {
	if record.Pruned {
		n.say("run", string(record.ID)+" is past its retention, so only its summary is kept")
	}
	state := run.Run{ID: record.ID}
	for _, event := range record.Events {
		state.Apply(event)
		n.tell(state, event)
	}
}
