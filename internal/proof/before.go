package proof

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"pawl/internal/probe"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// This file runs the change's tests against the base's source.

// gateRun is the plan for one gate.
type gateRun struct {
	gate *probe.Gate
	// part, if set, runs only the new and changed tests.
	part *probe.Gate
	// needsWhole is true if other tests than those of part may fail too.
	needsWhole bool
	// onBase is empty if the gate has not run there.
	onBase run.GateStatus
	// tests are the new and changed tests, in sorted order.
	tests []string
}

func (s *session) runWithoutSource(ctx context.Context) error {
	runs, err := s.planRuns(ctx)
	if err != nil || runs == nil {
		return err
	}
	if err := s.commitVariant(ctx); err != nil {
		return err
	}
	for _, r := range runs {
		s.report("running " + r.gate.Name + " without the change to the source")
		outcome, err := s.runGate(ctx, r)
		if err != nil {
			return err
		}
		// This gate may be the build, without which the later ones would fail whatever they test.
		if outcome == probe.NotLoaded && len(r.gate.Tests()) == 0 && !r.gate.OnlyLints() {
			break
		}
	}
	return nil
}

// commitVariant takes the source out of the change. All else stays, because even a document may be what a test needs.
func (s *session) commitVariant(ctx context.Context) (err error) {
	store, base := s.Verifier.Store, s.Verifier.Base
	s.variant, err = store.CommitFiles(ctx, s.seeder.Commit(), s.change.withoutSource, "The change without its source")
	if err != nil {
		return err
	}
	rest, err := store.Compare(base, s.variant).Files(ctx)
	if len(rest) == 0 {
		s.variant = base
	}
	return err
}

// planRuns returns the gates that could fail without the change to the source, and those that they may depend on.
func (s *session) planRuns(ctx context.Context) (runs []gateRun, err error) {
	needed := 0
	for _, gate := range slices.Clone(s.gates) {
		base := s.Verifier.BaseResult(gate.Gate)
		if base.Status == run.Flaky && len(gate.Tests()) == 0 {
			s.markFlaky(gate)
			continue
		}
		inDir := func(file string) bool { return gate.Dir == "" || strings.HasPrefix(file, gate.Dir+"/") }
		hasChangedTests := slices.ContainsFunc(s.change.testPaths, inDir) && !gate.OnlyLints()
		mayFail := hasChangedTests || base.Status != run.Green
		if !mayFail && gate.Dir != "" {
			continue
		}
		r := gateRun{gate: gate, onBase: base.Status}
		if hasChangedTests {
			if err := s.findChangedTests(ctx, &r, base.Ran); err != nil {
				return nil, err
			}
		}
		if runs = append(runs, r); mayFail {
			needed = len(runs)
		}
	}
	if needed == 0 {
		return nil, nil
	}
	return runs[:needed], nil
}

// findChangedTests fills in a gate's new and changed tests, and the part of the gate that runs those.
func (s *session) findChangedTests(ctx context.Context, r *gateRun, ranOnBase []string) (err error) {
	edited, inEachFile := s.change.editedTests(r.gate.Tests())
	for _, test := range r.gate.Tests() {
		if contains(edited, test) || ranOnBase != nil && !contains(ranOnBase, test) {
			r.tests = append(r.tests, test)
		}
	}
	if s.isQuick(r.gate) {
		return nil
	}
	var selection toolchain.Selection
	for _, file := range s.change.tests {
		selection.Files = append(selection.Files, file.now.Path)
	}
	if inEachFile {
		selection.Names = r.tests
	}
	r.needsWhole = !inEachFile || r.onBase != run.Green
	if r.part, err = s.seeder.Narrow(ctx, r.gate, selection); r.part != nil {
		s.changedParts = append(s.changedParts, r.part)
	}
	return err
}

