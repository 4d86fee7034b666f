// Package verify decides whether a change is done. It runs the gates itself, on a clean checkout of exactly the commit
// that would be delivered. If the change edits the tests, the gates must also pass with the base's tests.
//
// Where a gate's results can be read test by test, they are compared with its results on the base. Elsewhere, the
// gate's exit code decides.
package verify

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// Verifier runs the gates of one run.
type Verifier struct {
	Store *git.Store
	// Workspace is where the gates run. No agent may have access to it.
	Workspace *workspace.Workspace
	// Base is the commit with whose files changes are compared.
	Base  run.Commit
	Gates []run.Gate
	// Baselines holds the results with which those of a change are compared. If it is zero, there are none.
	Baselines Baselines
	// Tests are patterns for tests, test scripts and test settings, in addition to those that the toolchains know.
	Tests []string
	// EditTests allows the change to edit tests, and so skips the second run with the base's tests.
	EditTests bool
	// KeepNewTests keeps the tests that the change adds in that second run, for gates that depend on them.
	KeepNewTests bool
	// Approved holds the edits to the tests that the user has accepted, oldest first.
	Approved []run.ApprovedTests
	// AllowUnwritten lets a gate name a test that the base does not have, and that the change is to add.
	AllowUnwritten bool
	// AllowRed lets the tests that fail on the base go on failing, in the gates that have a baseline.
	AllowRed bool
	// KeepsGoing makes [Verifier.Observe] run a gate to its end, whichever of its tests fail.
	KeepsGoing bool
	// Funcs holds the gates that have no command, by name.
	Funcs map[string]Func
}

// New returns the verifier for a run's gates and base, in the workspaces that the run has leased.
func New(ctx context.Context, config workspace.Config, lease *workspace.Lease, spec run.Spec) (Verifier, error) {
	tree, err := config.Store.TreeID(ctx, spec.Base.Commit)
	return Verifier{
		Store:     config.Store,
		Workspace: lease.Check,
		Base:      spec.Base.Commit,
		Gates:     spec.Gates,
		Baselines: Baselines{
			Commit: spec.Base.Commit,
			Gates:  spec.Gates,
			Dir:    filepath.Join(config.Dir, "results"),
			Digest: text.Digest(tree, fmt.Sprint(spec.Sidecars), lease.Check.EnvironmentDigest()),
		},
		Tests:     spec.Tests,
		EditTests: spec.EditTests,
		// Nobody has asked a loop to write a test that its gate lacks, and its change may be merged unseen.
		AllowUnwritten: spec.Kind == run.KindGoal || spec.Kind == run.KindInterview,
		// The work of the pattern ci is to fix exactly the tests that fail on the base.
		AllowRed: spec.AllowRed && spec.Pattern != run.PatternCI,
	}, err
}

// Func is a gate that is written in Go. It gets the files of the commit, and its error is the gate's output.
type Func func(ctx context.Context, files fs.FS) error

// Passed reports whether there is at least one result, and every result is a pass.
func Passed(results []run.GateResult) bool {
	return len(results) > 0 && !slices.ContainsFunc(results, func(r run.GateResult) bool { return !r.Passed })
}

// WithoutTestCache returns a gate that really runs its tests, and does not report the results of an earlier run.
func WithoutTestCache(gate run.Gate) run.Gate {
	if gate.Run == "" {
		return gate // The gate is written in Go.
	}
	var lines []string
	for _, t := range toolchain.All() {
		if t.Tests.DisableCache != "" {
			lines = append(lines, t.Tests.DisableCache)
		}
	}
	gate.Run = strings.Join(append(lines, gate.Run), "\n")
	return gate
}

func (v Verifier) allowsRed(gate run.Gate) bool {
	return v.AllowRed && !gate.MustPass && v.Baselines.has(gate)
}

// Prepare checks out a commit, with its dependencies and sidecars.
func (v Verifier) Prepare(ctx context.Context, commit run.Commit) error {
	if err := v.Workspace.Prepare(ctx, commit); err != nil {
		return err
	}
	return v.Workspace.StartSidecars(ctx)
}

func (v Verifier) runner() gateRunner { return gateRunner{workspace: v.Workspace, funcs: v.Funcs} }

func newResult(gate run.Gate) run.GateResult {
	return run.GateResult{Name: gate.Name, Run: gate.Run, Dir: gate.Dir}
}
