package deliver

import (
	"context"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/run"
)

// Retarget moves each of Pawl's open pull requests whose target is the branch of another, merged one to the branch
// that the other was merged into. It returns the pull requests that it has moved.
func (t *Tracker) Retarget(ctx context.Context) (moved []Pull, err error) {
	open, err := t.allOpen(ctx)
	if err != nil {
		return nil, WrapForgeError(err)
	}
	for i, pull := range open {
		target, err := t.currentTarget(ctx, pull.Remote.Target, false)
		if err != nil {
			return moved, WrapForgeError(err)
		}
		if target == pull.Remote.Target {
			continue
		}
		if err := t.forge.Retarget(ctx, pull.Number, target); err != nil {
			return moved, WrapForgeError(err)
		}
		pull.Target, pull.Remote.Target = target, target
		open[i], moved = pull, append(moved, pull) // This also updates the tracker's own list.
		if err := t.records.Save(ctx, pull.Proposal); err != nil {
			return moved, err
		}
	}
	return moved, nil
}

// currentTarget returns the branch that has taken a target's place. That is the target itself, unless it is the branch
// of one of Pawl's pull requests that has been merged. If inFork is true, those branches are in a fork, where they
// cannot be targets even while they are open.
func (t *Tracker) currentTarget(ctx context.Context, target string, inFork bool) (string, error) {
	if !strings.HasPrefix(target, git.BranchPrefix) {
		return target, nil
	}
	known, err := t.records.Proposals(ctx)
	if err != nil {
		return "", err
	}
	for range known { // The bound ends a cycle of pull requests that were merged into each other.
		i := slices.IndexFunc(known, func(p run.Proposal) bool { return p.Branch == target && p.Number != 0 })
		if i < 0 {
			break
		}
		lower := known[i]
		if lower.Status == run.ProposalOpen {
			if lower, err = t.refreshFromForge(ctx, lower, known); err != nil {
				return "", err
			}
		}
		if !lower.Status.IsMerged() && !inFork || lower.Target == "" {
			break
		}
		target = lower.Target
	}
	return target, nil
}
