package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/job"
	"pawl/internal/run"
)

func newAskCommand(env *environment, term *terminal) *cobra.Command {
	req := &job.Request{Kind: run.KindAsk}
	cmd := &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Get a read-only answer about the repository",
		Long: `The agent reads a copy of your working tree, including uncommitted changes, and
cannot change anything. Setup runs before its first command, so that it can run
the code. Only the answer goes to standard output.

By default the built-in agent works at high effort, with $5, 200 steps a round,
3 rounds, 2 hours and no limit on tokens.`,
		Example: `  pawl ask "which handlers skip the permission check?" --budget 1`,
		Args:    rangeArgs(1, 1),
		RunE:    startRun(env, term, req),
	}
	addOverrideFlags(cmd, env, &req.Overrides)
	return cmd
}
