package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
)

func TestAChangeThatWasCutShortIsNotMerged(t *testing.T) {
	errChecked := errors.New("the change is considered for a merge")
	for _, limit := range []run.Reason{"", run.HaltSteps.Reason} {
		_, journal := testenv.Begin(t, testenv.Ledger(t, time.Now), "repo", "loop")
		e := &execution{journal: journal, history: history{tasks: map[string]*memory{}}, state: run.Run{CutShort: limit}}
		e.Spec.Level, e.Watch = run.L3, func(run.Run, run.Event) {}
		e.Sandbox = func(context.Context) (*sandbox.Sandbox, error) { return nil, errChecked }

		may, err := e.mayMerge(t.Context(), run.Piece{}, "")
		explained := slices.ContainsFunc(e.state.Notes, func(note string) bool { return strings.Contains(note, "cut short") })
		if may || errors.Is(err, errChecked) != (limit == "") || explained != (limit != "") {
			t.Errorf("cut short by %q: mayMerge = %t, %v, with the notes %q", limit, may, err, e.state.Notes)
		}
	}
}
