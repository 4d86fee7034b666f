package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
)

func newPauseCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "pause [LOOP]",
		Short: "Pause a loop, or every run in every repository",
		Long: `This is the kill switch. Live runs stop before their next model call, and can be
resumed afterwards. New runs are skipped.`,
		Example: `  pawl pause
  pawl pause deps`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			return setPaused(ctx, session, term, optionalArg(args), true)
		}),
	}
}

func newUnpauseCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "unpause [LOOP]",
		Short: "Lift a loop's pause, or the pause on everything",
		Long: `Without LOOP, loops that were paused individually stay paused. Runs that the
pause stopped are not resumed: use "pawl resume" for those.`,
		Example: `  pawl unpause
  pawl unpause deps`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			return setPaused(ctx, session, term, optionalArg(args), false)
		}),
	}
}

// setPaused pauses or unpauses a loop, or everything if loop is empty.
func setPaused(ctx context.Context, session *home.Session, term *terminal, loop string, paused bool) error {
	state, err := app.SetPaused(ctx, session, loop, paused)
	if err != nil {
		return err
	}
	return term.print(state, func() {
		switch {
		case !state.Paused:
			term.out.labelled(good, "unpaused", cmp.Or(state.Loop, "everything except loops that were paused individually"))
		case state.Loop == "":
			term.out.labelled(caution, "paused", state.Why)
		default:
			term.out.labelled(caution, "paused", state.Loop+": "+state.Why)
		}
	})
}
