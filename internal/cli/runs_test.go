package cli

import (
	"testing"

	"pawl/internal/run"
)

func TestTheTotalCountsAChildOnceAndSaysWhatItLacks(t *testing.T) {
	runs := []run.Run{
		{Ending: run.Success, Cost: 3 * run.Dollar, ChildrenCost: 3 * run.Dollar, OnlyChildren: true},
		{Ending: run.Success, Cost: run.Dollar, Estimated: true},
		{Ending: run.FailGate, Cost: 2 * run.Dollar},
		{Ending: run.Success, Unmetered: true},
	}
	const want = "Total: at most $3.00 (not counting 1 unmetered run), in 4 runs."
	if got := describeTotal(runs, 50); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
