package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/job"
	"pawl/internal/run"
)

func (in *invocation) askCommand() *cobra.Command {
	return in.launcher(&cobra.Command{
		Use:   "ask QUESTION",
		Short: "Get a read-only answer about the repository",
		Long: "The agent reads a copy of what you see, uncommitted changes included, and can change nothing.\n" +
			"By default it has $5, 200 steps a round, 3 rounds and 2 hours.",
		Example: `  pawl ask "which handlers skip the permission check?" --budget 1`,
	}, &job.Request{Kind: run.KindAsk})
}
