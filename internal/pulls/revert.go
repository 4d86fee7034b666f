package pulls

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/run"
)

const (
	// watchMergeFor is how long Pawl waits for CI's result on a merge.
	watchMergeFor = 14 * 24 * time.Hour
	// confirmAfter is how long CI must stay green on a merge. A quick check may pass before a slow one has started.
	confirmAfter = 24 * time.Hour
	// revertLoopSuffix is added to a loop's name to own its reverts, so that they do not count in its record.
	// The name is stored.
	revertLoopSuffix = " revert"
)

// AwaitsCI reports whether a proposal is waiting for CI, either to be merged or to have its merge confirmed.
func AwaitsCI(p run.Proposal) bool {
	recentlyMerged := p.Status == run.ProposalMerged && time.Since(p.Decided) <= watchMergeFor
	return p.AutoMerge && (p.Status == run.ProposalOpen || recentlyMerged)
}

// brokenMerges returns the loop's automatically mergeable pull requests whose merge has turned CI red on a branch.
func (m merger) brokenMerges(ctx context.Context, branch string) (broken []run.Proposal, err error) {
	known, err := m.Records.Proposals(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range known {
		if p.Loop != m.Records.Owner.Loop || p.Status != run.ProposalMerged || !AwaitsCI(p) {
			continue
		}
		checks, err := m.Forge.Checks(ctx, forge.Pull{Head: cmp.Or(p.Merge, p.Commit), Target: branch})
		switch state := checks.State(); {
		case err != nil:
			return nil, err
		case state == forge.Red:
			before, err := m.commitBeforeMerge(ctx, p)
			if err != nil {
				return nil, err
			}
			wasRed, err := m.isRed(ctx, branch, before)
			if err != nil {
				return nil, err
			}
			if !wasRed {
				broken = append(broken, p)
			}
		case state == forge.Green && time.Since(p.Decided) > confirmAfter:
			p.AutoMerge = false
			if err := m.Records.Save(ctx, p); err != nil {
				return nil, err
			}
		}
	}
	return broken, nil
}

// commitBeforeMerge returns the commit that a proposal was merged onto. After a rebase or a fast-forward, that is not
// the parent of the merge. It is found in the history, because a maintainer may have merged the proposal,
// and no forge reports it.
func (m merger) commitBeforeMerge(ctx context.Context, p run.Proposal) (run.Commit, error) {
	const maxCommits = 200
	merge := cmp.Or(p.Merge, p.Commit)
	if err := m.Store.FetchAndImport(ctx, m.Repo, merge); err != nil {
		return "", err
	}
	// A branch that was brought up to date and then fast-forwarded has the target as its second parent.
	switch parents, err := m.Store.Parents(ctx, merge); {
	case err != nil:
		return "", err
	case merge == p.Commit && len(parents) == 2:
		return parents[1], nil
	}
	ancestors, err := m.Store.Ancestors(ctx, merge, maxCommits)
	if err != nil {
		return "", err
	}
	for _, ancestor := range ancestors {
		if patch, err := m.Store.Compare(ancestor, merge).PatchID(ctx); err != nil || patch == p.PatchID {
			return ancestor, err
		}
	}
	// The merged change differs from the proposal if the base already had a part of it. Its commits still name their run.
	for _, ancestor := range ancestors {
		message, err := m.Store.Message(ctx, ancestor)
		if err != nil || !strings.Contains(message, deliver.Trailer+string(p.Run)) {
			return ancestor, err
		}
	}
	return "", fmt.Errorf("the clone is missing the history before %s, the merge of %s: run `git fetch --unshallow`",
		merge.Short(), p.URL)
}

// commitFunc makes a commit on top of parent that has the files of content.
type commitFunc func(ctx context.Context, parent, content run.Commit, message string, at time.Time) (run.Commit, error)

// revert opens a pull request that undoes a merge, and returns its URL. prefix starts its title and its subject.
func (m merger) revert(
	ctx context.Context, p run.Proposal, base run.Base, prefix string, makeCommit commitFunc,
) (string, error) {
	before, err := m.commitBeforeMerge(ctx, p)
	if err != nil {
		return "", err
	}
	base.Commit = cmp.Or(p.Merge, p.Commit)
	title := deliver.WithPrefix(prefix, fmt.Sprintf("Revert pull request %d of the loop %s", p.Number, p.Loop))
	message := fmt.Sprintf("%s\n\nThis reverts commit %s.", title, base.Commit)
	commit, err := makeCommit(ctx, base.Commit, before, message, p.Decided)
	if err != nil {
		return "", err
	}
	const body = "CI failed on %s, the merge of %s. This pull request undoes that merge. " +
		"The gates have not been run on it.\n\nThe loop now runs at L2 until it has earned L3 again."
	opened, err := m.ForLoop(m.Records.Owner.Loop+revertLoopSuffix).PullRequest(ctx, deliver.Change{
		WorkItem: run.WorkItem{ID: fmt.Sprint(p.Number)},
		Base:     base,
		Commit:   commit,
		Branch:   fmt.Sprintf("%srevert-%d", git.BranchPrefix, p.Number),
		Title:    title,
		Body:     fmt.Sprintf(body, base.Commit, p.URL),
		Force:    true,
	})
	if err != nil {
		return "", err
	}
	p.AutoMerge = false
	return opened.URL, m.Records.Save(ctx, p)
}
