package pattern

import (
	"maps"
	"testing"

	"pawl/internal/toolchain"
)

func TestReadNotes(t *testing.T) {
	files := toolchain.Files{Paths: []string{"Dockerfile", "src/a.js"}, Read: func(string) (string, error) { return "one\ntwo\n", nil }}
	notes, rest := ReadNotes("I looked.\n- **[4-5]**: a.js:2,\n  a.js:1-900, b.js:1\n[1], [2] Dockerfile:3 at example.com:443\n[9] None.", 5, files)
	first, second := "a.js:2, a.js:1-900 (no such line), b.js:1 (no such line)", "Dockerfile:3 (no such line) at example.com:443"
	if !maps.Equal(notes, map[int]Note{3: {first, 1}, 4: {first, 2}, 0: {second, 3}, 1: {second, 4}}) || rest != "I looked.\n[9] None." {
		t.Errorf("got %v and %q", notes, rest)
	}
}
