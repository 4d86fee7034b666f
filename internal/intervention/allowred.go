package intervention

import (
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

// ResumeAllowingRed returns what `resume --allow-red` means for a run. A change that was rejected only for tests that
// fail on the base is verified again, without the agent. Any other unfinished run simply continues.
func ResumeAllowingRed(r runlog.Record) (Decision, error) {
	if FailedOnlyOnRedTests(r.Run) && !isInPlan(r) {
		return Decision{Past: r, Event: run.Intervened{Action: run.AllowRed}}, nil
	}
	if r.Ending == run.FailGate {
		for _, gate := range r.Gates {
			if why := whyNotAllowed(gate); why != "" {
				return Decision{}, fmt.Errorf("--allow-red does not help run %s, because the gate %s %s: "+
					"%s says what you can do", r.ID, gate.Name, why, text.Command("show "+string(r.ID)))
			}
		}
	}
	return Decide(r, Resume, "", 0)
}

// FailedOnlyOnRedTests reports whether a run's change was rejected only for tests that fail on the base too, or that
// the base did not get to.
func FailedOnlyOnRedTests(r run.Run) bool {
	rejected := r.Ending == run.FailGate || r.Ending == run.HaltStuck && r.Checkpoint != ""
	hasFailure := slices.ContainsFunc(r.Gates, func(g run.GateResult) bool { return !g.Passed })
	hasOther := slices.ContainsFunc(r.Gates, func(g run.GateResult) bool { return whyNotAllowed(g) != "" })
	return rejected && hasFailure && !hasOther
}

// whyNotAllowed says why a gate fails even if the tests that fail on the base may fail, or returns "".
func whyNotAllowed(gate run.GateResult) string {
	switch {
	case gate.Passed, gate.FailsOnlyAsOnBase(), mayFailOnlyAsOnBase(gate):
		return ""
	case gate.Tests == nil:
		return "fails, and its tests are not known one by one"
	case len(gate.Tests.Failed) == 0:
		return "fails for another reason than a test"
	default:
		return "has failing tests that did not fail on the base"
	}
}

// mayFailOnlyAsOnBase reports whether only another run on the base can tell that a gate's failing tests fail there too.
// Many runners stop at the first package that fails, and so leave its later tests unknown.
func mayFailOnlyAsOnBase(gate run.GateResult) bool {
	tests := gate.Tests
	return tests != nil && len(tests.Failed) > 0 && len(tests.FailedOnBase) > 0 && len(tests.Broken) == 0
}
