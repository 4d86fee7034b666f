package tool

import (
	"strings"
	"testing"
)

// An edit does what it would to a file with LF alone, and changes no byte outside the match.
func FuzzReplace(f *testing.F) {
	f.Add("a\r\nb\nc\r\n", "b\nc", "x\ny\nc")
	f.Add("\uFEFFone\r\ntwo", "\ntwo", "")
	f.Add("“a” \nb\n", "\"a\"\nb ", "\"c\"\nb")
	f.Fuzz(func(t *testing.T, content, old, replacement string) {
		result, err := replace(content, old, replacement, false)
		edited := result.content
		if err != nil || result.loose || strings.Contains(toLF(content)+toLF(old)+toLF(replacement), "\r") {
			return // Beside a lone CR, a line's ending cannot be told from its text.
		}
		if want := strings.Replace(toLF(content), toLF(old), toLF(replacement), 1); toLF(edited) != want {
			t.Errorf("got %q, want %q but for the endings", edited, want)
		}
		if before, after, _ := strings.Cut(content, old); strings.Contains(content, old) && !strings.ContainsAny(old, "\r\n") && (!strings.HasPrefix(edited, before) || !strings.HasSuffix(edited, after)) {
			t.Errorf("%q has changed outside the match", edited)
		}
	})
}
