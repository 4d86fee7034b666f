package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/job"
	"pawl/internal/run"
)

func newRunCommand(env *environment, term *terminal) *cobra.Command {
	req := &job.Request{Kind: run.KindLoop}
	cmd := &cobra.Command{
		Use:   "run LOOP",
		Short: "Run a declared loop once",
		Long: `The loop is read from .pawl/loops/LOOP.md in your working tree. It works on the
remote's default branch, or on HEAD if there is no remote. If its scan finds
nothing new, the run costs nothing.

The deps loop, which is the dependency sweep, needs no file and no model.`,
		Example: `  pawl run deps
  pawl run fixme --dry-run`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
		RunE:              startRun(env, term, req),
	}
	addOverrideFlags(cmd, env, &req.Overrides)
	addProofFlag(cmd, &req.Overrides)
	addTriesFlags(cmd, env, &req.Tries)
	flags := cmd.Flags()
	flags.BoolVar(&req.Force, "force", false, "run even if the findings are unchanged or parked")
	flags.BoolVar(&req.DryRun, "dry-run", false, "scan, then show what would be spent and written; record nothing")
	return cmd
}
