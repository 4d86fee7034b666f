package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// workspaces returns the run's lease. The first stage that needs it tries the sandbox, and takes one.
func (e *execution) workspaces(ctx context.Context) (*workspace.Lease, error) {
	if e.lease != nil {
		return e.lease, nil
	}
	box, err := e.Sandbox(ctx)
	if err != nil {
		return nil, run.ErrorSandbox.Because("%w", err)
	}
	config := &e.Workspaces
	config.Sandbox, config.BeforeSetup = box, func(ctx context.Context, setup run.SetUp) error { return e.record(ctx, setup) }
	config.Refused = func(ctx context.Context, host string) error { return e.note(ctx, "the proxy refused "+host) }
	var missing []string
	if e.lease, missing, err = workspace.Acquire(ctx, *config, e.Repo, e.Spec); err != nil {
		return nil, err
	}
	e.release = append(e.release, e.dropLease)

	confined := run.Confined{Sandbox: string(box.Mode), Gaps: box.Gaps}
	if box.Passed != nil {
		confined.Because = box.Passed.Error()
	}
	err = errors.Join(e.record(ctx, confined), disk.CheckRoom(config.Dir, 0))
	if err == nil && len(missing) > 0 {
		err = e.note(ctx, "these submodules are empty until you run `git submodule update --init --recursive`: "+text.List(missing))
	}
	return e.lease, err
}

func (e *execution) dropLease() {
	if e.main.dismissWorker(); e.lease != nil {
		e.lease.Release()
	}
	e.lease, e.onBase = nil, run.Prepared{}
}

func (e *execution) verifier() verify.Verifier {
	return verify.Verifier{
		Store: e.Workspaces.Store, Workspace: e.lease.Check,
		Base: e.Spec.Base.Commit, Gates: e.Spec.Gates, Tests: e.Spec.Tests, EditTests: e.Spec.EditTests, Funcs: e.Gates,
	}
}

// prepare sees that all but the model works, and for a writing run, what the gates say of the base.
func (e *execution) prepare(ctx context.Context) (run.Prepared, error) {
	if _, err := e.workspaces(ctx); err != nil || !e.Spec.Level.Writes() {
		return run.Prepared{}, err
	}
	return e.gatesOnBase(ctx)
}

func (e *execution) gatesOnBase(ctx context.Context) (run.Prepared, error) {
	lease, err := e.workspaces(ctx)
	if err != nil || e.onBase.Gates != nil {
		return e.onBase, err
	}
	tree, err := e.Workspaces.Store.TreeID(ctx, e.Spec.Base.Commit)
	if err != nil {
		return run.Prepared{}, err
	}
	// Only green is remembered. Red may be the machine's fault, and must not outlast it.
	digest := text.Digest(tree, fmt.Sprint(e.Spec.Gates, e.Spec.Sidecars), lease.Check.Surroundings())
	prepared := run.Prepared{}
	if e.Gates != nil {
		digest += string(e.state.ID) // Nothing says that a function is the one that it was.
	}
	if prepared.Cached, err = e.Ledger.IsGreen(ctx, digest); prepared.Cached || err != nil {
		for _, gate := range e.Spec.Gates {
			prepared.Gates = append(prepared.Gates, run.GateResult{Name: gate.Name, Run: gate.Run, Passed: true, Base: run.Green})
		}
		return prepared, err
	}
	if prepared.Gates, err = e.verifier().OnBase(ctx); err != nil {
		return prepared, err
	}
	e.onBase = prepared
	if len(named(prepared.Gates, run.Green)) == len(prepared.Gates) {
		err = e.Ledger.MarkGreen(ctx, digest)
	}
	return prepared, err
}

// named returns the names of the gates that showed a color on the base.
func named(gates []run.GateResult, color run.Color) (names []string) {
	for _, gate := range gates {
		if gate.Base == color {
			names = append(names, gate.Name)
		}
	}
	return names
}

// admitBase decides whether a run goes on from a base whose gates are not all green.
func (e *execution) admitBase(ctx context.Context, prepared run.Prepared, fromRed bool) error {
	if e.main.memory.attempt > 0 || e.main.memory.plan.Tasks != nil || fromRed {
		return nil // That was decided before the run was resumed, or by its pattern.
	}
	var notes []string
	if flaky := named(prepared.Gates, run.Flaky); len(flaky) > 0 {
		notes = append(notes, "flaky on the base, having failed once and then passed: "+text.List(flaky))
	}
	red := named(prepared.Gates, run.Red)
	if len(red) == 0 {
		return e.note(ctx, notes...)
	}
	if e.Spec.Kind == run.KindGoal {
		notes = append(notes, "already red on the base, so the goal must turn it green: "+text.List(red)+
			". To judge the goal by other commands, use --gate, which replaces the repository's gates")
	}
	if err := e.note(ctx, append(notes, e.redHints(ctx)...)...); err != nil || e.Spec.Kind == run.KindGoal {
		return err
	}
	return run.SkipBaseRed.Because("already red on %s, so no change could be verified: %s", e.Spec.Base.Name, text.List(red))
}

// redHints name the ways in which a workspace differs from the user's checkout, where a gate that is red here may be green.
func (e *execution) redHints(ctx context.Context) (hints []string) {
	const dotenv = ".env"
	_, carried := e.Workspaces.Grant.Carry[dotenv]
	if _, err := os.Stat(filepath.Join(e.Repo.Root, dotenv)); err == nil && !carried && e.Repo.Ignores(ctx, dotenv) {
		hints = append(hints, fmt.Sprintf("the gates do not see your ignored %[1]s. If they need it, add this to your own configuration: repos: {%[2]q: {carry: [%[1]s]}}", dotenv, e.Repo.Root))
	}
	if attributes, _ := e.Workspaces.Store.ReadText(ctx, e.Spec.Base.Commit, ".gitattributes"); strings.Contains(attributes, "filter=lfs") {
		hints = append(hints, "the gates see files that are kept in Git LFS as pointers, not as their content")
	}
	if !e.Spec.Network && e.lease != nil {
		hints = append(hints, e.Workspaces.Sandbox.NoLoopback)
	}
	return hints
}
