// Package secret keeps credentials out of records and out of changes.
//
// It recognizes credentials in three ways. [Known] has the values that Pawl has been given. [Find] recognizes the
// formats of well-known tokens and keys. [InSettings] recognizes values by their position in a settings file.
package secret

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Mark replaces a secret in redacted text.
const Mark = "[redacted secret]"

// tooCommon matches values that are not worth hiding, and whose redaction would spoil other text: short values, and the
// words that users give as the key for a server that needs no key.
var tooCommon = regexp.MustCompile(
	`^(?i)(.{0,7}|placeholder|not[-_]?needed|anything|whatever|password|postgres|changeme)$`)

// Known is a set of secret values, which must reach neither a model nor a record.
type Known []string

// With returns a set that has the secrets of k and the given values. It omits values that are too common to be secret.
func (k Known) With(values ...string) Known {
	all := slices.Concat(k, values)
	// Tools number, indent and select the lines that they show, so each line of a multi-line secret, such as a private
	// key, is a secret too.
	isPEMBoundary := func(line string) bool { return strings.HasPrefix(line, "-----") }
	for _, value := range values {
		if strings.Contains(value, "\n") {
			all = append(all, slices.DeleteFunc(Values(value), isPEMBoundary)...)
		}
	}
	all = slices.DeleteFunc(all, tooCommon.MatchString)
	// The longest secrets come first, so that redacting a secret that is part of another cannot expose the rest.
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// Redact replaces every secret in text with [Mark]. It also finds secrets that are escaped for JSON, Markdown or a URL,
// partly highlighted for a terminal, or truncated.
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
	return k.redactTruncated(k.redactMarkedUp(text))
}

// In returns the secrets that occur in text.
func (k Known) In(text string) []Finding {
	var found []Finding
	for _, secret := range k {
		if strings.Contains(text, secret) {
			found = append(found, Finding{Rule: "one of your secrets", Value: secret})
		}
	}
	return found
}

// Find returns the results of both [Find] and [Known.In].
func (k Known) Find(ctx context.Context, path, text string) ([]Finding, error) {
	found, err := Find(ctx, path, text)
	return append(found, k.In(text)...), err
}
