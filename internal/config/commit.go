package config

import (
	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// prefixPattern leaves most of a subject's 72 characters for the subject itself.
const prefixPattern = `^([^\x00-\x20\x7f][^\x00-\x1f\x7f]{0,39})?$`

var prefixType = scalarType[string]{
	name:        "string",
	keepsSpaces: true,
	parse: func(s string) (string, error) {
		return checkPattern(s, prefixPattern,
			`a prefix: use one line of at most 40 characters that does not start with a space, such as "fix: "`)
	},
	schema: func() *jsonschema.Schema { return textSchema(prefixPattern) },
}

// commitStyle returns the table of the key `commit`. If the key is present, target is never nil.
func commitStyle(target **run.CommitStyle) value {
	style := new(run.CommitStyle)
	return before(func() { *target = style }, tableOf([]key{
		{
			name:      "prefix",
			value:     one(&style.Prefix, prefixType),
			about:     "Text that starts the subject, in at most 40 characters.",
			byDefault: "none",
			example:   `"fix: "`,
		},
		{
			name:      "author",
			value:     one(&style.Author, enum(run.AuthorPawl, run.AuthorUser)),
			about:     "Whose name the commit has. `user` is your `user.name` and `user.email` in git.",
			byDefault: "`pawl`",
		},
		{
			name:      "sign",
			value:     one(&style.Sign, boolType),
			about:     "With `true`, git signs the commit with your key.",
			byDefault: "`false`",
		},
	}))
}
