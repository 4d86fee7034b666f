package verify

import (
	"context"
	"errors"
	"slices"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/testresult"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// maxTries limits the runs of a gate in which only tests fail that were flaky on the base.
const maxTries = 3

// OnChange runs the gates on a commit. If they pass and the commit changes tests, test scripts or test settings, it
// runs them again with the base's version of those files. base is what [Verifier.OnBase] returned.
//
// A test that ran on the base and does not run on the commit counts as edited. The gates pass only if the second run
// shows that the test would still pass, and if no test setting can have turned it off.
//
// Edits that the user has approved count as the base's tests.
func (v Verifier) OnChange(ctx context.Context, commit run.Commit, base []run.GateResult) (run.Verified, error) {
	original, err := v.baseTests(ctx, commit)
	if err != nil {
		return run.Verified{}, err
	}
	verified := run.Verified{ChangedTests: original.Paths()}
	if verified.Tree, err = v.Store.TreeID(ctx, commit); err != nil {
		return verified, err
	}
	c, err := v.newComparison(ctx, base)
	if err != nil {
		return verified, err
	}
	if verified.Gates, err = c.runAll(ctx, commit); err != nil || !Passed(verified.Gates) {
		return verified, err
	}
	c.own = verified.Gates
	if err := c.markNewTests(ctx, commit, original); err != nil || v.EditTests {
		return verified, err
	}
	c.mayRunNoTest = true // All the tests may be new.
	second, err := c.runWithTests(ctx, commit, original)
	if err != nil {
		return verified, err
	}
	verified.Gates = settle(c.own, second, original, nil)
	if !Passed(verified.Gates) && v.Approved != nil {
		verified.Gates, err = c.applyApprovals(ctx, commit, original, second)
	}
	return verified, err
}

// runWithTests runs the gates on a commit in which some tests are replaced. It returns nil if there are none.
func (c *comparison) runWithTests(ctx context.Context, commit run.Commit, tests git.Tree) ([]run.GateResult, error) {
	if len(tests) == 0 {
		return nil, nil
	}
	replaced, err := c.verifier.Store.CommitFiles(ctx, commit, tests, "The change with the base's tests")
	if err != nil {
		return nil, err
	}
	results, err := c.runAll(ctx, replaced)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		if !result.Passed && c.own[i].NewTest && (result.Tests == nil || len(result.Tests.Broken) == 0) {
			if results[i], err = c.runWithNewTests(ctx, i, commit, tests, result); err != nil {
				return nil, err
			}
		}
		results[i].NewTest = c.own[i].NewTest
	}
	return results, nil
}

// settle returns the results of a change that passes the gates with its own tests. second holds the results with the
// replaced tests, if there are any. The user has accepted that the approved tests are missing.
func settle(own, second []run.GateResult, replaced git.Tree, approved []string) []run.GateResult {
	own, second = cloneResults(own), cloneResults(second)
	for i := range second {
		if own[i].Tests != nil && second[i].Tests != nil {
			own[i].Tests.Missing = append([]string{}, union(own[i].Tests.Missing, second[i].Tests.Missing)...)
		}
	}
	switch {
	case second != nil && !Passed(second):
		for i := range second {
			second[i].BaseTests = true
			if own[i].Tests != nil && second[i].Tests != nil {
				second[i].Tests.Missing = own[i].Tests.Missing
			}
		}
		return second
	case second == nil, run.MissingTests(second) != nil, slices.ContainsFunc(replaced.Paths(), isTestSetting):
		rejectMissing(own, approved)
	}
	return own
}

func cloneResults(results []run.GateResult) []run.GateResult {
	results = slices.Clone(results)
	for i, result := range results {
		if result.Tests != nil {
			results[i].Tests = new(*result.Tests)
		}
	}
	return results
}

// rejectMissing fails the gates that have missing tests, in the way that asks the user about edited tests.
func rejectMissing(results []run.GateResult, approved []string) {
	lost := false
	for i := range results {
		result := &results[i]
		if result.Tests == nil {
			continue
		}
		// A list that was cut off may hide tests that the user has not seen.
		missing := subtract(result.Tests.Missing, approved)
		if len(missing) == 0 && len(result.Tests.Missing) == run.MaxListedTests {
			missing = result.Tests.Missing
		}
		if len(missing) > 0 {
			lost, result.Passed, result.LostTests = true, false, true
			result.Output = text.Count(len(missing), "test") +
				" ran on the base and did not run on the change:\n" + listTests(missing)
		}
	}
	for i := range results {
		results[i].BaseTests = lost
	}
}

// OnCommit runs each gate once on a commit. A gate that cannot start simply fails.
func (v Verifier) OnCommit(ctx context.Context, commit run.Commit) ([]run.GateResult, error) {
	c, err := v.newComparison(ctx, make([]run.GateResult, len(v.Gates)))
	if err != nil {
		return nil, err
	}
	return c.runAll(ctx, commit)
}

// comparison runs the gates on changes, and compares each result with the gate's result on the base.
type comparison struct {
	verifier Verifier
	// before and baselines have an element for each gate.
	before    []run.GateResult
	baselines []baseline
	// own holds the results of the change with its own tests, once it has passed with those.
	own []run.GateResult
	// passing lists, for each gate, the tests that have passed in that run.
	passing [][]string
	// unwritten says, for each gate, which tests the gate names and only the change has.
	unwritten []newTests
	// mayRunNoTest is true if a gate is green even if its runner finds no test.
	mayRunNoTest bool
}

