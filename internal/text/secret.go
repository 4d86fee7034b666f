package text

import (
	"cmp"
	"slices"
	"strings"
)

// minSecret is the length below which a value is too common to hide.
const minSecret = 8

// Secrets are values that must reach neither a model nor a record.
type Secrets []string

// With returns s and those of the values that are long enough to be secrets.
func (s Secrets) With(values ...string) Secrets {
	all := slices.DeleteFunc(slices.Concat(s, values), func(v string) bool { return len(v) < minSecret })
	// Longest first, so that a secret inside another does not leave the rest showing.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// Redact replaces every secret in text.
func (s Secrets) Redact(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// Values returns what may be secret in a settings file: the value of each
// NAME=VALUE or NAME: VALUE line, and any other line whole.
func Values(file string) []string {
	var values []string
	for line := range strings.Lines(file) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			continue
		}
		// Trailing equals signs are the padding of a base64 line, not an assignment.
		if i := strings.IndexAny(strings.TrimRight(line, "="), "=:"); i >= 0 {
			line, _, _ = strings.Cut(line[i+1:], " #")
		}
		values = append(values, strings.Trim(line, " \t\"',"))
	}
	return values
}
