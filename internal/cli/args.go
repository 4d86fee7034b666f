package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pawl/internal/text"
)

// rangeArgs is like [cobra.RangeArgs], but its error says which argument is missing or extra.
// It reads the names of the arguments from the command's Use.
func rangeArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) >= least && len(args) <= most {
			return nil
		}
		names := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(cmd.Use))[1:]
		var mistake string
		switch {
		case len(args) < least && strings.Contains(names[len(args)], "|"):
			mistake = "give one of: " + strings.ReplaceAll(names[len(args)], "|", ", ")
		case len(args) < least:
			mistake = names[len(args)] + " is missing"
		case most > 0 && slices.Contains([]string{"TEXT", "QUESTION", "HINT"}, names[most-1]):
			mistake = names[most-1] + " is one argument. Put quotes around text that has spaces"
		default:
			mistake = fmt.Sprintf("%q is one argument too many", args[most])
		}
		return fmt.Errorf("%s\nUsage: %s\nSee `%s --help`", mistake, cmd.UseLine(), cmd.CommandPath())
	}
}

// optionalArg returns the first argument, or "" if there is none.
func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// parseInto returns a function for [pflag.FlagSet.Func] that parses a flag's value and stores it in target.
func parseInto[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(s string) (err error) {
		*target, err = parse(s)
		return err
	}
}

// parseOptionalInto is like parseInto, for a target that stays nil unless the flag is given.
func parseOptionalInto[T any](target **T, parse func(string) (T, error)) func(string) error {
	return func(s string) error {
		*target = new(T)
		return parseInto(*target, parse)(s)
	}
}

// parseAndAppend is like parseInto, for a flag that may be repeated.
func parseAndAppend[T any](target *[]T, parse func(string) (T, error)) func(string) error {
	return func(s string) error {
		value, err := parse(s)
		*target = append(*target, value)
		return err
	}
}

// explainFlagError extends an error with the flag that the user may have meant, and a pointer to the help.
func explainFlagError(cmd *cobra.Command, err error) error {
	var suggestion string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		suggestion = text.DidYouMean("--"+unknown.GetSpecifiedName(), names)
	}
	return fmt.Errorf("%w\n%s", err, strings.TrimSpace(suggestion+" See `"+cmd.CommandPath()+" --help`"))
}
