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
	if !strings.Contains(text, "…") {
		return text
	}
	marks := truncationMark.FindAllString(text, -1)
	parts := truncationMark.Split(text, -1) // Mark i is between parts i and i+1.
	var out strings.Builder
	for i, mark := range marks {
		minLength := minFragment
		if mark == "…" {
			minLength = minFragmentAtEllipsis
		}
		for _, secret := range k {
			parts[i] = redactTrailingFragment(parts[i], secret, minLength)
			parts[i+1] = redactLeadingFragment(parts[i+1], secret, minLength)
		}
		out.WriteString(parts[i] + mark)
	}
	return out.String() + parts[len(marks)]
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
