package pulls

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/run"
)

// merger merges and reverts pull requests on the forge.
type merger struct{ *deliver.Publisher }

func declined(why string) error { return deliver.DeclinedError{Why: why} }

// checkReady returns a [deliver.DeclinedError] if anything on the forge stands against merging a pull request.
func (m merger) checkReady(ctx context.Context, pull deliver.Pull, base run.Base) error {
	if why, err := m.whyTokenMayNotMerge(ctx); err != nil || why != "" {
		return cmp.Or(err, declined(why))
	}
	remote, err := m.Forge.Pull(ctx, pull.Number)
	switch {
	case err != nil:
		return err
	case remote.Head != pull.Commit:
		return declined("someone else has changed its branch")
	case !remote.Open, remote.Draft, remote.Target != base.Branch:
		return declined("someone has closed it, made it a draft or changed its target")
	}
	if err := m.checkNeverQueued(ctx, pull, base); err != nil {
		return err
	}
	checks, err := m.Forge.Checks(ctx, remote)
	switch state := checks.State(); {
	case err != nil:
		return err
	case state != forge.Green:
		return declined("CI on its commit is " + cmp.Or(string(state), "absent") + ", not green")
	}
	if err := m.checkMergeState(ctx, pull); err != nil {
		return err
	}
	switch red, err := m.isRed(ctx, base.Branch, base.Commit); {
	case err != nil:
		return err
	case red:
		return declined("CI is red on " + base.Name)
	}
	return m.checkNoObjection(ctx, pull.Number)
}

// queuedMemo names the memo that holds the commit with which a pull request has entered a merge queue.
func queuedMemo(pull deliver.Pull) string { return "queued " + pull.URL }

// checkNeverQueued returns a [deliver.DeclinedError] if a commit has entered a merge queue before. If it has come out
// again, it has failed there or a maintainer has removed it.
func (m merger) checkNeverQueued(ctx context.Context, pull deliver.Pull, base run.Base) error {
	if queued, err := m.Records.Memo(ctx, queuedMemo(pull)); err != nil || queued != string(pull.Commit) {
		return err
	}
	switch state, err := m.Forge.MergeState(ctx, pull.Remote); {
	case err != nil:
		return err
	case state == forge.Queued, m.isMerged(ctx, pull, base):
		return m.noteQueued(ctx, pull)
	default:
		return m.leaveToMaintainers(ctx, pull, "it was removed from the merge queue")
	}
}

// checkMergeState returns a [deliver.DeclinedError] unless the forge would merge a pull request.
func (m merger) checkMergeState(ctx context.Context, pull deliver.Pull) error {
	switch state, err := m.Forge.MergeState(ctx, pull.Remote); {
	case err != nil:
		return err
	case state == forge.Queued:
		return m.noteQueued(ctx, pull)
	case state == forge.Computing:
		return declined("the forge is still working out whether it can be merged")
	case state != forge.Mergeable:
		return declined("the branch's protection rules do not allow the merge yet")
	default:
		return nil
	}
}

func (m merger) noteQueued(ctx context.Context, pull deliver.Pull) error {
	return cmp.Or(m.Records.SetMemo(ctx, queuedMemo(pull), string(pull.Commit)), declined("it is in the merge queue"))
}

// whyTokenMayNotMerge returns why Pawl merges nothing with its token, or "".
func (m merger) whyTokenMayNotMerge(ctx context.Context) (string, error) {
	for _, login := range forge.WorkflowLogins {
		switch isOwn, err := m.Discussion.IsOwnAccount(ctx, login); {
		case err != nil:
			return "", err
		case isOwn:
			return "a merge with the token of a CI job starts no workflow: give Pawl a token of its own", nil
		}
	}
	if fork, err := m.Forge.Fork(ctx); err != nil || !fork.IsNeeded {
		return "", err
	}
	return "the token's account has no write access", nil
}

