package config

import (
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestConstraintsBecomeEvals(t *testing.T) {
	for spec, want := range map[string][]string{
		"Do it.\n\n## Non-goals\n\n- Tax\n":                              nil,
		"```\n## Constraints\n- A\n```\n":                                nil,
		"## Constraints\n\n- A\n  and B\n  - C\n* D\n\n## More\n- E\n":   {"A and B C", "D"},
		"# 2. **CONSTRAINTS:**\r\n\r\n1. A\r\n## API\r\nB\r\n# End\r\nC": {"A", "B"},
		"Constraints\n---\n\nDo not:\n- A\n- B\n\n<!-- C -->\n":          {"Do not: A", "Do not: B"},
		"## Constraints\n- [ ] A task\n- B\n":                            {"B"},
	} {
		var got []string
		for _, eval := range WithConstraints(nil, spec) {
			got = append(got, strings.TrimPrefix(eval.Question, constraintQuestion))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q has the constraints %q, want %q", spec, got, want)
		}
	}
}

func TestManyConstraintsShareEvalsWithNamesOfTheirOwn(t *testing.T) {
	own := []run.Eval{{Name: "constraint-1", Question: "Mine?"}}
	evals := WithConstraints(own, "## Constraints\n"+strings.Repeat("- Rule.\n", 95))
	rules, names := 0, map[string]bool{}
	for _, eval := range evals {
		rules += strings.Count(eval.Question, "Rule.")
		names[eval.Name] = true
	}
	if rules != 95 || len(evals) != 1+maxConstraintEvals || len(names) != len(evals) {
		t.Errorf("got %d constraints in %d evals with %d names", rules, len(evals), len(names))
	}
}
