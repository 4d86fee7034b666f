package tool

import (
	"strings"
	"testing"
)

// An edit has the same effect as on a file with only LF endings, and changes no byte outside the match.
func FuzzReplace(f *testing.F) {
	f.Add("a\r\nb\nc\r\n", "b\nc", "x\ny\nc")
	f.Add("\uFEFFone\r\ntwo", "\ntwo", "")
	f.Add("“a” \nb\n", "\"a\"\nb ", "\"c\"\nb")
	f.Fuzz(func(t *testing.T, content, old, replacement string) {
		result, err := replace(content, old, replacement, false)
		edited := result.content
		if err != nil || result.loose || strings.Contains(toLF(content)+toLF(old)+toLF(replacement), "\r") {
			return // Next to a lone CR, a line's ending cannot be distinguished from its text.
		}
		if want := strings.Replace(toLF(content), toLF(old), toLF(replacement), 1); toLF(edited) != want {
			t.Errorf("got %q, want %q apart from the line endings", edited, want)
		}
		before, after, found := strings.Cut(content, old)
		restUnchanged := strings.HasPrefix(edited, before) && strings.HasSuffix(edited, after)
		if found && !strings.ContainsAny(old, "\r\n") && !restUnchanged {
			t.Errorf("%q has changed outside the match", edited)
		}
	})
}
