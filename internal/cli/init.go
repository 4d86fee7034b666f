package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/scaffold"
)

func (in *invocation) initCommand() *cobra.Command {
	var ci string
	cmd := &cobra.Command{
		Use:               "init [PATTERN…]",
		Short:             "Write the repository's configuration and starter loops",
		Long:              "The configuration gets the setup and the gates that Pawl detects. No file is overwritten.\nThe patterns are deps, prompt, issues, todos and ci. With none named, it writes the first two.",
		Example:           "  pawl init\n  pawl init todos issues --ci github",
		ValidArgsFunction: furtherPatterns,
		RunE: in.action(func(ctx context.Context, session *home.Session, patterns []string) error {
			done, err := scaffold.Init(ctx, session, patterns, ci)
			if err != nil {
				return err
			}
			return in.print(done, func() {
				for _, file := range done.Written {
					in.out.labelled(good, "wrote", file)
				}
				for _, file := range done.Kept {
					in.out.labelled(faint, "kept", file)
				}
				switch {
				case done.CI == "":
					in.out.labelled(faint, "next", "pawl check\npawl run "+done.Loops[0]+" --dry-run\ncommit and push "+config.Dir+"/, as `pawl serve` reads loops from the default branch")
				case strings.HasPrefix(done.CI, ".gitlab/"):
					in.out.labelled(faint, "next", "add `include: "+done.CI+"` to .gitlab-ci.yml, and follow the comment at the top of that file")
				default:
					in.out.labelled(faint, "next", "follow the comment at the top of "+done.CI+"\nloops run only once they are on the default branch")
				}
			})
		}),
	}
	cmd.Flags().Func("ci", "also write the workflow or the unit for `NAME`: github, gitlab, systemd or launchd", into(&ci, scaffold.ParseCITarget))
	completeFlag(cmd, "ci", words(scaffold.CITargets))
	return cmd
}
