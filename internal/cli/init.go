package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/app"
)

func (in *invocation) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [PATTERN…]",
		Short: "Write the repository's configuration and starter loops",
		Long:  "The configuration gets the setup and the gates that Pawl detects. No file is overwritten.\nThe patterns are deps, prompt, issues, todos and ci. With none named, it writes the first two.",
		RunE: in.action(func(ctx context.Context, a *app.App, patterns []string) error {
			done, err := a.Init(ctx, patterns)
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
				in.out.labelled(faint, "next", "pawl check\npawl run "+done.Loops[0]+" --dry-run")
			})
		}),
	}
}
