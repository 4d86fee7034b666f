package attempt

import (
	"context"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

// fixedMeasures has the slow evidence by the attempts' numbers, and counts how often the tests were asked for.
type fixedMeasures struct {
	failed, lines map[int]int
	testRuns      int
}

func (m *fixedMeasures) failedOthers(_ context.Context, c *candidate) (int, error) {
	m.testRuns++
	return m.failed[c.number], nil
}

func (m *fixedMeasures) changedLines(_ context.Context, c *candidate) (int, error) {
	return m.lines[c.number], nil
}

func TestChoose(t *testing.T) {
	ended := func(ending run.Ending) candidate { return candidate{ended: run.Ended{Ending: ending}} }
	done := func(proof run.ProofVerdict, evals ...run.Verdict) candidate {
		return candidate{ended: run.Ended{Ending: run.Success}, proof: proof, evals: evals}
	}
	yes := run.Verdict{Passed: true, Advisory: true}
	secondIsLarger := map[int]int{2: 9}
	for name, test := range map[string]struct {
		first, second candidate
		measures      fixedMeasures
		want          int
		why           string
		testRuns      int
	}{
		"a violation before all": {first: done(run.Proven), second: ended(run.ViolatePaths), want: 2, why: "violation"},
		"the gates first":        {first: ended(run.FailGate), second: done(run.Unproven), want: 2, why: "every check"},
		"a review before a judge's no": {
			first: ended(run.FailEval), second: ended(run.WaitUnproven), want: 2, why: "closest",
		},
		"a result before none": {first: ended(run.ErrorProvider), second: ended(run.HaltSteps), want: 2, why: "no attempt"},
		"the proof before the tests": {
			first: done(run.Covered), second: done(run.Proven), measures: fixedMeasures{failed: map[int]int{2: 1}},
			want: 2, why: "it is proven",
		},
		"source before a document": {first: done(run.NotNeeded), second: done(run.Covered), want: 2, why: "it is covered"},
		"the tests before the evals": {
			first: done(run.Proven, yes), second: done(run.Proven), measures: fixedMeasures{failed: map[int]int{1: 1}},
			want: 2, why: "tests that the other attempts wrote", testRuns: 2,
		},
		"the evals before the diff": {
			first: done(run.Proven), second: done(run.Proven, yes), measures: fixedMeasures{lines: secondIsLarger},
			want: 2, why: "evals", testRuns: 2,
		},
		"the smaller diff": {
			first: done(""), second: done(""), measures: fixedMeasures{lines: map[int]int{1: 9}},
			want: 2, why: "smaller than that of attempt 1", testRuns: 2,
		},
		"a tie": {first: done(""), second: done(""), want: 1, why: "the same for attempt 2", testRuns: 2},
	} {
		test.first.number, test.second.number = 1, 2
		best, why, err := choose(t.Context(), []*candidate{&test.first, &test.second}, &test.measures)
		testenv.Must(t, err)
		if best.number != test.want || !strings.Contains(why, test.why) || test.measures.testRuns != test.testRuns {
			t.Errorf("%s: got attempt %d, because %s, after %d runs of tests", name, best.number, why, test.measures.testRuns)
		}
	}
}

func TestTheLastRungKeepsAboutHalfOfTheMoney(t *testing.T) {
	for rungs := 1; rungs <= run.MaxEscalations; rungs++ {
		left := run.Dollar
		for above := rungs; above > 0; above-- {
			left -= share(left, above)
		}
		if left < 45*run.Cent {
			t.Errorf("after %d rungs, %s are left", rungs, left)
		}
	}
}
