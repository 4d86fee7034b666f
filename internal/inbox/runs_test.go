package inbox

import (
	"testing"

	"pawl/internal/run"
)

func TestAParentIsListedOnlyForWhatItsChildrenDoNotShow(t *testing.T) {
	children := []run.ChildRun{{Ending: run.FailGate}, {Ending: run.HaltBudget}, {}}
	for ending, want := range map[run.Ending]bool{run.FailChildren: true, run.HaltBudget: true, run.ErrorForge: false} {
		if got := needsNobody(run.Run{Ending: ending, OnlyChildren: true, Children: children}); got != want {
			t.Errorf("a parent that is %s: got %t", ending, got)
		}
	}
	if needsNobody(run.Run{Ending: run.HaltBudget, Children: children}) {
		t.Error("a parent with work of its own is left out")
	}
}

func TestOnlyAnInterruptionThatTheUserDidNotAskForIsListed(t *testing.T) {
	stopped, crashed := run.Run{Ending: run.Interruption}, run.Run{Ending: run.Interruption, Involuntary: true}
	if !needsNobody(stopped) || needsNobody(crashed) {
		t.Error("the two kinds of interruption are not told apart")
	}
}
