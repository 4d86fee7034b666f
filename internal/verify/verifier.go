// Package verify decides whether a change is done. It runs the gates itself, on a clean checkout of exactly the commit
// that would be delivered. If the change edits the tests, the gates must also pass with the base's tests.
package verify

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/workspace"
)

// Verifier runs the gates of one run.
type Verifier struct {
	Store *git.Store
	// Workspace is where the gates run. No agent may have access to it.
	Workspace *workspace.Workspace
	// Base is the commit with which changes are compared.
	Base  run.Commit
	Gates []run.Gate
	// Tests are patterns for tests, test scripts and test settings, in addition to those that the toolchains know.
	Tests []string
	// EditTests allows the change to edit tests, and so skips the second run with the base's tests.
	EditTests bool
	// KeepNewTests keeps the tests that the change adds in that second run, for gates that depend on them.
	KeepNewTests bool
	// Funcs holds the gates that have no command, by name.
	Funcs map[string]Func
}

// Func is a gate that is written in Go. It gets the files of the commit, and its error is the gate's output.
type Func func(ctx context.Context, files fs.FS) error

// Passed reports whether there is at least one result, and every result is a pass.
func Passed(results []run.GateResult) bool {
	return len(results) > 0 && !slices.ContainsFunc(results, func(r run.GateResult) bool { return !r.Passed })
}

// OnBase runs the gates on the base, and finds out whether each is green, red or flaky there.
// A gate that cannot start is a setup error.
func (v Verifier) OnBase(ctx context.Context) ([]run.GateResult, error) {
	if err := v.prepare(ctx, v.Base); err != nil {
		return nil, err
	}
	var results []run.GateResult
	for _, gate := range v.Gates {
		result, exit, err := v.runner().run(ctx, gate, true)
		if err != nil {
			return nil, err
		}
		switch {
		case result.Passed:
			result.Base = run.Green
		case result.Flaky:
			result.Base = run.Flaky
			result.Passed = true
		default:
			result.Base = run.Red
			if err := v.runner().checkStarted(ctx, gate, exit, result.Output); err != nil {
				return nil, err
			}
		}
		results = append(results, result)
	}
	return results, nil
}

// OnChange runs the gates on a commit. If they pass and the commit changes tests, test scripts or test settings, it
// runs them again with the base's version of those files. base is what [Verifier.OnBase] returned.
func (v Verifier) OnChange(ctx context.Context, commit run.Commit, base []run.GateResult) (run.Verified, error) {
	baseTests, err := v.baseTests(ctx, commit)
	if err != nil {
		return run.Verified{}, err
	}
	verified := run.Verified{ChangedTests: baseTests.Paths()}
	if verified.Tree, err = v.Store.TreeID(ctx, commit); err != nil {
		return verified, err
	}
	if verified.Gates, err = v.runAll(ctx, commit, base); err != nil {
		return verified, err
	}
	if !Passed(verified.Gates) || len(baseTests) == 0 || v.EditTests {
		return verified, nil
	}

	withBaseTests, err := v.Store.CommitFiles(ctx, commit, baseTests, "The change with the base's tests")
	if err != nil {
		return verified, err
	}
	second, err := v.runAll(ctx, withBaseTests, base)
	if err != nil || Passed(second) {
		return verified, err
	}
	for i := range second {
		second[i].BaseTests = true
	}
	verified.Gates = second
	return verified, nil
}

// OnCommit runs each gate once on a commit. A gate that cannot start simply fails.
func (v Verifier) OnCommit(ctx context.Context, commit run.Commit) ([]run.GateResult, error) {
	return v.runAll(ctx, commit, make([]run.GateResult, len(v.Gates)))
}

// RunGate runs any gate once, on the workspace as it is.
func (v Verifier) RunGate(ctx context.Context, gate run.Gate) (run.GateResult, error) {
	result, _, err := v.runner().run(ctx, gate, false)
	return result, err
}

// runAll runs every gate on a commit. base holds the result of each on the base.
func (v Verifier) runAll(ctx context.Context, commit run.Commit, base []run.GateResult) ([]run.GateResult, error) {
	results := make([]run.GateResult, len(v.Gates))
	err := v.prepare(ctx, commit)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		// Setup worked on the base, so the change is to blame, and it fails every gate.
		for i, gate := range v.Gates {
			results[i] = run.GateResult{Name: gate.Name, Run: gate.Run, Output: failed.Error(), Base: base[i].Base}
		}
		return results, nil
	}
	if err != nil {
		return nil, err
	}
	for i, gate := range v.Gates {
		before := base[i].Base
		result, _, err := v.runner().run(ctx, gate, before == run.Green || before == run.Flaky)
		if err != nil {
			return nil, err
		}
		result.Base = before
		// A pass on the second try counts only for a gate that was flaky before. Otherwise the change made it flaky.
		if result.Flaky && before == run.Flaky {
			result.Passed = true
		}
		results[i] = result
	}
	return results, nil
}

// prepare checks out a commit, with its dependencies and sidecars.
func (v Verifier) prepare(ctx context.Context, commit run.Commit) error {
	if err := v.Workspace.Prepare(ctx, commit); err != nil {
		return err
	}
	return v.Workspace.StartSidecars(ctx)
}

func (v Verifier) runner() gateRunner { return gateRunner{workspace: v.Workspace, funcs: v.Funcs} }
