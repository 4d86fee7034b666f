package checklist_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pawl/internal/checklist"
)

func TestParse(t *testing.T) {
	for source, want := range map[string]string{
		"No list.\n- plain\n```\n- [ ] in code\n```":                       "[]",
		"- [P] is a note\n- [x](link)\n- [1] is a source":                  "[]",
		"### Task 1: One\n### Task 2: Two":                                 "[]",
		"1. [ ] One\n2. [X] Two\n3. [ ] Three\n\nAfter.":                   "[{1 One  [] []} {3 Three  [] [1]}]",
		"- [x] 1.\n- [-] 2.\n- [ ] 3.":                                     "[{2 2.  [] []} {3 3.  [] [2]}]",
		"* [ ] One\n  * [ ] inner\n  Gate: make a\n  - eval: Good?\n# End": "[{1 One\n  * [ ] inner make a [Good?] []}]",
		"- [ ] One\n  **Gates:** `a`":                                      "[{1 One a [] []}]",
		"- [ ] One\n  ```yaml\n  gate: a\n  ```":                           "[{1 One\n  ```yaml\n  gate: a\n  ```  [] []}]",
		"- [ ] One\n  gate:\n  ```\n  a\n  ```":                            "not one command",
		"- [ ] One\n  gate: `a` and `b`":                                   "not one command",
		"- [x] One":                                                        "every item",
		"- [ ]\n- [ ] Two":                                                 "the task 1 says nothing",
		"- [ ] One\n  gate: a\n  gate: b":                                  "two gates",
		strings.Repeat("- [ ] One\n", 10_000):                              "too many tasks",

		"- [~] One\n- [ ]* Two\n- [x]* Three\n- [✓] Four\n- [] 5": "[{1 One  [] []} {2 Two  [] [1]} {5 5  [] [2]}]",
		"- [ ] One\n\nGate: I agree\n\n- [ ] Two":                 "[{1 One\n\nGate: I agree  [] []} {2 Two  [] [1]}]",
	} {
		plan, err := checklist.Parse(source)
		got := fmt.Sprint(plan)
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %q, %v, want %q", source, got, err, want)
		}
	}
}

func TestEachTaskGetsItsOwnText(t *testing.T) {
	// Each piece of text is a word in capitals. want lists those of each task, and then the shared ones.
	words := func(s string) string {
		return strings.Join(regexp.MustCompile(`\b[A-Z]{2,}\b`).FindAllString(s, -1), " ")
	}
	for _, c := range []struct{ name, source, want string }{
		{
			"text around a list",
			"# TITLE\nINTRO\n- [ ] AA\n- [ ] BB\n\nOUTRO\n```\nCODE\n```", "1 AA|2 BB|TITLE INTRO OUTRO CODE",
		},
		{
			"a block after each box",
			"- [ ] AA\n```\nONE\n```\n- [x] BB\n```\nTWO\n```\n- [ ] CC\n\nRUN\n```\nTHREE\n```\nOUTRO",
			"1 AA ONE|3 CC RUN THREE|OUTRO",
		},
		{
			"superpowers",
			"# TITLE\n### Task 1: FIRST\n**Files:**\n- FILE\n\n- [ ] AA\n\nRUN\n\n- [ ] BB\n\nPASS\n\n---\n" +
				"### Task 2: SECOND\n- [ ] CC\n- [ ] DD\n\nBOTH",
			"1 AA RUN FIRST FILE|2 BB PASS FIRST FILE|3 CC SECOND BOTH|4 DD SECOND BOTH|TITLE",
		},
		{
			"spec-kit",
			"## PHASE\nGOAL\n### TESTS\n- [ ] AA\n### CODE\n- [ ] BB\n\nCHECK\n## POLISH\n- [ ] CC\n## NOTES\n- [P] HINT",
			"1 AA PHASE GOAL TESTS|2 BB PHASE GOAL CODE CHECK|3 CC POLISH|NOTES HINT",
		},
		{"Kiro", "- [x] PARENT\n  - [x] AA\n    - OLD\n  - [ ]* BB\n    - MORE\n- [ ] CC", "3 BB MORE PARENT|4 CC|"},
		{
			"lists with labels",
			"- PART\n  - [ ] AA\n- OTHER\n  - [ ] BB\n\nTHEN:\n- [ ] CC", "1 AA PART|2 BB OTHER|3 CC THEN|",
		},
		{"a finished section", "## RULES\nKEEP\n- [x] AA\n## WORK\n- [ ] BB", "2 BB WORK|RULES KEEP"},
		{
			"quoted Markdown",
			"- [ ] AA\n```markdown\n```sh\nINNER\n```\n- [ ] QUOTED\n```\n- [ ] BB\n```\nLAST\n```",
			"1 AA INNER QUOTED|2 BB LAST|",
		},
		{"a task without a box", "## Task 1: AA\nSTEP\n### PART\n## Task 2: BB\n- [ ] CC", "1 AA STEP PART|2 CC BB|"},
		{"a task that an item refers to", "- [ ] Task 1 AA\n## Task 1: BB", "1 AA|BB"},
	} {
		plan, err := checklist.Parse(c.source)
		var got []string
		for _, task := range plan {
			got = append(got, task.ID+" "+words(task.Task))
		}
		got = append(got, words(checklist.Shared(c.source)))
		if strings.Join(got, "|") != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", c.name, got, err, c.want)
		}
	}
}

func TestOwnTextLeavesOutTheSection(t *testing.T) {
	plan, err := checklist.Parse("## First\nNotes.\n- [ ] One\n## Second\n- [ ] Two")
	if err != nil || !strings.Contains(plan[0].Task, "Notes.") || checklist.OwnText(plan[0].Task) != "One" {
		t.Errorf("got %+v, %v", plan, err)
	}
}

func TestALongPlanIsNotShortened(t *testing.T) {
	block := "```\n" + strings.Repeat("a line of code\n", 2000) + "```"
	plan, err := checklist.Parse("- [ ] One\n" + block + "\n" + strings.Repeat("- [ ] More\n", 200))
	if err != nil || len(plan) != 201 || plan[0].Task != "One\n\n"+block {
		t.Errorf("got %d tasks, %v", len(plan), err)
	}
}

func checkPlan(t rapid.TB, source string) {
	t.Helper()
	plan, _ := checklist.Parse(source)
	if shared := checklist.Shared(source); len(shared) > len(source) || plan != nil && shared == source {
		t.Errorf("the shared text is %q", shared)
	}
	for i, item := range plan {
		if strings.TrimSpace(item.Task) == "" || i > 0 && !slices.Equal(item.After, []string{plan[i-1].ID}) {
			t.Errorf("the plan is %+v", plan)
		}
	}
}

func TestAnyChecklistGivesAValidPlan(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"- [ ] a", "- [x]", "- [ ]", "\n", "\n\n", "  ", "> ", "1. ", "```", "```md", "---",
		"gate: x", "\t", "# h", "## Task 1:", "b:", "[a]: b", "<p>", "- ",
	})
	rapid.Check(t, func(t *rapid.T) { checkPlan(t, strings.Join(rapid.SliceOf(pieces).Draw(t, "source"), "")) })
}

func FuzzParse(f *testing.F) {
	f.Add("Intro\n\n- [ ] One\n  gate: `make`\n  - eval: Short?\n- [x] Two\n  - [ ] Three\n\nEnd\n")
	f.Add("1. [ ] a\n\n   ```\n   - [ ] b\n   ```\n> * [X] c\n> * [ ] d\n")
	f.Fuzz(func(t *testing.T, source string) { checkPlan(t, source) })
}
