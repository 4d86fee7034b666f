package config

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pawl/internal/run"
)

func TestChecklist(t *testing.T) {
	for source, want := range map[string]string{
		"No list.\n- plain\n```\n- [ ] in code\n```":                       "[]",
		"1. [ ] One\n2. [X] Two\n3. [ ] Three\n\nAfter.":                   "[{1 One  [] []} {3 Three  [] [1]}]",
		"* [ ] One\n  * [ ] inner\n  Gate: make a\n  - eval: Good?\n# End": "[{1 One\n  * [ ] inner make a [Good?] []}]",
		"- Part\n  - [ ] One\n- Other\n  - [ ] Two\n\n---\n":               "[{1 One  [] []} {2 Two  [] [1]}]",
		"- [x] Phase\n  - [ ] One\n    **Gates:** `a`":                     "[{2 One a [] []}]",
		"- [ ] One\n  gate:\n  ```\n  a\n  ```":                            "not one command",
		"- [ ] One\n  gate: `a` and `b`":                                   "not one command",
		"- [x] One":                                                        "every item",
		"- [ ] One\n  gate: a\n  gate: b":                                  "two gates",
		strings.Repeat("- [ ] One\n", 10_000):                              "too many tasks",
	} {
		plan, err := parseChecklist(source)
		got := fmt.Sprint(plan)
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %q, %v, want %q", source, got, err, want)
		}
	}
}

func TestAnySpecIsReadWithoutAPanic(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"- [ ] a", "- [x]", "- [ ]", "\n", "\n\n", "  ", "> ", "1. ", "```", "---",
		"gate: x", "\t", "# h", "[a]: b", "<p>", "- ",
	})
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOf(pieces).Draw(t, "source"), "")
		if plan, _ := parseChecklist(source); plan != nil && len(WithoutChecklist(source)) >= len(source) {
			t.Fatal("the checklist was not removed")
		}
	})
}

func TestADraftIsReadBackAsItWasGiven(t *testing.T) {
	for _, command := range []string{"a: b", "[ -f x ]", "x # y", "a\n---\nb", `'"`, "yes", "! grep x", "*"} {
		_, goal, err := FormatGoal(run.Draft{Goal: "---\nGoal", Gates: []string{command}})
		if err != nil || len(goal.Gates) != 1 || goal.Gates[0].Run != command {
			t.Errorf("%q: %+v, %v", command, goal.Gates, err)
		}
	}
	if _, _, err := FormatGoal(run.Draft{Goal: "Goal\x1b[2K", Gates: []string{"true"}}); err == nil {
		t.Error("a spec may hide text from the user who confirms it")
	}
}
