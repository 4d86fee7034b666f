package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// printHelp prints a command's help. Unlike cobra's default, it includes the summary when there is a description too.
func printHelp(cmd *cobra.Command, _ []string) {
	fmt.Fprint(cmd.OutOrStdout(), description(cmd)+"\n\n"+cmd.UsageString())
}

// description returns a command's summary, followed by its long description if it has one.
func description(cmd *cobra.Command) string {
	if cmd.Long == "" {
		return cmd.Short + "."
	}
	return cmd.Short + ".\n\n" + cmd.Long
}

// newHelpCommand replaces cobra's help command, which exits 0 when it is given an unknown name.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "help [COMMAND] [SUBCOMMAND]",
		Short:             "Show what a command does, and its flags",
		Example:           "  pawl help goal",
		GroupID:           aboutGroup,
		Args:              rangeArgs(0, 2),
		ValidArgsFunction: firstArg(completeCommands),
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			if len(rest) > 0 {
				return fmt.Errorf("%s has no subcommand %q", topic.CommandPath(), rest[0])
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
