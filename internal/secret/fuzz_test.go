package secret

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pawl/internal/text"
)

// However JSON spells a secret, it is gone afterwards, and the rest is as it was.
func FuzzRedactJSON(f *testing.F) {
	f.Add(`a "b" \`, "tok\"en-<0123>\\", "\n")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		known := Known{}.With(value)
		if len(known) == 0 || !utf8.ValidString(before) || !utf8.ValidString(value) || !utf8.ValidString(after) {
			t.Skip("it is no secret, or no text")
		}
		known.RedactJSON([]byte(before)) // What is no JSON must not be a panic.
		got, err := RedactValue(known, []string{before, before + value + after})
		if want := []string{known.Redact(before), known.Redact(before + value + after)}; err != nil || !slices.Equal(got, want) || !strings.Contains(got[1], Mark) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func FuzzValues(f *testing.F) {
	const password = "hunter2hunter2"
	f.Add("# comment\r\nA=b", "me@example.com")
	f.Fuzz(func(t *testing.T, before, user string) {
		if strings.ContainsAny(user, "/: \t\n\f\r") {
			t.Skip("it is no user's name")
		}
		for _, line := range []string{"export TOKEN='" + password + "' # why", "DB=postgres://" + user + ":" + password + "@db/shop"} {
			if got := Values(before + "\n" + line); !slices.Contains(got, password) {
				t.Errorf("%q has the values %q", line, got)
			}
		}
	})
}

func FuzzRedactAtACut(f *testing.F) {
	const value = "sk-0123456789abcdefghijklmnopqrstuvwxyz"
	f.Add(uint8(20), uint8(30))
	f.Add(uint8(200), uint8(16))
	f.Fuzz(func(t *testing.T, padding, limit uint8) {
		whole := strings.Repeat(".", int(padding)%50) + strings.Repeat(value+".", 9)
		for _, cut := range []string{text.Clip(whole, int(limit)), whole[:limit] + "[…]", "[…]" + whole[limit:]} {
			got := Known{value}.Redact(cut)
			if strings.Contains(got, value[:shortestPart]) || strings.Contains(got, value[len(value)-shortestPart:]) {
				t.Errorf("%q is left of %q", got, cut)
			}
		}
	})
}
