package config

import (
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestFrontMatterOfOtherTools(t *testing.T) {
	for header, want := range map[string]string{
		`description: "Tasks"`:                    "",
		"title: Fix: the total\ndate: 2027-01-01": "",
		"Title: Tasks\nstrategy: plan":            "",
		"stepsDone: [1]\nname: a":                 "does not read: stepsDone",
		"description: Tasks\nbudgte: {run: $1}":   `Did you mean "budget"?`,
		"gate: make":                              `Did you mean "gates"?`,
		"max_budget: $1":                          "unknown key",
		"level: L1":                               "unknown key",
		"strategy: plan\ncap: $1":                 "unknown key",
		"just text":                               "expected keys",
	} {
		goal, err := parseGoal("a.md", "---\n"+header+"\n---\n- [ ] One")
		got := strings.Join(goal.Notes, "\n")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || want == "" && (got != "" || len(goal.Plan) != 1) {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}

func TestARuleAboveTheTitleIsNotFrontMatter(t *testing.T) {
	goal, err := parseGoal("a.md", "---\n# Title\n\n- [ ] One\n\n---\n- [ ] Two")
	if len(goal.Plan) != 2 || err != nil {
		t.Errorf("got %+v, %v", goal.Plan, err)
	}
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
