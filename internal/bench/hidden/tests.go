package hidden

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/bench"
	"pawl/internal/mutation"
	"pawl/internal/probe"
	"pawl/internal/run"
	"pawl/internal/testresult"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// maxOutput limits how much of a gate's output a rejection quotes.
const maxOutput = 1000

// Tests are the tests of one solution, in a workspace that no agent can reach.
type Tests struct {
	Setup run.Setup
	// Gates are the gates that pass on the solution, or in which only single tests fail.
	Gates []run.Gate
	// Passing has the sorted names of the tests that pass on the solution, and Failing those of the tests that fail.
	Passing, Failing []string

	lab      *Lab
	lease    *workspace.Lease
	solution run.Commit
	verifier verify.Verifier
	prober   *probe.Prober
	// probes are the gates that run the tests, and those before them.
	probes []*probe.Gate
}

// Close lets others use the workspace.
func (t *Tests) Close() { t.lease.Release() }

func (t *Tests) runSolution(ctx context.Context) error {
	if err := t.verifier.Prepare(ctx, t.solution); err != nil {
		return err
	}
	var results tally
	var failure string
	for _, gate := range t.verifier.Gates {
		o, err := t.verifier.Observe(ctx, gate, 0)
		if err != nil {
			return err
		}
		if !o.Green && !o.Tolerable {
			failure = "the gate " + gate.Name + " fails:\n" + text.TruncateMiddle(o.Output, maxOutput)
			continue
		}
		p := probe.NewGate(gate, o)
		t.Gates, t.probes = append(t.Gates, gate), append(t.probes, p)
		results.add(p, o.Green, o.Passed, o.Failed)
	}
	// A build that passes must not stand in for tests that cannot run.
	hasTests := func(p *probe.Gate) bool { return len(p.Tests()) > 0 || failure == "" || toolchain.RunsTests(p.Run) }
	if t.Passing, t.Failing = results.sorted(); t.Passing == nil || !slices.ContainsFunc(t.probes, hasTests) {
		return bench.Reject(bench.TestsFail, "%s", cmp.Or(failure, "no gate runs a test"))
	}
	// A linter is run only because a later gate may need what it builds.
	for t.probes[len(t.probes)-1].OnlyLints() {
		t.probes = t.probes[:len(t.probes)-1]
	}
	t.verifier.Gates = t.Gates
	t.prober = probe.New(t.verifier, t.solution)
	return nil
}

// Result is what the tests say about one change.
type Result struct {
	// Passing has the sorted names of the tests that pass.
	Passing []string
	// Outcome is the strongest of the gates' outcomes.
	Outcome probe.Outcome
}

// Lacks returns those of some tests that do not pass.
func (r Result) Lacks(tests []string) []string { return Subtract(tests, r.Passing) }

// Run runs the solution's tests on the source of a commit. Whatever that commit has done to the tests is left out.
func (t *Tests) Run(ctx context.Context, commit run.Commit) (Result, error) {
	variant, err := t.verifier.WithTestsOf(ctx, commit, t.solution)
	if err != nil {
		return Result{}, err
	}
	return t.runEach(func(gate *probe.Gate) (probe.Result, error) { return t.prober.Run(ctx, variant, gate) })
}

// Repeat runs the tests on the solution again, without cached results.
func (t *Tests) Repeat(ctx context.Context) (Result, error) {
	return t.runEach(func(gate *probe.Gate) (probe.Result, error) {
		result, finished, err := t.prober.Recheck(ctx, gate, gate.Timeout)
		if !finished {
			result.Outcome = probe.Failed
		}
		return result, err
	})
}

func (t *Tests) runEach(runGate func(*probe.Gate) (probe.Result, error)) (r Result, err error) {
	t.prober.Clean()
	var results tally
	for _, gate := range t.probes {
		result, err := runGate(gate)
		if err != nil {
			return r, rejectSetupError(err)
		}
		results.add(gate, result.Outcome == probe.Passed, result.Passed, result.Failures)
		if !gate.OnlyLints() {
			r.Outcome = max(r.Outcome, result.Outcome)
		}
	}
	r.Passing, _ = results.sorted()
	return r, nil
}

// BreaksBaseTests reports whether the solution fails with the tests as the base has them.
func (t *Tests) BreaksBaseTests(ctx context.Context) (bool, error) {
	edited, err := t.verifier.EditedTests(ctx, t.solution)
	if err != nil || len(edited) == 0 {
		return false, err
	}
	variant, err := t.verifier.WithTestsOf(ctx, t.solution, t.verifier.Base)
	if err != nil {
		return false, err
	}
	t.prober.Clean()
	if err := t.verifier.Prepare(ctx, variant); err != nil {
		return false, rejectSetupError(err)
	}
	for _, gate := range t.probes {
		o, err := t.verifier.Observe(ctx, gate.Gate, 0)
		isNew := func(test testresult.Test) bool { return !slices.Contains(t.Failing, test.Name) }
		if err != nil || !o.Green && (!o.Tolerable || slices.ContainsFunc(o.Failed, isNew)) {
			return true, err
		}
	}
	return false, nil
}

// Faults returns the faults that the solution has room for, in a fixed random order, and the seeder for them.
func (t *Tests) Faults(ctx context.Context) ([]mutation.Mutant, *mutation.Seeder, error) {
	t.prober.Clean()
	if err := t.verifier.Prepare(ctx, t.solution); err != nil {
		return nil, nil, err
	}
	seeder, err := mutation.NewSeeder(ctx, t.verifier, t.solution)
	if err != nil {
		return nil, nil, err
	}
	return seeder.Sample(nil, 1).Mutants, seeder, nil
}

// tally collects the tests of several gates.
type tally struct{ passed, failed []string }

// add adds the result of one gate. A gate whose tests are not known one by one counts as one test.
func (t *tally) add(gate *probe.Gate, isGreen bool, passed []string, failed []testresult.Test) {
	if len(gate.Tests()) == 0 && isGreen && !gate.OnlyLints() {
		passed = []string{gate.Name}
	}
	t.passed = append(t.passed, passed...)
	for _, test := range failed {
		t.failed = append(t.failed, test.Name)
	}
}

// sorted returns the tests that have passed in every gate that ran them, and those that have failed.
func (t *tally) sorted() (passing, failing []string) {
	slices.Sort(t.passed)
	slices.Sort(t.failed)
	failing = slices.Compact(t.failed)
	return Subtract(slices.Compact(t.passed), failing), failing
}

// Subtract returns the names that a sorted list does not have.
func Subtract(names, sorted []string) (rest []string) {
	for _, name := range names {
		if _, found := slices.BinarySearch(sorted, name); !found {
			rest = append(rest, name)
		}
	}
	return rest
}

// Intersect returns the names that a sorted list has too.
func Intersect(names, sorted []string) []string {
	return Subtract(names, slices.Sorted(slices.Values(Subtract(names, sorted))))
}
