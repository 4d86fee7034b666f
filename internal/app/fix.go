package app

import (
	"cmp"
	"context"
	"fmt"

	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/project"
	"pawl/internal/run"
)

// fixBranchPrefix starts the name of a branch with an unverified checkpoint, which must not look like a delivery.
const fixBranchPrefix = "pawl-fix/"

// MakeFixBranch creates a branch at a run's checkpoint, for the user to commit a fix on.
// It returns the run and the name of the branch.
func MakeFixBranch(ctx context.Context, s *home.Session, id run.ID) (run.Run, string, error) {
	record, err := readUnpruned(ctx, s.Home, id)
	if err != nil {
		return record.Run, "", err
	}
	if _, err := intervention.Decide(record, intervention.Fix, "", 0); err != nil {
		return record.Run, "", err
	}
	if record.Tier == run.TierTrial {
		return record.Run, "", fmt.Errorf("run %s is a trial of a benchmark, which delivers nothing", record.ID)
	}
	spec := record.Spec()
	p, err := project.LoadForRun(ctx, s, spec)
	if err != nil {
		return record.Run, "", err
	}
	spec.Root = p.Repo.Root
	if err := project.RestoreCommits(ctx, s, record); err != nil {
		return record.Run, "", err
	}
	if err := p.CheckBase(ctx, record.ID, spec); err != nil {
		return record.Run, "", err
	}
	// The name changes with the checkpoint, so that an older branch is never mistaken for this one.
	checkpoint := cmp.Or(record.PendingChanges, record.Checkpoint, spec.Base.Commit)
	branch := fmt.Sprintf("%s%s-%.4s", fixBranchPrefix, record.ID, checkpoint)
	if _, exists := p.Repo.Resolve(ctx, "refs/heads/"+branch); exists {
		return record.Run, branch, nil
	}
	return record.Run, branch, p.Repo.Deliver(ctx, p.Store(), spec.Base, checkpoint, branch)
}
