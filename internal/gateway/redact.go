package gateway

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pawl/internal/meter"
)

// maxEscapes is how many layers of JSON escapes are undone.
// An agent may wrap a command's output, which may be JSON itself.
const maxEscapes = 4

// minCachedBytes is the length from which looking a string up in the cache is faster than searching it.
const minCachedBytes = 256

// redactor removes secrets from one agent's requests.
type redactor struct {
	redact func(string) string
	// clean caches which long strings contain no secret, because each request repeats the conversation so far.
	clean map[[sha256.Size]byte]bool
}

func newRedactor(redact func(string) string) *redactor {
	return &redactor{redact: redact, clean: map[[sha256.Size]byte]bool{}}
}

// request returns a request's body without secrets. The body must be valid JSON.
//
// Each string is redacted separately, and all other bytes stay as they are. A conversation that is only appended to
// therefore keeps that property, which prompt caches and signed thinking require.
func (r *redactor) request(dialect *meter.Dialect, body []byte) []byte {
	text, done := string(body), 0
	var out bytes.Buffer
	out.Grow(len(body))
	redactUpTo := func(end int) {
		quoted := false
		for piece, quote := range betweenQuotes(text[done:end]) {
			if quoted {
				piece = r.redactLiteral(piece)
			}
			out.WriteString(piece)
			out.WriteString(quote)
			quoted = !quoted
		}
	}
	for _, kept := range protectedValues(dialect, body) {
		redactUpTo(kept.Index)
		out.WriteString(kept.Raw)
		done = kept.Index + len(kept.Raw)
	}
	redactUpTo(len(text))
	return out.Bytes()
}

// protectedValues returns, in order, the values that the provider rejects if they are changed. One is the model's name,
// which may also be a value in a settings file. The others are signed thinking, which comes from the provider and so
// contains no secret.
func protectedValues(dialect *meter.Dialect, body []byte) (values []gjson.Result) {
	if name := gjson.GetBytes(body, "model"); name.Type == gjson.String {
		values = append(values, name)
	}
	for _, message := range dialect.Messages(body) {
		if !fromModel(message) {
			continue
		}
		if message.Get("encrypted_content").Str != "" {
			values = append(values, message)
			continue
		}
		for _, field := range []string{"content", "reasoning_details", "parts"} {
			for _, part := range message.Get(field).Array() {
				if part.Get("signature").Str != "" || part.Get("thought").Bool() {
					values = append(values, part)
				}
			}
		}
	}
	slices.SortFunc(values, func(a, b gjson.Result) int { return a.Index - b.Index })
	return values
}

// redactLiteral redacts one of a request's JSON strings, given without its quotes.
func (r *redactor) redactLiteral(inside string) string {
	if len(inside) < minCachedBytes {
		return r.redactEscaped(inside, maxEscapes)
	}
	digest := sha256.Sum256([]byte(inside))
	if r.clean[digest] {
		return inside
	}
	redacted := r.redactEscaped(inside, maxEscapes)
	r.clean[digest] = redacted == inside
	return redacted
}

// redactEscaped redacts a JSON string that is given without its quotes, and any JSON strings nested in its text.
func (r *redactor) redactEscaped(inside string, layers int) string {
	plain := inside
	if strings.Contains(inside, `\`) && json.Unmarshal([]byte(`"`+inside+`"`), &plain) != nil {
		return inside
	}
	redacted := r.redact(plain)
	if layers > 1 && strings.Contains(redacted, `\`) {
		var out strings.Builder
		for line := range strings.Lines(redacted) {
			content := strings.TrimSuffix(line, "\n")
			// Prose may have a lone quote, so every piece is tried, and not only every second one.
			for piece, quote := range betweenQuotes(content) {
				if strings.Contains(piece, `\`) {
					piece = r.redactEscaped(piece, layers-1)
				}
				out.WriteString(piece)
				out.WriteString(quote)
			}
			out.WriteString(line[len(content):])
		}
		redacted = out.String()
	}
	if redacted == plain {
		return inside
	}
	literal, _ := json.Marshal(redacted) // A string always marshals.
	return string(literal[1 : len(literal)-1])
}

// betweenQuotes splits a text at its unescaped quotes.
// It yields each piece with the quote that ends it. The last piece has no quote.
func betweenQuotes(text string) iter.Seq2[string, string] {
	return func(yield func(piece, quote string) bool) {
		start := 0
		for i := 0; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case '"':
				if !yield(text[start:i], `"`) {
					return
				}
				start = i + 1
			}
		}
		yield(text[start:], "")
	}
}