// checkNoObjection returns a [deliver.DeclinedError] if someone objects to a pull request. A request for changes
// from anyone is an objection, and so is any comment from a maintainer, until the same user approves.
func (m merger) checkNoObjection(ctx context.Context, number int) error {
	reviews, err := m.Forge.Reviews(ctx, number)
	if err != nil {
		return err
	}
	reviews = slices.DeleteFunc(reviews, func(c forge.Comment) bool { return !c.Approves && !c.RequestsChanges })
	comments, err := m.Discussion.ReviewsAndComments(ctx, number)
	if err != nil {
		return err
	}
	for _, c := range comments {
		// A review without text only holds comments on the code, which may be Pawl's own replies.
		if !c.IsOwn() && c.Body != "" {
			reviews = append(reviews, c.Comment)
		}
	}
	for _, review := range reviews {
		approvedSince := slices.ContainsFunc(reviews, func(later forge.Comment) bool {
			return later.Approves && later.Author == review.Author && later.At.After(review.At)
		})
		if !review.Approves && !review.Resolved && !approvedSince {
			return declined(review.Author.Login + " has commented, and has not approved it since")
		}
	}
	return nil
}

// isRed reports whether CI has failed on a commit of a branch.
func (m merger) isRed(ctx context.Context, branch string, commit run.Commit) (bool, error) {
	checks, err := m.Forge.Checks(ctx, forge.Pull{Head: commit, Target: branch})
	return checks.State() == forge.Red, err
}

// leaveToMaintainers says on a pull request that Pawl will not merge it, and then stops considering it.
// It returns a [deliver.DeclinedError] with the reason.
func (m merger) leaveToMaintainers(ctx context.Context, pull deliver.Pull, why string) error {
	m.Tracker.Invalidate()
	thread := forge.Thread{Number: pull.Number, Pull: true}
	marker := deliver.Marker{Kind: deliver.MarkerSettled, Commit: pull.Commit}
	if err := m.Discussion.Post(ctx, thread, marker, "Pawl will not merge this, because "+why+"."); err != nil {
		return err
	}
	pull.AutoMerge = false
	if err := m.Records.Save(ctx, pull.Proposal); err != nil {
		return err
	}
	return declined(why)
}

// merge merges exactly the commit that was verified, provided that nothing has changed since. It returns the new base.
func (m merger) merge(ctx context.Context, pull deliver.Pull, base run.Base) (run.Base, error) {
	if err := m.checkReady(ctx, pull, base); err != nil {
		return base, err
	}
	switch tip, err := m.Repo.RemoteTip(ctx, base.Branch); {
	case err != nil:
		return base, err
	case tip != base.Commit:
		return base, declined(base.Name + " has moved since the gates ran")
	}
	m.Tracker.Invalidate()
	pull.Remote.Head = pull.Commit
	if err := m.Forge.Merge(ctx, pull.Remote); errors.Is(err, forge.ErrQueued) {
		return base, m.noteQueued(ctx, pull)
	} else if err != nil && !m.isMerged(ctx, pull, base) {
		refusal, ok := errors.AsType[*forge.StatusError](err)
		if ok && refusal.Until.IsZero() && refusal.Status < http.StatusInternalServerError {
			return base, declined("the forge refuses: " + cmp.Or(refusal.Message, http.StatusText(refusal.Status)))
		}
		return base, err
	}
	start, err := m.Repo.Fetch(ctx, base.Branch)
	if err != nil {
		return base, err
	}
	if err := m.Store.Import(ctx, m.Repo, start.Commit); err != nil {
		return base, err
	}
	_, err = m.Tracker.Refresh(ctx, start.Commit)
	return start.Base, err
}

// isMerged reports whether a pull request whose merge failed has been merged anyway, by the run's previous process.
func (m merger) isMerged(ctx context.Context, pull deliver.Pull, base run.Base) bool {
	now, err := m.Forge.Pull(ctx, pull.Number)
	return err == nil && now.Merged && now.Head == pull.Commit && now.Target == base.Branch
}
