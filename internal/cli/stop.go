package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/text"
)

func newStopCommand(env *environment, term *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop RUN",
		Short: "Stop a run before its next model call",
		Long: `A running command or gate is ended immediately. A model call that is in progress
is finished and recorded. You can resume the run later.`,
		Example:           "  pawl stop k3x7",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: firstArg(completeRuns(env, query.Stoppable)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			return runStop(ctx, session.Home, term, run.ID(args[0]))
		}),
	}
	addServerFlag(cmd, env, term, func(ctx context.Context, s server, args []string) error {
		return s.stop(ctx, run.ID(args[0]))
	})
	return cmd
}

func runStop(ctx context.Context, h *home.Home, term *terminal, id run.ID) error {
	r, stopped, err := app.Stop(ctx, h, id)
	if err != nil {
		return err
	}
	return printStopped(term, r, stopped, "")
}

// printStopped prints the result of a stop. flags are for the command that resumes the run.
func printStopped(term *terminal, r run.Run, stopped bool, flags string) error {
	return term.print(r, func() {
		switch {
		case stopped && r.Tier == run.TierTrial:
			const format = "run %s makes no further model call. It is a trial of the benchmark %s"
			term.out.labelled(caution, "stopped", fmt.Sprintf(format, r.ID, r.Parent))
		case stopped:
			const format = "run %s makes no further model call. To continue: %s resume %[1]s%[3]s"
			term.out.labelled(caution, "stopped", fmt.Sprintf(format, r.ID, text.Program, flags))
		default:
			term.out.labelled(faint, "ended", fmt.Sprintf("run %s is %s already", r.ID, r.Ending))
		}
	})
}
