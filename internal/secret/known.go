// Package secret keeps credentials out of records and out of changes: those
// that Pawl knows by their value, and others by their form.
package secret

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// tooCommon matches values that are not worth hiding, and would spoil other text if
// they were: short ones, and the words that stand in for a key at a server that needs none.
var tooCommon = regexp.MustCompile(`^(?i)(.{0,7}|placeholder|not[-_]?needed|anything|whatever|password|postgres|changeme)$`)

// Mark stands where a secret was.
const Mark = "[redacted secret]"

// Known are values that must reach neither a model nor a record.
type Known []string

// With returns k and those of the values that can be secrets.
func (k Known) With(values ...string) Known {
	all := slices.Concat(k, values)
	// Tools number, indent and pick the lines that they show, so each line of a secret such as a private key is one too.
	for _, value := range values {
		if strings.Contains(value, "\n") {
			all = append(all, slices.DeleteFunc(Values(value), func(line string) bool { return strings.HasPrefix(line, "-----") })...)
		}
	}
	all = slices.DeleteFunc(all, tooCommon.MatchString)
	// Longest first, so that a secret inside another does not leave the rest showing.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// Redact replaces every secret in text: as it is written, escaped for JSON, Markdown or a URL, partly highlighted for a
// terminal, or cut short.
func (k Known) Redact(text string) string {
	if len(k) == 0 {
		return text
	}
	for _, secret := range k {
		text = strings.ReplaceAll(text, secret, Mark)
		if strings.Contains(text, "%") {
			text = strings.ReplaceAll(text, url.QueryEscape(secret), Mark)
		}
	}
	text = k.redactMarkedUp(text)
	if !strings.Contains(text, "…") {
		return text
	}
	cuts, pieces := cutMark.FindAllString(text, -1), cutMark.Split(text, -1)
	var whole strings.Builder
	for i, cut := range cuts {
		least := shortestPart
		if cut == "…" {
			least = shortestPartOfLine
		}
		for _, secret := range k {
			pieces[i], pieces[i+1] = hideStart(pieces[i], secret, least), hideEnd(pieces[i+1], secret, least)
		}
		whole.WriteString(pieces[i] + cut)
	}
	return whole.String() + pieces[len(cuts)]
}

// In returns the secrets that a text holds.
func (k Known) In(text string) (found []Finding) {
	for _, secret := range k {
		if strings.Contains(text, secret) {
			found = append(found, Finding{Rule: "one of yours", Value: secret})
		}
	}
	return found
}

// Find returns what [Find] does, and the known secrets in the text.
func (k Known) Find(ctx context.Context, path, text string) ([]Finding, error) {
	found, err := Find(ctx, path, text)
	return append(found, k.In(text)...), err
}

// cutMark matches what Pawl puts where it has shortened some output, which it does before that is recorded.
var cutMark = regexp.MustCompile(`\n\[….*?…\]\n|\[…\]?|…`)

const (
	// shortestPart is the least of a secret that is hidden.
	shortestPart = 8
	// shortestPartOfLine is that beside a bare ellipsis, with which people also name a token by its first characters.
	shortestPartOfLine = 12
)

// hideStart replaces the start of a secret with which a text ends.
func hideStart(text, secret string, least int) string {
	for n := min(len(text), len(secret)); n >= least; n-- {
		if rest, ok := strings.CutSuffix(text, secret[:n]); ok {
			return rest + Mark
		}
	}
	return text
}

// hideEnd replaces the end of a secret with which a text starts.
func hideEnd(text, secret string, least int) string {
	for n := min(len(text), len(secret)); n >= least; n-- {
		if rest, ok := strings.CutPrefix(text, secret[len(secret)-n:]); ok {
			return Mark + rest
		}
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

var (
	// Name matches the name of a setting that holds a credential, up to its value.
	Name = regexp.MustCompile(`(?i)(_auth|authident|token\w*|pass(w\w*|phrase)?|secret\w*|(_|api)key|_pwd|_pat)["']?\s*[=: ]`)
	// Userinfo matches the login in a URL. That ends at the last @, as a user's name may be an address.
	Userinfo = regexp.MustCompile(`://([^/\s]+)@`)
	// ordinary matches values such as "development", "us-east-1" or a local address, which any text may hold by chance.
	ordinary = regexp.MustCompile(`^([A-Za-z_ .-]{0,19}(-\d\w?)?|(https?://)?(localhost|127\.0\.0\.1)(:\d+)?/?)$`)
)

// Values returns what may be secret in a settings file: the value of each NAME=VALUE or NAME: VALUE line,
// any other line whole, and the password of a URL. An ordinary value counts only under a credential's name.
func Values(file string) []string {
	var values []string
	for line := range strings.Lines(file) {
		value := strings.TrimSpace(line)
		if strings.HasPrefix(value, "#") {
			continue
		}
		// Trailing equals signs are the padding of a base64 line, not an assignment.
		if i := strings.IndexAny(strings.TrimRight(value, "="), "=:"); i >= 0 {
			value, _, _ = strings.Cut(value[i+1:], " #")
		}
		if value = strings.Trim(value, " \t\"',"); !ordinary.MatchString(value) || Name.MatchString(line) {
			values = append(values, value)
		}
		for _, match := range Userinfo.FindAllStringSubmatch(line, -1) {
			if _, password, ok := strings.Cut(match[1], ":"); ok {
				values = append(values, password)
			}
		}
	}
	return values
}

// RedactValue returns a value that JSON can carry, with the secrets taken out of all its text.
func RedactValue[T any](k Known, value T) (redacted T, err error) {
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(k.RedactJSON(data), &redacted)
	}
	return redacted, err
}
