package git

import (
	"slices"
	"testing"

	"pawl/internal/testenv"
)

func TestFilesAreAddedUntilTheQuotaIsUsed(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{"a": "12345", "b": "123456", "c": "12345"})
	git := runner{dir: dir, env: testenv.Env()}
	got := classifyChanges(t.Context(), git, []statusEntry{"?? a", "?? b", " M c"}, nil, 10)
	wantSkipped := []string{"b (the checkpoints have taken 256 MiB)"}
	if !slices.Equal(got.added, []string{"a", "c"}) || !slices.Equal(got.skipped, wantSkipped) {
		t.Errorf("got %+v", got)
	}
}

func TestParseSize(t *testing.T) {
	for _, test := range []struct {
		name, output string
		lines        int
		textOnly     bool
	}{
		{"no change", "", 0, true},
		{"text", ":100644 100755 a b M\ta\n:000000 100644 0 c A\tb\n1\t2\ta\n4\t0\tb", 7, true},
		{"binary", ":100644 100644 a b M\ta\n-\t-\ta", 0, false},
		{"link", ":000000 120000 0 b A\ta\n1\t0\ta", 1, false},
		{"submodule", ":160000 000000 a 0 D\ta\n0\t1\ta", 1, false},
	} {
		if lines, textOnly := parseSize(test.output); lines != test.lines || textOnly != test.textOnly {
			t.Errorf("%s: got %d, %v, want %d, %v", test.name, lines, textOnly, test.lines, test.textOnly)
		}
	}
}
