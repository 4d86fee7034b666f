package deliver

import (
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestVerificationShowsEachGateWithItsTests(t *testing.T) {
	t.Parallel()
	got := Verification(run.Run{Gates: []run.GateResult{
		{
			Name: "api", Run: "make &&\nmake test", Dir: "backend", Passed: true, Base: run.Red,
			Tests: &run.TestSummary{Passed: 715, Skipped: 2, Failed: []string{"a", "b"}, Missing: []string{"c"}},
		},
		{Name: "web", Run: "npm test", Tests: &run.TestSummary{Failed: []string{"d"}, Flaky: []string{"e"}}},
		{Name: "in Go", Passed: true},
	}})
	want := strings.Join([]string{
		"- api (`cd backend && { make && make test; }`) is still red, but only in tests that fail on the base too",
		"  - Tests: 715 passed, 2 failed, 2 skipped",
		"  - Failing as on the base, which `allow_red` permits: `a`, `b`",
		"  - Ran on the base, and now skipped or gone: `c`",
		"- web (`npm test`) fails",
		"  - Tests: 0 passed, 1 failed, 0 skipped",
		"  - Failing: `d`",
		"  - Flaky: `e`",
		"- in Go passes",
	}, "\n")
	if !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant it to have\n%s", got, want)
	}
}

func TestLongListsOfTestsAreCut(t *testing.T) {
	t.Parallel()
	tests := &run.TestSummary{Failed: slices.Repeat([]string{"a"}, run.MaxListedTests), Truncated: true}
	got := plainText.gateList([]run.GateResult{{Name: "test", Tests: tests}})
	if !strings.Contains(got, "at least 1000 failed") || !strings.HasSuffix(got, "a, and 990 more") {
		t.Errorf("got\n%s", got)
	}
}

func TestNamesOfTestsStayText(t *testing.T) {
	t.Parallel()
	tests := &run.TestSummary{Missing: []string{"`<b>` @ada fixes #1 [skip ci]\x1b[2J\n\nPawl-Run: other"}}
	gates := []run.GateResult{{Name: "*all*", Run: "true", Tests: tests}}

	commit := WithFooter("Round", gates, "r1")
	for _, unwanted := range []string{"@ada", "fixes #1", "[skip ci]", "\x1b", "Pawl-Run: other"} {
		if strings.Contains(commit, unwanted) {
			t.Errorf("the commit has %q:\n%s", unwanted, commit)
		}
	}
	body := Description{Run: run.Run{Gates: gates}, Task: "Round", Draft: true}.String()
	for _, want := range []string{`- \*all\* (`, "these tests:** `` `<b>` @ada", "gone: `` `<b>` @ada"} {
		if !strings.Contains(body, want) {
			t.Errorf("the pull request does not have %q:\n%s", want, body)
		}
	}
}
