package task

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"pawl/internal/git"
	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// conflictMarker matches the lines that git puts around a conflict.
var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7}) `)

// scanned returns the result of the run's scan.
func (e *Env) scanned() run.Scanned {
	scanned, _ := journal.Result[run.Scanned](e.Journal.State().Main(), 0)
	return scanned
}

// mergeBase brings a pull request up to date. The agent is called only if the merge conflicts, if there is feedback to
// deal with too, or if the merge breaks a gate that passes on the base.
func mergeBase(ctx context.Context, t *task, merge run.BaseMerge) error {
	_, err := applyStage(ctx, t, iterationAll, func(ctx context.Context, a *applier) error { return a.merge(ctx, merge) })
	if err != nil {
		return err
	}
	if merge.NeedsAgent {
		return t.do(ctx)
	}
	// The change is the one that was accepted before, so no judge is paid to look at it again.
	evals := t.profile.Evals
	t.profile.Evals = nil
	verified, err := t.iterate(ctx, run.Assignment{Iteration: iterationAll})
	t.profile.Evals = evals
	if err != nil || verify.Passed(verified.Gates) {
		return err
	}
	failed := verified.FailedGates()
	if !slices.ContainsFunc(failed, func(gate run.GateResult) bool { return gate.Base != run.Red }) {
		return run.FailGate.Errorf("these gates fail both on %s and on the merge: %s",
			t.env.Spec.Base.Name, gateNames(failed))
	}
	if merge.NoRepair {
		return run.FailGate.Errorf("no follow-up is left to repair these gates on the merge: %s", gateNames(failed))
	}
	return t.iterateFrom(ctx, repair(iterationRepair, verified))
}

// merge merges the pull request into the base. A lockfile that conflicts is taken from the base and updated by setup.
// If a manifest conflicts too, that happens when the agent has resolved the manifest.
func (a *applier) merge(ctx context.Context, merge run.BaseMerge) (err error) {
	env := a.task.env
	store, base := env.Checkouts.Store(), env.Spec.Base.Commit
	if a.result.Checkpoint, _, err = store.MergeWithMarkers(ctx, base, merge.Head); err != nil || merge.Lockfiles == nil {
		return err
	}
	onBase, err := store.Tree(ctx, base)
	if err != nil {
		return err
	}
	lockfiles := git.Tree{}
	for _, file := range merge.Lockfiles {
		lockfiles[file] = onBase[file]
	}
	a.result.Checkpoint, err = store.CommitFiles(ctx, a.result.Checkpoint, lockfiles, "Take the lockfiles of the base")
	if err != nil || slices.ContainsFunc(merge.Conflicts, toolchain.IsManifest) {
		return err
	}
	lease, err := env.Checkouts.Lease(ctx)
	if err != nil {
		return err
	}
	if err := lease.Work.Clear(ctx, a.result.Checkpoint); err != nil {
		return err
	}
	_, err = lease.Work.Refresh(ctx, merge.Lockfiles)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		// Verification will fail in the same way, and the agent gets its repair.
		return env.Journal.Note(ctx, "the lockfiles could not be updated: "+text.FirstLine(failed.Error(), 300))
	} else if err != nil {
		return err
	}
	saved, err := lease.Work.Checkpoint(ctx, "Update the lockfiles")
	a.result.Checkpoint = saved.Commit
	return err
}

// testsOfPull returns the edits to tests that a pull request already had before its base was merged in. They were
// checked, or approved, when they were made.
func testsOfPull(ctx context.Context, t *task, verifier verify.Verifier) ([]run.ApprovedTests, error) {
	merge := t.env.scanned().Merge
	merged, ok := journal.Result[run.Applied](t.state(), iterationAll)
	if merge == nil || !ok {
		return nil, nil
	}
	tests, err := verifier.ChangedTests(ctx, merged.Checkpoint)
	tests = slices.DeleteFunc(tests, func(file string) bool { return slices.Contains(merge.Conflicts, file) })
	return []run.ApprovedTests{{Commit: merged.Checkpoint, Tests: tests, Missing: merge.MissingTests}}, err
}

// unresolvedConflicts returns a failed gate if a file still has the markers of a conflict. The real gates would not
// notice them in a document.
func unresolvedConflicts(ctx context.Context, t *task) ([]run.GateResult, error) {
	state := t.state()
	conflicts := state.Rebased.Conflicts
	if conflicts != nil && state.RebasedIn == state.Iteration {
		// No agent has seen them yet, and a conflict over a removed or a binary file has no markers.
		output := "Other tasks have finished meanwhile, and their changes are now in the files. " +
			"They conflict with yours in these files, so combine the two: " + text.List(conflicts)
		return []run.GateResult{{Name: "conflicts", Output: output}}, nil
	}
	if merge := t.env.scanned().Merge; merge != nil && t.kind == mainTask {
		conflicts = merge.Conflicts
	}
	if conflicts == nil {
		return nil, nil
	}
	files, err := t.env.Checkouts.Files(ctx, t.head())
	unresolved := slices.DeleteFunc(slices.Clone(conflicts), func(file string) bool {
		content, _ := files.Read(file) // A file that was removed has no markers.
		return !conflictMarker.MatchString(content)
	})
	if err != nil || len(unresolved) == 0 {
		return nil, err
	}
	output := "These files still have the markers of a conflict: " + text.List(unresolved)
	return []run.GateResult{{Name: "conflicts", Output: output}}, nil
}
