package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
)

func (in *invocation) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "stop RUN",
		Short:             "Stop a run before its next model call",
		Long:              "A command or a gate is ended at once. A model call that is under way is finished and recorded.\nThe run can be resumed.",
		Args:              arguments(1, 1),
		ValidArgsFunction: first(in.runs(query.Stoppable)),
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			r, stopped, err := app.Stop(ctx, session.Home, run.ID(args[0]))
			if err != nil {
				return err
			}
			return in.print(r, func() {
				if stopped {
					in.out.labelled(caution, "stopped", "run "+string(r.ID)+" makes no further model call. To go on: pawl resume "+string(r.ID))
				} else {
					in.out.labelled(faint, "ended", "run "+string(r.ID)+" is "+r.Ending.String()+" already")
				}
			})
		}),
	}
}
