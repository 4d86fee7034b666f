package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pawl/internal/text"
)

// printHelp starts with what the command is for, which cobra leaves out wherever there is more to say.
func printHelp(cmd *cobra.Command, _ []string) {
	about := cmd.Short + "."
	if cmd.Long != "" {
		about += "\n\n" + cmd.Long
	}
	fmt.Fprint(cmd.OutOrStdout(), about+"\n\n"+cmd.UsageString())
}

// helpCommand stands in for cobra's, which exits 0 at a name that it does not know.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Show what a command does, and its flags",
		GroupID: aboutGroup,
		Args:    arguments(0, 1),
		ValidArgsFunction: first(func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			var names []cobra.Completion
			for _, c := range cmd.Root().Commands() {
				if c.IsAvailableCommand() {
					names = append(names, cobra.CompletionWithDesc(c.Name(), c.Short))
				}
			}
			return offer(names, typed)
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, _, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// flagError adds the flag that may have been meant, and where to look.
func flagError(cmd *cobra.Command, err error) error {
	var meant string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		meant = text.DidYouMean("--"+unknown.GetSpecifiedName(), names)
	}
	return fmt.Errorf("%w\n%s", err, strings.TrimSpace(meant+" See `"+cmd.CommandPath()+" --help`"))
}
