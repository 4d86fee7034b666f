package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
)

func (in *invocation) pauseCommand() *cobra.Command {
	return in.pauser(&cobra.Command{
		Use:   "pause [LOOP]",
		Short: "The kill switch: pause a loop, or every run in every repository",
		Long:  "Live runs stop before their next model call, and can be resumed afterwards. New runs are skipped.",
	}, true)
}

func (in *invocation) unpauseCommand() *cobra.Command {
	return in.pauser(&cobra.Command{
		Use:   "unpause [LOOP]",
		Short: "Lift a loop's pause, or the pause on everything",
		Long:  "Lifting the pause on everything leaves the pauses of single loops. It resumes no run.",
	}, false)
}

func (in *invocation) pauser(cmd *cobra.Command, pause bool) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = arguments(0, 1), first(in.loops)
	cmd.RunE = in.action(func(ctx context.Context, session *home.Session, args []string) error {
		state, err := app.SetPaused(ctx, session, strings.Join(args, ""), pause)
		if err != nil {
			return err
		}
		return in.print(state, func() {
			if state.Paused {
				in.out.labelled(caution, "paused", strings.TrimPrefix(state.Loop+": "+state.Why, ": "))
			} else {
				in.out.labelled(good, "unpaused", cmp.Or(state.Loop, "all but the loops that have a pause of their own"))
			}
		})
	})
	return cmd
}
