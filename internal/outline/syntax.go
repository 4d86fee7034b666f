package outline

// Syntax returns regexps for a language's comments and for its strings. They have no capturing group. A language that
// is nil gets strings in double quotes, and no comments.
func Syntax(language Language) (comments, quoted string) {
	switch language := language.(type) {
	case *Lexer:
		return language.Comments, language.Strings
	case Go:
		return SlashComment, "`[^`]*`|" + DoubleQuoted + "|" + SingleQuoted
	case Shell:
		return `(?m:(?:^|[ \t])#[^\n]*)`, DoubleQuoted + `|'[^'\n]*'`
	default:
		return "", DoubleQuoted
	}
}
