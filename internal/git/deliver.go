package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// BranchPrefix starts the name of every branch that Pawl delivers.
const BranchPrefix = "pawl/"

// unpackLimit is the number of objects from which a delivery or a fetch is stored as a pack in the user's repository.
// Git packs loose objects at its next garbage collection. A pack for each delivery would slow every command until then.
const unpackLimit = 5000

// CheckDeliverable returns an error if git cannot create branches that start with [BranchPrefix].
func (r *Repo) CheckDeliverable(ctx context.Context) error {
	name := strings.TrimSuffix(BranchPrefix, "/")
	if _, exists := r.Resolve(ctx, "refs/heads/"+name); exists {
		return fmt.Errorf("a branch named %[1]s keeps git from making %[2]s… branches: "+
			"rename it with `git branch -m %[1]s NEW`", name, BranchPrefix)
	}
	return nil
}

// CheckMovable returns an error if a branch is checked out, because moving the branch would change the user's HEAD.
func (r *Repo) CheckMovable(ctx context.Context, branch string) error {
	worktrees, err := r.git.run(ctx, "worktree", "list", "--porcelain")
	if slices.Contains(strings.Split(worktrees, "\n"), "branch refs/heads/"+branch) {
		return fmt.Errorf("%s is checked out, and Pawl does not move a branch that is in use: "+
			"switch to another branch first", branch)
	}
	return err
}

// Deliver points a branch at a commit of the store. The branch must be new, or be at the base.
// Delivering the same commit again changes nothing.
func (r *Repo) Deliver(ctx context.Context, store *Store, base run.Base, commit run.Commit, branch string) error {
	ref := "refs/heads/" + branch
	tip, exists := r.Resolve(ctx, ref)
	switch {
	case exists && tip == commit:
		return nil
	case exists && tip != base.Commit:
		return fmt.Errorf("the branch %s has moved since the run began, so it is left alone: "+
			"rename it, and resume the run", branch)
	case exists:
		if err := r.CheckMovable(ctx, branch); err != nil {
			return err
		}
	case strings.HasPrefix(branch, BranchPrefix):
		if err := r.CheckDeliverable(ctx); err != nil {
			return err
		}
	}
	if err := r.copyFromStore(ctx, store, base, commit); err != nil {
		return err
	}
	// Because it is given the old value, git refuses if the branch has been created or moved in the meantime.
	_, err := r.git.run(ctx, "update-ref", "-m", "pawl: deliver", ref, string(commit), string(tip))
	crash.Point("branch moved")
	return err
}

// copyFromStore copies a commit from the store, with its objects in Git LFS. It omits the history of the base if the
// repository still has the base.
func (r *Repo) copyFromStore(ctx context.Context, store *Store, base run.Base, commit run.Commit) error {
	if err := r.copyLFSObjects(ctx, store, cmp.Or(base.Head, base.Commit), commit); err != nil {
		return err
	}
	var exclude []run.Commit
	if _, ok := r.Resolve(ctx, string(base.Head)); ok {
		exclude = append(exclude, base.Head)
	}
	return transfer{from: store.git, to: r.git, unpackLimit: unpackLimit}.copy(ctx, commit, exclude...)
}
