package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func (in *invocation) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print the script that completes commands, loops and runs in a shell",
		Long:  "The .deb installs these by itself. Bash needs the package bash-completion, and zsh needs compinit.",
		Example: "  source <(pawl completion bash)   # in ~/.bashrc\n" +
			"  source <(pawl completion zsh)    # in ~/.zshrc\n" +
			"  pawl completion fish > ~/.config/fish/completions/pawl.fish",
		Args:              arguments(1, 1),
		ValidArgsFunction: first(words(shells)),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch root := cmd.Root(); args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			default:
				err = fmt.Errorf("%q is not one of: %s", args[0], strings.Join(shells(), ", "))
			}
			if err != nil {
				return err
			}
			return in.print(map[string]string{"script": script.String()}, func() { fmt.Fprint(in.out.w, script.String()) })
		},
	}
}

func shells() []string { return []string{"bash", "zsh", "fish"} }