// finding is what one gate has shown without the change to the source.
type finding struct {
	gateRun
	// ran is the gate, or the part of it, that gave the result.
	ran    *probe.Gate
	result probe.Result
	// failing is the outcome that counts as a failure.
	failing probe.Outcome
	// runs counts the runs that have failed, and took is the time of the last one.
	runs int
	took time.Duration
	// failedOnFault is true if the same test or gate has also noticed a fault.
	failedOnFault bool
}

func (f *finding) hasFailed() bool { return f.result.Outcome == f.failing }

// runGate runs one gate on the variant without the source, and adds its finding.
func (s *session) runGate(ctx context.Context, r gateRun) (_ probe.Outcome, err error) {
	f := &finding{gateRun: r, ran: cmp.Or(r.part, r.gate), failing: probe.Failed, runs: 1}
	f.result, f.took, err = s.timedRun(ctx, f.ran)
	if err == nil && r.part != nil && r.needsWhole && f.result.Outcome < probe.NotLoaded {
		f.ran = r.gate
		f.result, f.took, err = s.timedRun(ctx, f.ran)
	}
	if err != nil {
		return 0, err
	}
	if s.variant == s.Verifier.Base && r.onBase == run.Red {
		f.runs++ // The gate has failed there before.
	}
	if r.onBase == run.Red && s.change.testPaths == nil && f.result.Outcome == probe.Inconclusive {
		f.failing = probe.Inconclusive // The very purpose of a change may be to satisfy a linter.
	}
	s.findings = append(s.findings, f)
	// A fault must be tried too, so a slow gate is repeated only after that.
	if deadline, _ := ctx.Deadline(); time.Until(deadline) > 3*f.took {
		err = s.repeat(ctx, f)
	}
	return f.result.Outcome, err
}

func (s *session) timedRun(ctx context.Context, gate *probe.Gate) (probe.Result, time.Duration, error) {
	began := time.Now()
	result, err := s.seeder.Run(ctx, s.variant, gate)
	return s.change.withCauses(result), time.Since(began), err
}

// addFindings replaces the tests in the evidence with those of the findings.
func (s *session) addFindings() {
	e := &s.evidence
	e.failures, e.passed, e.isByTest, e.isRepeated = nil, nil, false, false
	for _, f := range s.findings {
		s.addFinding(f)
		e.isRepeated = e.isRepeated || f.hasFailed() && (f.runs >= minFailures || f.failedOnFault)
	}
}

func (s *session) addFinding(f *finding) {
	e, r, result := &s.evidence, f.gateRun, f.result
	count := len(e.failures)
	reported := map[string]bool{}
	for _, test := range result.Failures {
		reported[test.Name] = true
		missingName := probe.OutcomeOf(test.Cause) != probe.Failed
		e.isByTest = e.isByTest || !missingName
		e.failures = append(e.failures, run.ProofFailure{Name: test.Name, Message: test.Message, MissingName: missingName})
	}
	if f.hasFailed() && len(result.Failures) == 0 {
		e.failures = append(e.failures, run.ProofFailure{Name: r.gate.Name, Message: result.Message})
	}
	for _, test := range r.tests {
		switch {
		case reported[test], slices.Contains(e.flaky, test):
		case contains(result.Passed, test):
			e.passed = append(e.passed, test)
		case result.Outcome == probe.NotLoaded, s.change.hasTestsInNewSource:
			e.failures = append(e.failures, run.ProofFailure{Name: test, Message: result.Message, MissingName: true})
		}
	}
	isOpaque := len(r.gate.Tests()) == 0 && !r.gate.OnlyLints() && !slices.Contains(e.flaky, r.gate.Name)
	switch {
	case result.Outcome == probe.NotLoaded && len(e.failures) == count:
		e.failures = append(e.failures, run.ProofFailure{Name: r.gate.Name, Message: result.Message, MissingName: true})
	case result.Outcome == probe.Passed && isOpaque && s.change.testPaths != nil:
		e.passed = append(e.passed, r.gate.Name)
	}
}

// contains reports whether a sorted list has a name.
func contains(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}
