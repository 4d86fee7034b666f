package tend

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// target copies the tip of a pull request's target into the store.
func (i *Inspector) target(ctx context.Context, pull deliver.Pull) (run.Base, error) {
	name := pull.Remote.Target
	if tip, known := i.targets[name]; known {
		return tip, nil
	}
	start, err := i.Publisher.Repo.Fetch(ctx, name)
	if err != nil {
		return run.Base{}, err
	}
	if start.Commit == "" {
		return run.Base{}, idleError(fmt.Sprintf("targets the branch %s, which does not exist", name))
	}
	if i.targets == nil {
		i.targets = map[string]run.Base{}
	}
	i.targets[name] = start.Base
	return start.Base, i.Publisher.Store.Import(ctx, i.Publisher.Repo, start.Commit)
}

// neededMerge returns how to merge the target into a pull request, if it conflicts or must be up to date.
// Conflicts are found with git, because a forge takes its time to notice them.
// askAgain means that the forge cannot tell yet.
func (i *Inspector) neededMerge(ctx context.Context, n Needs) (merge *run.BaseMerge, askAgain bool, err error) {
	if merge, err = i.tryMerge(ctx, n); merge == nil || merge.Conflicts != nil || merge.Lockfiles != nil {
		return merge, false, err
	}
	if required, known, err := i.Publisher.Forge.MustBeCurrent(ctx, n.Pull.Remote); !required {
		return nil, !known, err
	}
	return merge, false, nil
}

// tryMerge returns nil if the pull request already has the tip of its target.
func (i *Inspector) tryMerge(ctx context.Context, n Needs) (*run.BaseMerge, error) {
	store, head := i.Publisher.Store, n.Pull.Remote.Head
	conflicts, fork, err := conflictsWith(ctx, i.Publisher, head, n.target.Commit)
	if fork == "" || err != nil {
		return nil, err
	}
	last, _ := i.Runs.Run(ctx, n.Pull.Run) // If the run is unknown, the user is asked about its tests again.
	merge := &run.BaseMerge{Head: head, MissingTests: run.MissingTests(last.Gates)}
	for _, file := range conflicts {
		if toolchain.IsLockfile(file) {
			merge.Lockfiles = append(merge.Lockfiles, file)
		} else {
			merge.Conflicts = append(merge.Conflicts, file)
		}
	}
	changed, err := store.Compare(fork, head).Files(ctx)
	// If the pull request changes no manifest, nothing tells setup what to put back into a lockfile.
	isManifest := func(file string) bool { return toolchain.IsManifest(file) && !toolchain.IsLockfile(file) }
	merge.NeedsAgent = merge.Conflicts != nil || merge.Lockfiles != nil && !slices.ContainsFunc(changed, isManifest)
	return merge, err
}

// HasLockfileConflict reports whether a lockfile in a work item's open pull request conflicts with a commit.
func HasLockfileConflict(ctx context.Context, p *deliver.Publisher, workID string, target run.Commit) (bool, error) {
	open, err := p.Tracker.Open(ctx)
	i := slices.IndexFunc(open, func(pull deliver.Pull) bool { return pull.WorkID == workID && !pull.ChangedByUser() })
	if i < 0 {
		return false, deliver.WrapForgeError(err)
	}
	conflicts, _, err := conflictsWith(ctx, p, open[i].Remote.Head, target)
	return slices.ContainsFunc(conflicts, toolchain.IsLockfile), deliver.WrapForgeError(err)
}

// conflictsWith lists the files of head that conflict with the target. It also returns the commit at which head left
// the target, or "" if there is nothing to merge.
func conflictsWith(
	ctx context.Context, p *deliver.Publisher, head, target run.Commit,
) (conflicts []string, fork run.Commit, err error) {
	if !p.Store.Has(ctx, head) {
		if err := p.Store.FetchAndImport(ctx, p.Repo, head); err != nil {
			return nil, "", err
		}
	}
	// A shallow clone may lack the commit that the two share.
	if fork = p.Store.MergeBase(ctx, head, target); fork == target || fork == "" {
		return nil, "", nil
	}
	_, conflicts, err = p.Store.MergeWithMarkers(ctx, target, head)
	return conflicts, fork, err
}
