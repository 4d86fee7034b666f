package readiness

import (
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestCalibrate(t *testing.T) {
	for name, c := range map[string]struct {
		cases, unanswered int
		missing           string
	}{
		"accurate enough": {cases: 20, unanswered: 1},
		"too few cases":   {cases: 19, missing: "20 cases"},
		// The unanswered cases are ones that should fail, and still count as wrong.
		"not accurate enough": {cases: 20, unanswered: 2, missing: "an accuracy of 95%"},
	} {
		cases := make([]run.Case, c.cases)
		verdicts := make([]run.Verdict, c.cases)
		for i := range cases {
			cases[i].Pass = i >= 10
			verdicts[i] = run.Verdict{Passed: cases[i].Pass, Missing: i < c.unanswered}
		}
		got := Calibrate(run.Eval{}, cases, verdicts)
		if len(got.Wrong) != c.unanswered || (got.Missing == "") != (c.missing == "") ||
			!strings.HasPrefix(got.Missing, c.missing) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
