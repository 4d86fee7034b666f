package pattern

import (
	"maps"
	"testing"

	"pawl/internal/toolchain"
)

func TestReadNotes(t *testing.T) {
	files := toolchain.Files{
		Paths: []string{"Dockerfile", "src/a.js"},
		Read:  func(string) (string, error) { return "one\ntwo\n", nil },
	}
	const (
		report = "I looked.\n" +
			"- **[4-5]**: a.js:2,\n" +
			"  a.js:1-900, b.js:1\n" +
			"[1], [2] Dockerfile:3 at example.com:443\n" +
			"[9] None."
		first  = "a.js:2, a.js:1-900 (no such line), b.js:1 (no such line)"
		second = "Dockerfile:3 (no such line) at example.com:443"
	)
	notes, rest := ReadNotes(report, 5, files)
	if want := (map[int]Note{3: {first, 1}, 4: {first, 2}, 0: {second, 3}, 1: {second, 4}}); !maps.Equal(notes, want) {
		t.Errorf("notes = %v, want %v", notes, want)
	}
	if want := "I looked.\n[9] None."; rest != want {
		t.Errorf("rest = %q, want %q", rest, want)
	}
}
