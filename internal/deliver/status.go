package deliver

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/run"
)

// trackFor is how long after it was merged or closed a proposal may still turn out to be merged or reverted.
const trackFor = 90 * 24 * time.Hour

// Refresh updates the status of the repository's proposals, and returns those whose status has changed.
// It reads the histories of some commits to learn about local branches and reverts, and asks the forge, if there
// is one, about pull requests.
func (t *Tracker) Refresh(ctx context.Context, tips ...run.Commit) (changed []run.Proposal, err error) {
	known, err := t.records.Proposals(ctx)
	tracked := slices.DeleteFunc(slices.Clone(known), func(p run.Proposal) bool {
		return p.Status != run.ProposalOpen && time.Since(p.Decided) > trackFor
	})
	if err != nil || len(tracked) == 0 {
		return nil, err
	}
	var log []git.LogEntry
	tips = slices.Compact(slices.Sorted(slices.Values(tips)))
	since := tracked[len(tracked)-1].Created.Add(-run.ClockSlack)
	for _, tip := range tips {
		commits, err := t.repo.LogSince(ctx, tip, since)
		if err != nil {
			return nil, err
		}
		log = append(log, commits...)
	}
	for _, before := range tracked {
		p := before
		if (p.Status == run.ProposalOpen || p.Status == run.ProposalClosed) && t.isLocalBranch(ctx, p) {
			if p.Status, p.Merge, err = t.localStatus(ctx, p, tips, log); err != nil {
				return changed, err
			}
		} else if p.Number != 0 && p.Status == run.ProposalOpen && t.forge != nil {
			if p, err = t.refreshFromForge(ctx, p, known); err != nil {
				return changed, WrapForgeError(err)
			}
		}
		if p.Status.IsMerged() && slices.ContainsFunc(log, reverts(p)) {
			p.Status = run.ProposalReverted
		}
		if p.Status == before.Status {
			continue
		}
		p.Decided = time.Now().UTC()
		if err := t.records.Save(ctx, p); err != nil {
			return changed, err
		}
		changed = append(changed, p)
	}
	return changed, nil
}

// isLocalBranch reports whether a proposal is a branch of this clone, which may have been moved since.
func (t *Tracker) isLocalBranch(ctx context.Context, p run.Proposal) bool {
	if p.Clone == "" || p.Clone == t.repo.Main {
		return p.Clone != ""
	}
	_, here := t.repo.Resolve(ctx, string(p.Commit))
	return here && !t.repo.OtherRepoHasAny(ctx, p.Clone, p.Commit)
}

func (t *Tracker) refreshFromForge(ctx context.Context, p run.Proposal, known []run.Proposal) (run.Proposal, error) {
	open, err := t.allOpen(ctx)
	if err != nil || slices.ContainsFunc(open, func(o Pull) bool { return o.Number == p.Number }) {
		return p, err
	}
	remote, err := t.forge.Pull(ctx, p.Number)
	if forge.IsNotFound(err) {
		p.Status = run.ProposalClosed
		return p, nil
	} else if err != nil {
		return p, err
	}
	return t.recognize(ctx, remote, known)
}

// localStatus returns the status of a local branch and, if it was merged, the commit that it was merged as.
func (t *Tracker) localStatus(
	ctx context.Context, p run.Proposal, tips []run.Commit, log []git.LogEntry,
) (run.ProposalStatus, run.Commit, error) {
	merged := func(commit run.Commit) bool {
		return slices.ContainsFunc(log, func(c git.LogEntry) bool { return c.Commit == commit })
	}
	withTrailer := slices.IndexFunc(log, func(c git.LogEntry) bool {
		return strings.Contains(c.Message, Trailer+string(p.Run))
	})
	if p.Status == run.ProposalClosed && withTrailer < 0 {
		return p.Status, "", nil
	}
	head, _ := t.repo.Resolve(ctx, "refs/heads/"+p.Branch)
	if merged(p.Commit) {
		if head != p.Commit && merged(head) {
			return run.ProposalEdited, p.Commit, nil
		}
		return run.ProposalMerged, p.Commit, ctx.Err() // Without head, edits go unnoticed.
	}
	for _, tip := range tips {
		if same := t.repo.EquivalentCommit(ctx, tip, p.Commit); same != "" {
			return run.ProposalMerged, same, nil
		}
	}
	// The lookups above also find nothing if git fails or is stopped, and a wrong status would be final.
	switch exists, err := t.repo.HasLocalBranch(ctx, p.Branch); {
	case err != nil:
		return "", "", err
	case withTrailer >= 0:
		return run.ProposalEdited, log[withTrailer].Commit, nil
	case exists, git.IsOwnClone(t.repo.Main): // No person deletes a branch there, but the clone may have been replaced.
		return run.ProposalOpen, "", nil
	default:
		return run.ProposalClosed, "", nil
	}
}

// reverts returns a function that reports whether a commit reverts a proposal.
// It recognizes the messages that git and the forges write.
func reverts(p run.Proposal) func(git.LogEntry) bool {
	pattern := regexp.MustCompile("(?im)" + strings.Join([]string{
		fmt.Sprintf(`\breverts? (commit )?(%.12s|%.12s)`, p.Commit, cmp.Or(p.Merge, p.Commit)),
		fmt.Sprintf(`^\W*(this )?reverts? (merge request |pull request )?[\w./-]*[#!]%d\b`, p.Number),
		fmt.Sprintf(`^revert .*\(#%d\)"`, p.Number),
		fmt.Sprintf(`/revert-%d-`, p.Number),
	}, "|"))
	return func(c git.LogEntry) bool { return c.Commit != p.Merge && pattern.MatchString(c.Message) }
}
