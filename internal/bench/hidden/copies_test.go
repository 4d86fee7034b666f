package hidden

import (
	"slices"
	"strings"
	"testing"

	"pawl/internal/probe"
	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/testresult"
	"pawl/internal/verify"
)

func TestHasChange(t *testing.T) {
	const before = "def total(price, count):\n    check(price, count)\n    return price + count\n"
	after := strings.Replace(before, "+", "*", 1)
	edit := proof.SourceChange{
		Before: proof.TrimmedLines(before), After: proof.TrimmedLines(after),
		Added: []string{"return price * count"}, Removed: []string{"return price + count"},
	}
	shorter := strings.Replace(before, "    check(price, count)\n", "", 1)
	removal := proof.SourceChange{
		Before: edit.Before, After: proof.TrimmedLines(shorter), Removed: []string{"check(price, count)"},
	}
	for _, test := range []struct {
		name, code string
		change     proof.SourceChange
		want       bool
	}{
		{"the fixed file", after, edit, true},
		{"a later release", "import math\r\n" + strings.ReplaceAll(after, "    ", "\t") + "def more(): pass\n", edit, true},
		{"an earlier release", before, edit, false},
		{"another project with the same line", "def area(price, count):\n    return price * count\n", edit, false},
		{"a release without the removed line", shorter, removal, true},
		{"a release with the removed line", before, removal, false},
	} {
		if got := hasChange(test.code, test.change); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}

func TestATestThatFailsInOneGateDoesNotPass(t *testing.T) {
	known := probe.NewGate(run.Gate{Name: "test"}, verify.Observation{Known: true, Passed: []string{"a", "b"}})
	var results tally
	results.add(known, true, []string{"a", "b"}, nil)
	results.add(known, false, []string{"a"}, []testresult.Test{{Name: "b"}})
	results.add(probe.NewGate(run.Gate{Name: "script", Run: "./check"}, verify.Observation{}), true, nil, nil)
	results.add(probe.NewGate(run.Gate{Name: "vet", Run: "go vet ./..."}, verify.Observation{}), true, nil, nil)
	passing, failing := results.sorted()
	if !slices.Equal(passing, []string{"a", "script"}) || !slices.Equal(failing, []string{"b"}) {
		t.Errorf("got %q passing and %q failing", passing, failing)
	}
}
