package proof

import (
	"context"
	"slices"
	"time"

	"pawl/internal/mutation"
	"pawl/internal/probe"
	"pawl/internal/testresult"
)

// This file tells a failure that the change explains from a flaky one.

// A failure is run minFailures times if there is any time for that, and up to maxFailures times if that is cheap.
// A test that fails half of the time gets through six runs once in 64.
const (
	minFailures = 2
	maxFailures = 6
)

// The gates run up to maxRechecks more times on the change, in the time limit divided by recheckShare.
const (
	maxRechecks  = 3
	recheckShare = 15
)

// findFlaky runs quick gates again on the change itself. A test that fails there at random, or on each run after its
// first, would seem to need the change and to notice every fault.
func (s *session) findFlaky(ctx context.Context) error {
	gates, until := slices.Clone(s.gates), time.Now().Add(s.Time/recheckShare)
	var round time.Duration
	for _, gate := range gates {
		round += gate.Duration()
	}
	for n := 0; n < maxRechecks && round < time.Until(until); n++ {
		s.seeder.Clean()
		for _, gate := range gates {
			result, finished, err := s.seeder.Recheck(ctx, gate, time.Until(until))
			if err != nil || !finished {
				return err
			}
			for _, test := range result.Failures {
				gate.MarkFlaky([]string{test.Name})
				s.evidence.flaky = append(s.evidence.flaky, test.Name)
			}
			if len(result.Failures) == 0 && result.Outcome == probe.Failed {
				s.markFlaky(gate)
			}
		}
	}
	return nil
}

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
