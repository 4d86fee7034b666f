package secret

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pawl/internal/text"
)

// FuzzRedactJSON checks that a secret is removed however JSON escapes it, and that all other text is preserved.
func FuzzRedactJSON(f *testing.F) {
	f.Add(`a "b" \`, "tok\"en-<0123>\\", "\n")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		known := Known{}.With(value)
		if len(known) == 0 || !utf8.ValidString(before) || !utf8.ValidString(value) || !utf8.ValidString(after) {
			t.Skip("the value is too common to be a secret, or the input is not UTF-8")
		}
		known.RedactJSON([]byte(before)) // Invalid JSON must not cause a panic.
		got, err := RedactValue(known, []string{before, before + value + after})
		want := []string{known.Redact(before), known.Redact(before + value + after)}
		if err != nil || !slices.Equal(got, want) || !strings.Contains(got[1], Mark) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func FuzzValues(f *testing.F) {
	const password = "hunter2hunter2"
	f.Add("# comment\r\nA=b", "me@example.com")
	f.Fuzz(func(t *testing.T, before, user string) {
		if strings.ContainsAny(user, "/: \t\n\f\r") {
			t.Skip("the user name is not valid in a URL")
		}
		for _, line := range []string{
			"export TOKEN='" + password + "' # why",
			"DB=postgres://" + user + ":" + password + "@db/shop",
		} {
			if got := Values(before + "\n" + line); !slices.Contains(got, password) {
				t.Errorf("%q has the values %q", line, got)
			}
		}
	})
}

func FuzzRedactTruncated(f *testing.F) {
	const value = "sk-0123456789abcdefghijklmnopqrstuvwxyz"
	f.Add(uint8(20), uint8(30))
	f.Add(uint8(200), uint8(16))
	f.Fuzz(func(t *testing.T, padding, limit uint8) {
		full := strings.Repeat(".", int(padding)%50) + strings.Repeat(value+".", 9)
		for _, truncated := range []string{
			text.TruncateMiddle(full, int(limit)),
			full[:limit] + "[…]",
			"[…]" + full[limit:],
		} {
			got := Known{value}.Redact(truncated)
			if strings.Contains(got, value[:minFragment]) || strings.Contains(got, value[len(value)-minFragment:]) {
				t.Errorf("%q is left of %q", got, truncated)
			}
		}
	})
}
