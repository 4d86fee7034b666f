package intervention

import (
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestResumeAllowingRed(t *testing.T) {
	gate := func(failed, failedOnBase []string) run.GateResult {
		return run.GateResult{Name: "unit", Tests: &run.TestSummary{Failed: failed, FailedOnBase: failedOnBase}}
	}
	old, both := []string{"old"}, []string{"new", "old"}
	broken := gate(both, old)
	broken.Tests.Broken = []string{"new"}
	for name, c := range map[string]struct {
		ending run.Ending
		gates  []run.GateResult
		action run.Action
		err    string
	}{
		"only the base's failures": {
			ending: run.FailGate,
			gates:  []run.GateResult{gate(old, both), {Name: "lint", Passed: true}},
			action: run.AllowRed,
		},
		"a new failure": {ending: run.FailGate, gates: []run.GateResult{broken}, err: "did not fail on the base"},
		"a green base":  {ending: run.FailGate, gates: []run.GateResult{gate(old, nil)}, err: "did not fail on the base"},
		"a test that the base did not get to": {
			ending: run.FailGate, gates: []run.GateResult{gate(both, old)}, action: run.AllowRed,
		},
		"a build error": {ending: run.FailGate, gates: []run.GateResult{gate(nil, old)}, err: "another reason"},
		"another gate that is red": {
			ending: run.FailGate,
			gates:  []run.GateResult{gate(old, old), {Name: "lint"}},
			err:    "lint fails, and its tests are not known",
		},
		"an interrupted run simply continues": {ending: run.Interruption, gates: []run.GateResult{gate(old, old)}},
	} {
		t.Run(name, func(t *testing.T) {
			r := record(run.KindGoal, c.ending, run.RoundStarted{})
			r.Gates = c.gates
			decision, err := ResumeAllowingRed(r)
			if (err != nil) != (c.err != "") || err != nil && !strings.Contains(err.Error(), c.err) {
				t.Fatalf("got the error %v, want %q", err, c.err)
			}
			if decision.Event.Action != c.action {
				t.Errorf("got the action %q, want %q", decision.Event.Action, c.action)
			}
		})
	}
}
