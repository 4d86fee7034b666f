package probe

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/testresult"
	"pawl/internal/verify"
)

// Outcome is what a gate says about a variant.
type Outcome int

// The outcomes, from the weakest sign that the variant is wrong to the strongest.
const (
	// Passed means that no test failed which passes on the commit.
	Passed Outcome = iota
	// Inconclusive means that only something other than a test failed, such as a linter or a check of coverage.
	Inconclusive
	// NotLoaded means that the variant does not build, or lacks a name that the tests use.
	NotLoaded
	// Failed means that the code has run, and has failed an assertion, crashed or had to be stopped.
	Failed
)

// Result is the result of one gate on a variant.
type Result struct {
	Outcome Outcome
	// Failures are the tests that failed, among those that pass on the commit and are not flaky.
	Failures []testresult.Test
	// Passed has the sorted names of the tests that passed.
	Passed []string
	// Message says why the gate failed, where no single test does.
	Message string
}

func (g *Gate) classify(o verify.Observation) Result {
	r := Result{Passed: o.Passed}
	for _, test := range o.Failed {
		_, passesOnCommit := slices.BinarySearch(g.reference.Passed, test.Name)
		if passesOnCommit && !slices.Contains(g.Whole.reference.Flaky, test.Name) {
			r.Failures = append(r.Failures, test)
			r.Outcome = max(r.Outcome, OutcomeOf(test.Cause))
		}
	}
	switch {
	case r.Outcome == Failed:
	case o.Exit.Killed != "" && !g.OnlyLints():
		r.Outcome, r.Message = Failed, "it "+o.Exit.String()
	case o.Green:
	case o.Known:
		r.addProblems(o)
	case g.reference.Known:
		// The gate did not get as far as its tests.
		r.Outcome, r.Message = NotLoaded, cmp.Or(testresult.BuildError(o.Output), lastMessage(o.Output))
	default:
		r.Outcome, r.Message = Failed, lastMessage(o.Output)
		if line := testresult.BuildError(o.Output); line != "" {
			r.Outcome, r.Message = NotLoaded, line
		} else if g.OnlyLints() {
			r.Outcome = Inconclusive
		}
	}
	return r
}

// addProblems accounts for the failures that belong to no single test.
func (r *Result) addProblems(o verify.Observation) {
	for _, problem := range o.Problems {
		outcome := OutcomeOf(problem.Cause)
		// A test that does not count may have ended its process.
		if outcome == Failed && len(o.Failed) > len(r.Failures) {
			continue
		}
		if outcome >= r.Outcome {
			r.Outcome, r.Message = outcome, problem.Message
		}
	}
	if r.Outcome == Passed && len(o.Failed) == 0 {
		r.Outcome, r.Message = Inconclusive, lastMessage(o.Output)
	}
}

// OutcomeOf returns what a failure says about a variant.
func OutcomeOf(cause testresult.Cause) Outcome {
	switch cause {
	case testresult.Assertion, testresult.Incomplete:
		return Failed
	case testresult.NotLoaded:
		return NotLoaded
	default:
		return Inconclusive
	}
}

// lastMessage returns the last line that a gate printed, or else how it ended, which is the last line of its output.
func lastMessage(output string) string {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
	if len(lines) == 0 {
		return ""
	}
	return strings.TrimSpace(lines[max(0, len(lines)-2)])
}
