package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func newCompletionCommand(term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print the script that completes commands, loops and runs in a shell",
		Long: `The .deb package installs these scripts for you. Bash needs the bash-completion
package, and zsh needs compinit.`,
		Example: `  source <(pawl completion bash)   # in ~/.bashrc
  source <(pawl completion zsh)    # in ~/.zshrc
  pawl completion fish > ~/.config/fish/completions/pawl.fish`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: firstArg(completeWords(shells)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runCompletion(term, cmd.Root(), args[0])
		},
	}
}

func shells() []string { return []string{"bash", "zsh", "fish"} }

func runCompletion(term *terminal, root *cobra.Command, shell string) error {
	var script strings.Builder
	var err error
	switch shell {
	case "bash":
		err = root.GenBashCompletionV2(&script, true)
	case "zsh":
		err = root.GenZshCompletion(&script)
	case "fish":
		err = root.GenFishCompletion(&script, true)
	default:
		err = fmt.Errorf("%q is not one of: %s", shell, strings.Join(shells(), ", "))
	}
	if err != nil {
		return err
	}
	return term.print(map[string]string{"script": script.String()}, func() { fmt.Fprint(term.out.w, script.String()) })
}
