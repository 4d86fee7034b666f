package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/config"
)

func (in *invocation) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema user|repo|loop",
		Short: "Print the JSON Schema of a kind of declaration, for an editor",
		Long: "user is your own configuration, repo is .pawl/config.yaml, and loop is a loop's front matter.\n" +
			"A schema knows keys and the forms of values. `pawl check` knows more, and has the last word.",
		Example:           "  pawl schema repo > .pawl/repo.schema.json",
		Args:              arguments(1, 1),
		ValidArgsFunction: first(words(config.Kinds)),
		RunE: func(_ *cobra.Command, args []string) error {
			kind, err := config.ParseKind(args[0])
			if err != nil {
				return err
			}
			schema, err := config.Schema(kind)
			if err == nil {
				_, err = in.out.w.Write(schema)
			}
			return err
		},
	}
}
