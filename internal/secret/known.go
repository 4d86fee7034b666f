// Package secret keeps credentials out of records and out of changes: those
// that Pawl knows by their value, and others by their form.
package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// tooCommon matches values that are not worth hiding, and would spoil other text if
// they were: short ones, and the words that stand in for a key at a server that needs none.
var tooCommon = regexp.MustCompile(`^(?i)(.{0,7}|placeholder|not[-_]?needed|anything|whatever|password)$`)

// Known are values that must reach neither a model nor a record.
type Known []string

// With returns k and those of the values that can be secrets.
func (k Known) With(values ...string) Known {
	all := slices.DeleteFunc(slices.Concat(k, values), tooCommon.MatchString)
	// Longest first, so that a secret inside another does not leave the rest showing.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// Redact replaces every secret in text.
func (k Known) Redact(text string) string {
	for _, secret := range k {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// RedactJSON replaces every secret in the strings of a JSON text, and leaves all other bytes as they are.
func (k Known) RedactJSON(data []byte) []byte {
	var out []byte
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 || len(k) == 0 {
			return append(out, data...)
		}
		end := start + 1
		for ; end < len(data)-1 && data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		literal, value := data[start:min(end+1, len(data))], ""
		out, data = append(out, data[:start]...), data[start+len(literal):]
		if json.Unmarshal(literal, &value) == nil {
			if redacted := k.Redact(value); redacted != value {
				literal, _ = json.Marshal(redacted) // A string always marshals.
			}
		}
		out = append(out, literal...)
	}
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
