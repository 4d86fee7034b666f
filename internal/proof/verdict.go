package proof

import (
	"cmp"
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/text"
)

// This file holds the rules that turn evidence into a verdict. They do no I/O.

const (
	// enoughFaults is the number of faults on which a share must be based, unless there are no more. Up to that number,
	// a fault that was not tried counts as one that was not noticed.
	enoughFaults = 8
	// maxExplained limits the failures that are explained.
	maxExplained = 5
	// maxMessage limits the characters of each explanation.
	maxMessage = 300
)

// evidence is what a proof has found.
type evidence struct {
	// ranWithoutSource is true if the lists of tests are complete.
	ranWithoutSource bool
	failures         []run.ProofFailure
	// isByTest is true if a single test has failed an assertion, and not only a gate as a whole.
	isByTest bool
	// isRepeated is true if one of the failures has been seen twice.
	isRepeated    bool
	passed, flaky []string
	faults        run.ProofFaults
	// outOfTime is the limit, if the proof has reached it.
	outOfTime string
	notes     []string
}

// hasAssertion reports whether code has run without the change, and has failed.
func (e evidence) hasAssertion() bool {
	return slices.ContainsFunc(e.failures, func(f run.ProofFailure) bool { return !f.MissingName })
}

// noticesMost reports whether the gates notice three in four of the faults.
func (e evidence) noticesMost() bool {
	f := e.faults
	return f.Noticed > 0 && 4*f.Noticed >= 3*max(f.Seeded, min(f.Seeded+f.NotTried, enoughFaults))
}

func (e evidence) verdict() run.ProofVerdict {
	switch f := e.faults; {
	case e.hasAssertion() && !e.isRepeated:
		return run.Unproven
	case e.hasAssertion() && (f.Noticed > 0 || f.Seeded+f.NotTried == 0):
		return run.Proven
	case !e.noticesMost():
		return run.Unproven
	case len(e.failures) > 0:
		return run.Proven
	default:
		return run.Covered
	}
}

// detail gives the reason for a verdict.
func (e evidence) detail(verdict run.ProofVerdict) string {
	var before string
	// The second half of the sentence is a contrast if only one of the halves speaks for the change.
	contrast := verdict == run.Covered || verdict == run.Unproven && len(e.failures) > 0
	switch {
	case e.hasAssertion() && !e.isRepeated:
		return "the time ran out before a failure without the change could be confirmed"
	case e.isByTest:
		before = "a test fails without the change and passes with it"
	case e.hasAssertion():
		before = "a gate fails without the change and passes with it"
	case len(e.failures) > 0:
		before, contrast = "without the change the tests only lack a name", verdict == run.Proven
	case !e.ranWithoutSource:
		return "the time ran out before the tests had run without the change"
	case len(e.flaky) > 0:
		before = "a test fails only some of the time"
	default:
		before = "no test fails without the change"
	}
	if contrast {
		return before + ", but " + e.describeFaults(verdict)
	}
	return before + ", and " + e.describeFaults(verdict)
}

func (e evidence) describeFaults(verdict run.ProofVerdict) string {
	f := e.faults
	switch {
	case f.Seeded == 0 && f.NotTried > 0:
		return "no fault could be tried in the changed lines"
	case f.Seeded == 0 && f.Discarded > 0:
		return "every fault in the changed lines only breaks the build or removes a name"
	case f.Seeded == 0:
		return "the changed lines have no place for a fault"
	case f.Seeded == 1 && f.Noticed == 1 && verdict != run.Unproven:
		return "the gates notice the one fault seeded in the changed lines"
	case f.Seeded == 1 && f.Noticed == 0:
		return "the gates miss the one fault seeded in the changed lines"
	}
	noticed := fmt.Sprint(f.Noticed)
	if verdict == run.Unproven && f.Noticed > 0 {
		noticed = "only " + noticed
	}
	sentence := "the gates notice " + noticed + " of " + text.Count(f.Seeded, "fault") + " seeded in the changed lines"
	if verdict == run.Unproven && f.NotTried > 0 {
		sentence += fmt.Sprintf(", with %d more not tried", f.NotTried)
	}
	return sentence
}

func (e evidence) proof() run.Proof {
	p := newProof(e.verdict(), "")
	p.Detail, p.Notes = e.detail(p.Verdict), e.notes
	for _, failure := range e.failures {
		p.FailedBefore = append(p.FailedBefore, failure.Name)
	}
	p.FailedBefore, p.PassedBefore, p.FlakyBefore = listed(p.FailedBefore), listed(e.passed), listed(e.flaky)
	p.Failures = explain(e.failures)

	p.Faults = e.faults
	p.Faults.Survivors = append([]run.Survivor{}, e.faults.Survivors...)
	slices.SortStableFunc(p.Faults.Survivors, func(a, b run.Survivor) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line)
	})

	notTried := text.Count(e.faults.NotTried, "fault") + " not tried"
	switch {
	case e.outOfTime != "" && e.faults.NotTried == 0:
		p.Notes = append(p.Notes, "The proof reached its limit of "+e.outOfTime+". proof_time raises it.")
	case e.outOfTime != "":
		p.Notes = append(p.Notes, "The proof reached its limit of "+e.outOfTime+", with "+notTried+". proof_time raises it.")
	case e.faults.Seeded == maxFaults && e.faults.NotTried > 0:
		p.Notes = append(p.Notes, fmt.Sprintf("The proof stops at %d faults, which leaves %s.", maxFaults, notTried))
	case e.faults.NotTried > 0:
		p.Notes = append(p.Notes, "Every gate is flaky, which leaves "+notTried+".")
	}
	return p
}

// explain returns the failures that tell the most: assertions before missing names, and those with a message first.
func explain(failures []run.ProofFailure) []run.ProofFailure {
	rank := func(f run.ProofFailure) (n int) {
		if f.MissingName {
			n += 2
		}
		if f.Message == "" {
			n++
		}
		return n
	}
	failures = slices.Clone(failures)
	slices.SortStableFunc(failures, func(a, b run.ProofFailure) int { return rank(a) - rank(b) })
	failures = failures[:min(len(failures), maxExplained)]
	for i := range failures {
		failures[i].Message = text.FirstLine(failures[i].Message, maxMessage)
	}
	return failures
}

// listed returns names as a proof lists them.
func listed(names []string) []string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return append([]string{}, names[:min(len(names), run.MaxListedTests)]...)
}

func newProof(verdict run.ProofVerdict, detail string) run.Proof {
	return run.Proof{
		Verdict:      verdict,
		Detail:       detail,
		FailedBefore: []string{},
		PassedBefore: []string{},
		Faults:       run.ProofFaults{Survivors: []run.Survivor{}},
	}
}

// NotNeeded returns the proof of a change that touches no source.
func NotNeeded() run.Proof { return newProof(run.NotNeeded, "the change touches no source") }

// GatesFail returns the proof of a change that does not pass its gates.
func GatesFail() run.Proof { return newProof(run.Unproven, "the gates fail with the change") }
