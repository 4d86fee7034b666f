package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"pawl/internal/git"
	"pawl/internal/run"
)

// fixPrefix starts the name of a branch that holds an unverified checkpoint, which must not look like a delivered one.
const fixPrefix = "pawl-fix/"

// FixBranch makes a branch of a run's checkpoint, for a person to commit a fix on, and returns its name.
func (a *App) FixBranch(ctx context.Context, id run.ID) (run.Run, string, error) {
	record, err := a.unpruned(ctx, id)
	if err != nil {
		return record.Run, "", err
	}
	if _, err := (Continuation{Move: Fix}).intervention(record); err != nil {
		return record.Run, "", err
	}
	spec := record.Spec()
	d, err := a.declarationsOf(ctx, &spec)
	if err == nil {
		err = a.restore(ctx, record)
	}
	if err == nil {
		err = a.checkBase(ctx, d, record.ID, spec)
	}
	if err != nil {
		return record.Run, "", err
	}
	// The name changes with the checkpoint, so that an older branch is never taken for this one.
	checkpoint := cmp.Or(record.PendingChanges, record.Checkpoint, spec.Base.Commit)
	branch := fmt.Sprintf("%s%s-%.4s", fixPrefix, record.ID, checkpoint)
	if _, exists := d.repo.Resolve(ctx, "refs/heads/"+branch); exists {
		return record.Run, branch, nil
	}
	return record.Run, branch, d.repo.Deliver(ctx, a.store(spec.Repo), spec.Base, checkpoint, branch)
}

// personsCommit takes the commit that an intervention starts from into the store: a fix, or
// the tip of the branch that a follow-up adds to. A follow-up moves the spec's base there.
func (a *App) personsCommit(ctx context.Context, repo *git.Repo, spec *run.Spec, r Record, person run.Intervened) (commit run.Commit, err error) {
	store := a.store(spec.Repo)
	switch {
	case person.Action == run.Fix:
		// HEAD is that of the working tree in which the command was given.
		if here, err := a.openRepo(ctx, a.dir); err == nil && here.Key == repo.Key {
			repo = here
		}
		var ok bool
		if commit, ok = repo.Resolve(ctx, person.Text); !ok {
			return "", fmt.Errorf("%q is not a commit in %s", person.Text, repo.Root)
		}
		if err = store.Import(ctx, repo, commit); err == nil && !store.Descends(ctx, commit, r.agentsWork(spec.Base.Commit)) {
			err = fmt.Errorf("%s (%s) is not built on the agent's last checkpoint: `pawl fix %s` makes a branch that is", person.Text, commit.Short(), r.ID)
		}
		return commit, err
	case person.Action == run.FollowUp && r.Branch != "":
		// The person may have added commits, or have merged the branch and deleted it.
		tip, _ := repo.Resolve(ctx, "refs/heads/"+r.Branch)
		commit = cmp.Or(tip, r.Commit)
		if err := store.Import(ctx, repo, commit); err != nil {
			return "", err
		} else if r.URL != "" && !store.Descends(ctx, commit, r.Commit) {
			commit = r.Commit // A push does not move the person's copy of the branch.
		}
		if spec.Base.Head == spec.Base.Commit {
			spec.Base.Head = commit // Otherwise the branch still holds uncommitted changes, and the user is told so again.
		}
		spec.Base.Trusted = cmp.Or(spec.Base.Trusted, spec.Base.Commit)
		spec.Base.Commit, spec.Base.Name = commit, r.Branch
		return commit, repo.CheckMovable(ctx, r.Branch)
	default:
		return "", nil
	}
}

// agentsWork is the last checkpoint that the agent made since a base, or else the base.
func (r Record) agentsWork(base run.Commit) run.Commit {
	for _, event := range slices.Backward(r.Events) {
		switch f := event.Data.(type) {
		case run.StepFinished:
			if f.Tree != "" {
				return f.Checkpoint
			}
		case run.TaskClosed:
			if f.Head != "" {
				return f.Head
			}
		case run.Applied:
			return f.Checkpoint
		case run.Intervened:
			if f.Commit == base {
				return base
			}
		}
	}
	return base
}
