package ci

import (
	"testing"

	"pawl/internal/run"
)

func TestOnlyAGateThatKeepsFailingIsWork(t *testing.T) {
	base := run.Base{Name: "main", Commit: "abc"}
	green := run.GateResult{Name: "vet", Base: run.Green}
	flaky := run.GateResult{Name: "race", Base: run.Flaky}
	red := run.GateResult{Name: "test", Run: "make test", Output: "FAIL", Base: run.Red}

	if got := findings(base, []run.GateResult{green}); got.HasWork || !got.Clean {
		t.Errorf("a passing gate: got %+v, want a clean result", got)
	}
	if got := findings(base, []run.GateResult{green, flaky}); got.HasWork || got.Clean {
		t.Errorf("a flaky gate: got %+v, want neither work nor a clean result", got)
	}
	got := findings(base, []run.GateResult{green, flaky, red})
	if !got.HasWork || got.Digest != "abc" || got.WorkItem.Digest != "abc" || got.Text != "$ make test\nFAIL" {
		t.Errorf("a failing gate: got %+v, want work that is identified by the commit", got)
	}
}
