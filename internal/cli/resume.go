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
	"pawl/internal/text"
)

func newResumeCommand(env *environment, term *terminal) *cobra.Command {
	return asIntervention(env, term, intervention.Resume, &cobra.Command{
		Use:   "resume RUN",
		Short: "Continue a run after a crash, a stop, a halt, an error or a spent quota",
		Long: `The run continues from its last checkpoint, and you do not pay again for replies
that were recorded. Spend never resets, so --budget sets a new total. After a
halt on steps, tokens or time, the run gets the same allowance again.

With --allow-red, a change that failed only because of tests that fail on the
base is verified again and delivered, without a call to the agent.`,
		Example: "  pawl resume k3x7 --budget 10",
		Args:    rangeArgs(1, 1),
	})
}

func newRewindCommand(env *environment, term *terminal) *cobra.Command {
	return asIntervention(env, term, intervention.Rewind, &cobra.Command{
		Use:   "rewind RUN STEP [HINT]",
		Short: "Start a new run from the code and the conversation of a step",
		Long: `The new run begins just after STEP, or before the first step if STEP is 0. It
has its own spend cap. The old run is not changed.`,
		Example: `  pawl rewind k3x7 12 "leave the schema alone"`,
		Args:    rangeArgs(2, 3),
	})
}

// asIntervention adds the flags and the action with which cmd applies an intervention to a run. It returns cmd.
func asIntervention(env *environment, term *terminal, kind intervention.Command, cmd *cobra.Command) *cobra.Command {
	var overrides job.Overrides
	addOverrideFlags(cmd, env, &overrides)
	if kind == intervention.Resume {
		addAllowRedFlag(cmd, &overrides)
	}
	cmd.ValidArgsFunction = firstArg(completeRuns(env, query.Accepting(kind)))
	cmd.RunE = env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
		c, err := parseContinuation(kind, args)
		if err != nil {
			return err
		}
		c.Overrides = overrides
		return continueRun(ctx, env.newApp(session), term, c)
	})
	addServerFlag(cmd, env, term, func(ctx context.Context, s server, args []string) error {
		c, err := parseContinuation(kind, args)
		if err != nil {
			return err
		}
		c.Overrides = overrides
		return s.continueRun(ctx, c)
	}, "budget")
	return cmd
}

// parseContinuation parses the arguments RUN [TEXT], or RUN STEP [TEXT] for a rewind.
func parseContinuation(kind intervention.Command, args []string) (job.Continuation, error) {
	c := job.Continuation{Command: kind, Run: run.ID(args[0])}
	rest := args[1:]
	if kind == intervention.Rewind {
		step, err := strconv.Atoi(rest[0])
		if err != nil {
			return c, fmt.Errorf("%q is not the number of a step: %s lists them",
				rest[0], text.Command("show "+string(c.Run)))
		}
		c.Step = step
		rest = rest[1:]
	}
	c.Text = optionalArg(rest)
	return c, nil
}

func addAllowRedFlag(cmd *cobra.Command, overrides *job.Overrides) {
	cmd.Flags().BoolVar(&overrides.AllowRed, "allow-red", false, "let the tests that fail on the base go on failing")
}
