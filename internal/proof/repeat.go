package proof

import (
	"context"
	"slices"
	"time"

	"pawl/internal/mutation"
	"pawl/internal/probe"
	"pawl/internal/testresult"
)

// This file tells a failure without the change from a flaky one.

// A failure is run minFailures times if there is any time for that, and up to maxFailures times if that is cheap.
// A test that fails half of the time gets through six runs once in 64.
const (
	minFailures = 2
	maxFailures = 6
)

// repeatRest repeats the failures that have been seen only once.
func (s *session) repeatRest(ctx context.Context) error {
	for _, f := range s.findings {
		if f.runs < minFailures {
			if err := s.repeat(ctx, f); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeat runs a gate that has failed again, and keeps only what fails each time.
func (s *session) repeat(ctx context.Context, f *finding) error {
	for spent := f.took; f.hasFailed() && s.shouldRepeat(f.runs, spent+f.took); f.runs++ {
		again, took, err := s.timedRun(ctx, f.ran)
		if err == nil && again.Outcome == probe.NotLoaded {
			s.seeder.Clean() // A gate such as `mkdir build && …` cannot run twice in one checkout.
			again, took, err = s.timedRun(ctx, f.ran)
		}
		if err != nil {
			return err
		}
		spent, f.took = spent+took, took
		s.keepSteady(f, again)
	}
	return nil
}

// shouldRepeat reports whether a failure is run once more, after which all its runs will have taken some time.
func (s *session) shouldRepeat(runs int, total time.Duration) bool {
	return runs < minFailures || runs == minFailures && total < s.Time/3 || runs < maxFailures && total < s.Time/8
}

// keepSteady keeps the part of a failure that a further run has repeated, and marks the rest as flaky.
func (s *session) keepSteady(f *finding, again probe.Result) {
	if len(f.result.Failures) == 0 {
		if again.Outcome != f.result.Outcome {
			s.markFlaky(f.gate)
			f.result.Outcome = probe.Passed
		}
		return
	}
	var flaky []string
	var steady []testresult.Test
	outcome := probe.Passed
	for _, test := range f.result.Failures {
		if hasTest(again.Failures, test.Name) {
			steady, outcome = append(steady, test), max(outcome, probe.OutcomeOf(test.Cause))
		} else {
			flaky = append(flaky, test.Name)
		}
	}
	for _, test := range again.Failures {
		if contains(f.result.Passed, test.Name) {
			flaky = append(flaky, test.Name)
		}
	}
	f.gate.MarkFlaky(flaky)
	s.evidence.flaky = append(s.evidence.flaky, flaky...)
	f.result.Failures, f.result.Outcome = steady, outcome
}

// markFlaky keeps a gate whose tests are not known one by one from counting at all.
func (s *session) markFlaky(gate *probe.Gate) {
	s.evidence.flaky = append(s.evidence.flaky, gate.Name)
	s.gates = slices.DeleteFunc(s.gates, func(g *probe.Gate) bool { return g == gate })
	s.changedParts = slices.DeleteFunc(s.changedParts, func(g *probe.Gate) bool { return g.Whole == gate })
}

// noteFailureOnFault marks the findings whose test, or else whose gate, has noticed a fault.
func (s *session) noteFailureOnFault(trial mutation.Trial) {
	failedToo := func(test testresult.Test) bool { return hasTest(trial.Failures, test.Name) }
	for _, f := range s.findings {
		if f.gate == trial.NoticedBy && (len(f.result.Failures) == 0 || slices.ContainsFunc(f.result.Failures, failedToo)) {
			f.failedOnFault = true
		}
	}
}

func hasTest(tests []testresult.Test, name string) bool {
	return slices.ContainsFunc(tests, func(t testresult.Test) bool { return t.Name == name })
}
