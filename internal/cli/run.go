package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/job"
	"pawl/internal/run"
)

func (in *invocation) runCommand() *cobra.Command {
	req := &job.Request{Kind: run.KindLoop}
	cmd := in.launcher(&cobra.Command{
		Use:   "run LOOP",
		Short: "Run a declared loop once",
		Long: "The loop is read from .pawl/loops/LOOP.md in your working tree. It works on the remote's default\n" +
			"branch, or on HEAD where there is no remote. If its scan finds nothing new, it costs nothing.\n" +
			"The loop deps, the dependency sweep, needs no file and no model.",
		Example:           "  pawl run deps\n  pawl run fixme --dry-run",
		ValidArgsFunction: first(in.loops),
	}, req)
	cmd.Flags().BoolVar(&req.Force, "force", false, "run even if the findings are unchanged or parked")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "scan, then show what would be spent and written")
	return cmd
}
