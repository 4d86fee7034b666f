package protect

import (
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestForbidden(t *testing.T) {
	limited := run.Spec{Protect: []string{"src/billing"}, Paths: []string{"src"}}
	for _, test := range []struct {
		name    string
		spec    run.Spec
		changed string
		ending  run.Ending
		files   string
	}{
		{"no rules", run.Spec{}, "a.go docs/b.md", run.Ending{}, ""},
		{"declarations", run.Spec{}, "a.go .pawl/loops/a.md", run.ViolateProtected, ".pawl/loops/a.md"},
		{"CI in another letter case", run.Spec{}, ".GitHub/Workflows/a.yml", run.ViolateProtected, ".GitHub/Workflows/a.yml"},
		{"other files of a forge", run.Spec{}, ".github/CODEOWNERS", run.Ending{}, ""},
		{"inside paths", limited, "src/a.go", run.Ending{}, ""},
		{"outside paths", limited, "src/a.go b.go", run.ViolatePaths, "b.go"},
		{"protected comes first", limited, "b.go src/billing/a.go", run.ViolateProtected, "src/billing/a.go"},
	} {
		ending, files := Forbidden(test.spec, strings.Fields(test.changed))
		if ending != test.ending || !slices.Equal(files, strings.Fields(test.files)) {
			t.Errorf("%s: got %v for %q, want %v for %q", test.name, ending, files, test.ending, test.files)
		}
	}
}
