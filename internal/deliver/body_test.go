package deliver

import (
	"slices"
	"strings"
	"testing"

	"pawl/internal/forge"
	"pawl/internal/run"
)

func TestUndoneLines(t *testing.T) {
	for report, want := range map[string][]string{
		"Added it.\nNOT DONE: the limit of 100.":            {"NOT DONE: the limit of 100."},
		"- **Not done:** the docs\r\n- the rest works":      {"Not done: the docs"},
		"The empty cart is not fixed.":                      {"The empty cart is not fixed."},
		"## Left undone\n\n- the docs\n- the CLI\n\nThanks": {"the docs", "the CLI"},
		"Not done: nothing.":                                nil,
		"Left undone:\n- None":                              nil,
		"Fixed the total. The knot done before is gone.":    nil,
	} {
		if got := undoneLines(report); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", report, got, want)
		}
	}
}

func TestTheBodyShowsAPlanAndWhatWasLeftUndone(t *testing.T) {
	body := Description{
		Run: run.Run{Report: "All is well.", Tasks: []run.Task{
			{Name: "main/api", Title: "Add the API", Ending: run.FailGate},
			{Name: "main/api#2", Title: "Add the API", Ending: run.Success},
			{Name: "main/docs", Title: "Write the docs", Ending: run.FailGate, Omitted: true},
			{Name: "main/1", Title: "Explore", Agent: "explore", Ending: run.Success},
		}},
		TaskReports: map[string]string{"main/api": "It failed.", "main/api#2": "It works.\nNOT DONE: paging"},
	}.String()
	for _, want := range []string{
		"## Left undone\n\n- The agent of the task `api#2` says: NOT DONE: paging\n- The user left out the task `docs`.",
		"## Plan\n\n- [x] Add the API\n  > It works.\n  > NOT DONE: paging\n- [ ] Write the docs (left out)\n\n## Gates",
	} {
		if !strings.Contains(body, want) {
			t.Errorf("%q is missing from:\n%s", want, body)
		}
	}
}

func TestAFollowUpRewritesTheBodyAndLosesNobodysWords(t *testing.T) {
	first := Description{Run: run.Run{Report: "The empty cart is not fixed."}, Draft: true}.String()
	opened := describe(Change{Title: "Fix", Body: first, Draft: true, WorkItem: run.WorkItem{Closes: 7}},
		run.Proposal{}, forge.Pull{})
	marker, _ := readMarker(opened.Body)
	released := marker
	released.Lines = ""
	followUp := Change{Title: "Other", Body: "Every cart works.", WorkItem: run.WorkItem{IsFollowUp: true}}

	for name, c := range map[string]struct{ old, new, kept string }{
		"untouched":        {},
		"saved with CRLF":  {old: "\n", new: "\r\n"},
		"edited":           {old: "## Task", new: "Tested on staging.\n\n## Task", kept: "Tested on staging."},
		"without a digest": {old: marker.String(), new: released.String(), kept: "not fixed"},
	} {
		pull := opened
		pull.Body = strings.ReplaceAll(pull.Body, c.old, c.new)
		for range 2 {
			pull = describe(followUp, run.Proposal{Number: 8}, pull)
		}
		_, above, below := splitAtMarker(pull.Body)
		isCurrent := strings.HasPrefix(above, "Closes #7\n\n"+draftLead) && strings.HasSuffix(above, "Every cart works.")
		if !isCurrent || strings.Contains(above, "not fixed") || pull.Title != "Fix" || !pull.Draft {
			t.Errorf("%s: got %+v", name, pull)
		}
		if (below == "") != (c.kept == "") || !strings.Contains(below, c.kept) || strings.Count(below, "<details>") > 1 {
			t.Errorf("%s: below the marker is %q", name, below)
		}
	}
}