func (v Verifier) newComparison(ctx context.Context, before []run.GateResult) (*comparison, error) {
	c := &comparison{verifier: v, before: before}
	for i, gate := range v.Gates {
		b, err := v.baselineFor(ctx, gate, before[i])
		if err != nil {
			return nil, err
		}
		c.baselines = append(c.baselines, b)
	}
	return c, nil
}

// runAll runs every gate on a commit.
func (c *comparison) runAll(ctx context.Context, commit run.Commit) ([]run.GateResult, error) {
	v := c.verifier
	results := make([]run.GateResult, len(v.Gates))
	err := v.Prepare(ctx, commit)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		// Setup worked on the base, so the change is to blame, and it fails every gate.
		for i, gate := range v.Gates {
			results[i] = newResult(gate)
			results[i].Output, results[i].Base = failed.Error(), c.before[i].Base
		}
		return results, nil
	}
	if err != nil {
		return nil, err
	}
	// All gates run before any is judged, because judging may need the workspace for the base.
	executions := make([][]execution, len(v.Gates))
	for i := range v.Gates {
		if executions[i], err = c.runWithRetries(ctx, i); err != nil {
			return nil, err
		}
	}
	for i, gate := range v.Gates {
		results[i] = c.expect(i).result(executions[i], c.before[i].Base)
		if results[i].Passed && run.MissingTests(results[i:i+1]) != nil && !c.baselines[i].NamesConfirmed {
			if c.baselines[i], err = v.confirmNames(ctx, gate, c.baselines[i]); err != nil {
				return nil, err
			}
			results[i] = c.expect(i).result(executions[i], c.before[i].Base)
		}
	}
	if Passed(results) {
		err = c.remember(commit, executions)
	}
	return results, err
}

// remember keeps the last execution of each gate for [Verifier.Reference].
func (c *comparison) remember(commit run.Commit, executions [][]execution) error {
	for i, tries := range executions {
		observation := c.expect(i).observe(tries[len(tries)-1])
		if c.own == nil {
			c.passing = append(c.passing, observation.Passed)
		}
		observation.Flaky = union(c.baselines[i].Flaky, newBaseline(tries...).Flaky)
		if err := c.verifier.Baselines.saveObservation(commit, c.verifier.Gates[i], observation); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) expect(gate int) expectation {
	return expectation{baseline: c.baselines[gate], mayRunNoTest: c.mayRunNoTest}
}

// runWithRetries runs a gate until it is green, or until another try could not change what the result says.
func (c *comparison) runWithRetries(ctx context.Context, gate int) (executions []execution, err error) {
	x := c.expect(gate)
	for len(executions) == 0 || x.shouldRetry(executions, c.before[gate].Base) {
		e, err := c.verifier.runner().run(ctx, c.verifier.Gates[gate], x.Tolerated)
		if err != nil {
			return nil, err
		}
		executions = append(executions, e)
	}
	return executions, nil
}

// shouldRetry reports whether a gate runs again. One that passed on the base gets a second try, which tells a change
// that breaks it from a change that makes it flaky.
func (x expectation) shouldRetry(executions []execution, before run.GateStatus) bool {
	last := executions[len(executions)-1]
	v := x.judge(last)
	switch {
	case v.isGreen(), last.exit.Killed != "":
		return false
	case x.onlyFlakyTestsBroke(v):
		return len(executions) < maxTries
	default:
		return len(executions) == 1 && (before == run.Green || before == run.Flaky || x.Tolerated)
	}
}

func (x expectation) onlyFlakyTestsBroke(v verdict) bool {
	return len(v.broken) > 0 && len(v.reasons) == 0 && len(subtract(v.broken, x.Flaky)) == 0
}

// excuses reports whether a failure does not count if a later try is green, because the base failed like that too.
func (x expectation) excuses(v verdict, before run.GateStatus) bool {
	if x.Known && len(v.broken) > 0 {
		return x.onlyFlakyTestsBroke(v)
	}
	return before == run.Flaky
}

// result returns the result of a gate's runs on a change.
func (x expectation) result(executions []execution, before run.GateStatus) run.GateResult {
	shown := executions[len(executions)-1]
	result := newResult(shown.gate)
	result.Base, result.Notice = before, x.Result.Notice
	result.Passed = x.judge(shown).isGreen()
	result.Flaky = result.Passed && len(executions) > 1

	var failed, passed []string
	for _, e := range executions {
		failed = union(failed, e.named(testresult.Failed))
		passed = union(passed, e.named(testresult.Passed))
	}
	for _, earlier := range executions[:len(executions)-1] {
		if !x.excuses(x.judge(earlier), before) {
			result.Passed, shown = false, earlier
			break
		}
	}
	if result.Passed {
		result.Log = shown.output
	} else {
		result.Output = x.judge(shown).explain(shown)
	}
	// A runner that fails may stop early, so the tests that it did not reach are not missing.
	var missing []string
	if result.Passed || shown.exit.OK() {
		missing = subtract(x.Ran, shown.ran())
	}
	result.Tests = summarize(shown, x.baseline, missing, intersect(failed, passed))
	return result
}
