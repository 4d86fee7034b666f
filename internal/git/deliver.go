package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// BranchPrefix starts the name of every branch that Pawl delivers.
const BranchPrefix = "pawl/"

// maxUnpacked is the number of objects from which a delivery or a fetch is kept as a pack.
const maxUnpacked = 5000

// CheckDeliverable returns an error if no branch of Pawl's can be made.
func (r *Repo) CheckDeliverable(ctx context.Context) error {
	name := strings.TrimSuffix(BranchPrefix, "/")
	if _, taken := r.Resolve(ctx, "refs/heads/"+name); taken {
		return fmt.Errorf("a branch named %[1]s keeps git from making %[2]s… branches: rename it with `git branch -m %[1]s NEW`", name, BranchPrefix)
	}
	return nil
}

// CheckMovable returns an error if a branch is checked out, as moving it would change the user's HEAD.
func (r *Repo) CheckMovable(ctx context.Context, branch string) error {
	worktrees, err := r.git.run(ctx, "worktree", "list", "--porcelain")
	if slices.Contains(strings.Split(worktrees, "\n"), "branch refs/heads/"+branch) {
		return fmt.Errorf("%s is checked out, and Pawl moves no branch under you: switch to another one first", branch)
	}
	return err
}

// Deliver points a branch at a commit of the store. The branch must be new, or
// be at the base. Delivering the same commit again changes nothing.
func (r *Repo) Deliver(ctx context.Context, store *Store, base run.Base, commit run.Commit, branch string) error {
	ref := "refs/heads/" + branch
	tip, exists := r.Resolve(ctx, ref)
	switch {
	case exists && tip == commit:
		return nil
	case exists && tip != base.Commit:
		return fmt.Errorf("the branch %s has moved since the run began, so it is left alone: rename it, and resume the run", branch)
	case exists:
		if err := r.CheckMovable(ctx, branch); err != nil {
			return err
		}
	case strings.HasPrefix(branch, BranchPrefix):
		if err := r.CheckDeliverable(ctx); err != nil {
			return err
		}
	}
	if err := r.take(ctx, store, base, commit); err != nil {
		return err
	}
	// Given the old value, git refuses if the branch has been made or moved meanwhile.
	_, err := r.git.run(ctx, "update-ref", "-m", "pawl: deliver", ref, string(commit), string(tip))
	crash.Point("branch moved")
	return err
}

// take copies a commit from the store.
func (r *Repo) take(ctx context.Context, store *Store, base run.Base, commit run.Commit) error {
	revisions := []string{string(commit)}
	if _, ok := r.Resolve(ctx, string(base.Head)); ok {
		revisions = append(revisions, "^"+string(base.Head))
	}
	// Git packs single objects when it next tidies up. A pack for each delivery would slow every command until then.
	into := r.git
	into.unpackLimit = maxUnpacked
	return copyObjects(ctx, store.git, into, revisions...)
}
