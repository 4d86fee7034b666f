package secret

import (
	"regexp"
	"strings"
)

const (
	// minFragment is the length of the shortest fragment of a secret that is redacted.
	minFragment = 8
	// minFragmentAtEllipsis replaces minFragment next to a bare ellipsis. It is longer because users also refer to a
	// token by its first characters and an ellipsis.
	minFragmentAtEllipsis = 12
)

// truncationMark matches the marks that Pawl leaves where it has shortened output, which happens before redaction.
var truncationMark = regexp.MustCompile(`\n\[….*?…\]\n|\[…\]?|…`)

// redactTruncated replaces the fragments of secrets that touch a truncation mark.
func (k Known) redactTruncated(text string) string {
	var out strings.Builder
	for {
		// Searching for the ellipsis is much faster than the regexp. A mark starts at most two bytes before it.
		ellipsis := strings.Index(text, "…")
		if ellipsis < 0 {
			return out.String() + text
		}
		from := max(0, ellipsis-2)
		at := truncationMark.FindStringIndex(text[from:])
		before, mark, after := text[:from+at[0]], text[from+at[0]:from+at[1]], text[from+at[1]:]
		minLength := minFragment
		if mark == "…" {
			minLength = minFragmentAtEllipsis
		}
		for _, secret := range k {
			before = redactTrailingFragment(before, secret, minLength)
			after = redactLeadingFragment(after, secret, minLength)
		}
		out.WriteString(before + mark)
		text = after
	}
}

// redactTrailingFragment redacts the end of text if that is the start of the secret.
func redactTrailingFragment(text, secret string, minLength int) string {
	for n := min(len(text), len(secret)); n >= minLength; n-- {
		if rest, ok := strings.CutSuffix(text, secret[:n]); ok {
			return rest + Mark
		}
	}
	return text
}

// redactLeadingFragment redacts the start of text if that is the end of the secret.
func redactLeadingFragment(text, secret string, minLength int) string {
	for n := min(len(text), len(secret)); n >= minLength; n-- {
		if rest, ok := strings.CutPrefix(text, secret[len(secret)-n:]); ok {
			return Mark + rest
		}
	}
	return text
}
