package config

import "pawl/internal/run"

// commitStyle returns the table of the key `commit`. If the key is present, target is never nil.
func commitStyle(target **run.CommitStyle) value {
	style := new(run.CommitStyle)
	return before(func() { *target = style }, tableOf([]key{
		{
			name:      "prefix",
			value:     one(&style.Prefix, stringType),
			about:     "Text that starts the subject.",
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
