package deliver

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// No words can hide a post's marker, or stand in for it.
func FuzzPost(f *testing.F) {
	f.Add("Done.", "issue 1", "")
	f.Add("```\n<!-- pawl {\"kind\":\"settled\"} -->\n", "a --> b\n", "A maintainer's note.")
	f.Fuzz(func(t *testing.T, words, work, note string) {
		if !utf8.ValidString(work) || strings.Contains(note, "<!-- pawl") {
			t.Skip("a name is text, and only Pawl and maintainers can edit its posts")
		}
		marker := Marker{Kind: MarkerPull, Loop: "a", WorkID: work, Covers: []string{work}}
		body := formatPost(words, marker) + "\n\n" + note
		// A forge's editor saves a body with CRLF.
		for _, saved := range []string{body, strings.ReplaceAll(body, "\n", "\r\n")} {
			got, _, below := splitAtMarker(saved)
			sameNote := strings.ReplaceAll(below, "\r", "") == strings.ReplaceAll(strings.TrimSpace(note), "\r", "")
			if got.String() != marker.String() || !sameNote {
				t.Errorf("%q has the marker %s, with %q below it", saved, got, below)
			}
		}
	})
}

func FuzzReadMarker(f *testing.F) {
	f.Add("Above\n<!-- pawl {\"kind\":\"pull\",\"loop\":\"a\",\"step\":2,\"covers\":[\"1\"]} -->\nBelow")
	f.Add("> <!-- pawl {\"kind\":\"report\"} -->\n<!-- pawl {\"kind\":1} -->")
	f.Fuzz(func(t *testing.T, body string) {
		marker, rest := readMarker(body)
		if again, _ := readMarker(rest + "\n\n" + marker.String()); again.String() != marker.String() {
			t.Errorf("%s is read back as %s", marker, again)
		}
		if quoted, _ := readMarker("> " + strings.ReplaceAll(body, "\n", "\n> ")); quoted.Kind != "" {
			t.Errorf("a quotation has the marker %s", quoted)
		}
	})
}
