package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// continuer completes a command that goes on with the run named by its first argument.
func (in *invocation) continuer(cmd *cobra.Command, move intervention.Command) *cobra.Command {
	c := job.Continuation{Command: move}
	in.addOverrides(cmd, &c.Overrides)
	cmd.ValidArgsFunction = first(in.runs(query.Accepting(move)))
	cmd.RunE = in.action(func(ctx context.Context, session *home.Session, args []string) (err error) {
		c.Run, args = run.ID(args[0]), args[1:]
		if move == intervention.Rewind {
			if c.Step, err = strconv.Atoi(args[0]); err != nil {
				return fmt.Errorf("%q is not the number of a step: `pawl show %s` lists them", args[0], c.Run)
			}
			args = args[1:]
		}
		if len(args) > 0 {
			c.Text = args[0]
		}
		a := in.newApp(session)
		return in.attend(ctx, a, func(watch runlog.Watcher) (run.Run, error) { return a.Continue(ctx, c, watch) })
	})
	return cmd
}

func (in *invocation) resumeCommand() *cobra.Command {
	return in.continuer(&cobra.Command{
		Use:   "resume RUN",
		Short: "Go on after a crash, a stop, a halt, an error or a spent quota",
		Long: "The run goes on from its last checkpoint, and pays for no recorded reply again. --budget sets a new\n" +
			"total: spend never resets. After a halt on steps, tokens or time, the run has as much again.",
		Example: "  pawl resume k3x7 --budget 10",
		Args:    arguments(1, 1),
	}, intervention.Resume)
}

func (in *invocation) rewindCommand() *cobra.Command {
	return in.continuer(&cobra.Command{
		Use:   "rewind RUN STEP [HINT]",
		Short: "Start a new run from the code and the conversation of a step",
		Long: "The new run begins just after STEP, or with 0 before the first, and has a cap of its own.\n" +
			"The old run is left as it is.",
		Example: `  pawl rewind k3x7 12 "leave the schema alone"`,
		Args:    arguments(2, 3),
	}, intervention.Rewind)
}
