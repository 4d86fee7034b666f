// Package pulls takes care of a loop's pull requests after they are opened. It limits how many are open, closes
// those that are obsolete, merges at L3, and reverts a merge that breaks CI. Package tend makes their follow-ups.
package pulls

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/run"
	"pawl/internal/text"
)

// CheckLast returns the error that skips a work item because of what happened to its last pull request.
func CheckLast(ctx context.Context, tracker *deliver.Tracker, item run.WorkItem, force bool) error {
	last, err := tracker.Last(ctx, item.ID)
	if err != nil {
		return deliver.WrapForgeError(err)
	}
	return checkLast(last, item, force)
}

func checkLast(last deliver.Pull, item run.WorkItem, force bool) error {
	switch {
	case last.Remote.Open && last.ChangedByUser():
		return run.SkipParked.Errorf("someone else has changed the branch of %s, so Pawl leaves it alone", last.URL)
	case force, last.Digest != item.Digest:
		return nil
	case last.Remote.Open:
		return run.SkipUnchanged.Errorf("%s is open for this work", last.URL)
	case last.Status.IsRejected():
		return run.SkipParked.Errorf("%s was for the same work, and was %s", last.URL, last.Status)
	case last.Status.IsMerged() && item.Closes != 0:
		return run.SkipUnchanged.Errorf("%s was for the same work, and is merged", last.URL)
	default:
		return nil
	}
}

// CheckLimit returns the error that skips a work item if the loop already has maxOpen unreviewed pull requests.
// Those that the child runs are going to open before it count too.
func CheckLimit(
	ctx context.Context, p *deliver.Publisher, item run.WorkItem, maxOpen int, children ...run.ChildWork,
) error {
	open, err := p.Tracker.Open(ctx)
	isOpen := func(workID string) bool {
		return slices.ContainsFunc(open, func(pull deliver.Pull) bool { return pull.WorkID == workID })
	}
	unreviewed := 0
	for _, child := range children {
		if child.OpensPull() && !isOpen(child.WorkID) {
			unreviewed++
		}
	}
	if err != nil || unreviewed+len(open) < maxOpen || isOpen(item.ID) {
		return deliver.WrapForgeError(err)
	}
	for _, pull := range open {
		comments, err := p.Discussion.ReviewsAndComments(ctx, pull.Number)
		if err != nil {
			return deliver.WrapForgeError(err)
		}
		if !slices.ContainsFunc(comments, func(c deliver.TrustedComment) bool { return !c.IsOwn() }) {
			unreviewed++
		}
	}
	if unreviewed < maxOpen {
		return nil
	}
	return run.SkipParked.Errorf("the loop has %s open without a review, and `max_open` is %d. "+
		"Review or close one, or raise `max_open`", text.Count(unreviewed, "pull request"), maxOpen)
}

// Withdraw closes the loop's pull requests whose branches nobody else has changed, and returns their URLs.
func Withdraw(ctx context.Context, tracker *deliver.Tracker, why string) (urls []string, err error) {
	open, err := tracker.Open(ctx)
	if err != nil {
		return nil, err
	}
	for _, pull := range open {
		if pull.ChangedByUser() {
			continue
		}
		if err := tracker.Close(ctx, pull, run.ProposalWithdrawn, why); err != nil {
			return urls, err
		}
		urls = append(urls, pull.URL)
	}
	return urls, nil
}

// Reject closes the pull request of a work item on the user's behalf, so that it counts as closed by a maintainer.
func Reject(ctx context.Context, tracker *deliver.Tracker, workID, why string) error {
	last, err := tracker.Last(ctx, workID)
	if err != nil || !last.Remote.Open {
		return err
	}
	return tracker.Close(ctx, last, run.ProposalClosed, why)
}

// FetchHead copies the head of an open pull request into the store.
func FetchHead(ctx context.Context, p *deliver.Publisher, pull deliver.Pull) (run.Base, error) {
	start, err := p.Repo.Fetch(ctx, pull.Branch)
	if err != nil {
		return run.Base{}, err
	}
	if !pull.Owns(start.Commit) {
		return run.Base{}, fmt.Errorf("the branch %s is not at the commit that its pull request reports", pull.Branch)
	}
	return start.Base, p.Store.Import(ctx, p.Repo, start.Commit)
}
