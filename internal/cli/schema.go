package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/config"
)

func newSchemaCommand(term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "schema user|repo|loop",
		Short: "Print the JSON Schema of a configuration file, for an editor",
		Long: `The argument selects the file: user is your own configuration, repo is
.pawl/config.yaml, and loop is a loop's front matter. A schema covers only the
keys and the forms of their values, so "pawl check" can find more mistakes.`,
		Example:           "  pawl schema repo > .pawl/repo.schema.json",
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: firstArg(completeWords(config.Kinds)),
		RunE:              func(_ *cobra.Command, args []string) error { return runSchema(term, args[0]) },
	}
}

func runSchema(term *terminal, name string) error {
	kind, err := config.ParseKind(name)
	if err != nil {
		return err
	}
	schema, err := config.Schema(kind)
	if err != nil {
		return err
	}
	_, err = term.out.w.Write(schema)
	return err
}
