package deliver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"pawl/internal/forge"
	"pawl/internal/run"
)

// Change is a commit in Pawl's store that is ready to be delivered.
type Change struct {
	Run run.ID
	// Started is when the run started.
	Started  time.Time
	WorkItem run.WorkItem
	Base     run.Base
	Commit   run.Commit
	// Worker is as in a [run.Proposal].
	Worker string
	// Branch is the name that the branch gets, if that name is free.
	Branch string

	// The remaining fields are for a pull request. Title and Body are escaped before they are sent.
	// A follow-up without a Body keeps the description.
	Title, Body      string
	Draft, AutoMerge bool
	// Force proposes a change even if a maintainer has closed the same one before.
	Force bool
	// PullHead is set if Commit merges the base into a pull request. It is the head of that pull request.
	PullHead run.Commit
	// KeepsAutoMerge is true for a follow-up to which no agent has contributed.
	KeepsAutoMerge bool
	// Earlier is the commit that the same run has delivered before, if any.
	Earlier run.Commit
}

// onto returns the commit that the change's branch must be at, if the change adds to a branch.
func (c Change) onto() run.Commit { return cmp.Or(c.PullHead, c.Base.Commit) }

// DeclinedError says why a change is not pushed or merged. Trying again at once would not help.
type DeclinedError struct {
	Why string
	// ClosedByMaintainer is true if a maintainer has closed or reverted this same change.
	ClosedByMaintainer bool
}

func (e DeclinedError) Error() string { return e.Why }

func (p *Publisher) newProposal(ctx context.Context, c Change) (run.Proposal, error) {
	patch, err := p.Store.Compare(c.Base.Commit, c.Commit).PatchID(ctx)
	now := time.Now().UTC()
	return run.Proposal{
		Repo:       p.Records.Owner.Repo,
		Loop:       p.Records.Owner.Loop,
		Branch:     c.Branch,
		Run:        c.Run,
		WorkID:     c.WorkItem.ID,
		Digest:     c.WorkItem.Digest,
		PatchID:    patch,
		Worker:     c.Worker,
		AutoMerge:  c.AutoMerge,
		ReviewBots: p.config.PullSettings.ReviewBots,
		Status:     run.ProposalOpen,
		Created:    now,
		Pushed:     now,
	}, err
}

// Branch delivers a change as a local branch.
func (p *Publisher) Branch(ctx context.Context, c Change) (run.Proposal, error) {
	proposal, err := p.newProposal(ctx, c)
	if err != nil {
		return run.Proposal{}, err
	}
	err = p.Records.write(ctx, func() error { return p.Repo.Deliver(ctx, p.Store, c.Base, c.Commit, c.Branch) })
	if err != nil {
		return run.Proposal{}, err
	}
	proposal.Commit, proposal.Clone, proposal.AutoMerge = c.Commit, p.Repo.Main, false
	return proposal, p.Records.Save(ctx, proposal)
}

// PullRequest delivers a change as the one open pull request of its work item.
func (p *Publisher) PullRequest(ctx context.Context, c Change) (run.Proposal, error) {
	proposal, err := p.newProposal(ctx, c)
	if err != nil {
		return proposal, err
	}
	last, err := p.findExisting(ctx, c, proposal.PatchID)
	if err != nil {
		return run.Proposal{}, err
	}
	onlyPushed := last.Branch != "" && last.Number == 0
	switch {
	case last.Remote.Open && last.Run != c.Run && last.Pushed.After(c.Started) && last.Commit != c.onto():
		return last.Proposal, p.keepNewerPush(ctx, c, last)
	case last.Remote.Open, onlyPushed:
		proposal.Branch, proposal.Number, proposal.URL = last.Branch, last.Number, last.URL
		proposal.Created, proposal.Commit, proposal.Pushing = last.Created, last.Commit, last.Pushing
		proposal.HasSettings = last.HasSettings || c.WorkItem.IsFollowUp
	case last.Owns(c.Commit):
		return last.Proposal, nil // It was delivered before a crash, and has been merged or closed since.
	case c.WorkItem.IsFollowUp:
		return proposal, DeclinedError{Why: last.URL + " is no longer open"}
	default:
		if err := p.checkNotRejected(ctx, c, proposal); err != nil {
			return proposal, err
		}
	}
	if c.WorkItem.IsFollowUp {
		proposal.Digest, proposal.PatchID, proposal.Title = last.Digest, last.PatchID, last.Remote.Title
		proposal.AutoMerge, proposal.Worker = last.AutoMerge && c.KeepsAutoMerge, last.Worker
	}
	fork, err := p.ensureFork(ctx)
	if err != nil {
		return proposal, err
	}
	if err := p.push(ctx, c, &proposal, last.Number != 0 && !last.Remote.Open); err != nil {
		return proposal, err
	}
	if !last.Remote.Open {
		// The template counts as people's text, so what they fill in stays when Pawl updates its own.
		last.Remote = forge.Pull{Issue: forge.Issue{Body: p.template(ctx, c.Base.Commit)}, Fork: fork}
	}
	remote := describe(c, proposal, last.Remote)
	if proposal.Number != 0 {
		err = p.Forge.EditPull(ctx, remote)
	} else {
		remote, err = p.create(ctx, c.Base.Branch, proposal, remote)
	}
	if err != nil {
		return proposal, err
	}
	proposal.Number, proposal.URL, proposal.Target = remote.Number, remote.URL, remote.Target
	if err := p.Records.Save(ctx, proposal); err != nil {
		return proposal, err
	}
	err = p.applySettings(ctx, &proposal)
	return proposal, err
}

// findExisting returns the pull request that a change updates or follows.
func (p *Publisher) findExisting(ctx context.Context, c Change, patch string) (Pull, error) {
	p.Tracker.open, p.Tracker.closed = nil, nil // The scan may have been hours ago.
	last, err := p.Tracker.Last(ctx, c.WorkItem.ID)
	if err != nil || last.Remote.Open || p.Records.Owner.Loop == "" || c.WorkItem.Closes != 0 {
		return last, err
	}
	// Findings that differ only in a line number are another work item, but may lead to a change that is already open.
	open, err := p.Tracker.Open(ctx)
	if i := slices.IndexFunc(open, func(o Pull) bool { return o.PatchID == patch && !o.ChangedByUser() }); i >= 0 {
		return open[i], nil
	}
	return last, err
}

// keepNewerPush leaves the commits of a later run in place. If those only add to the change,
// all that remains to be done is to update the pull request's draft status.
func (p *Publisher) keepNewerPush(ctx context.Context, c Change, last Pull) error {
	if err := p.Store.Import(ctx, p.Repo, last.Commit); err != nil || !p.includes(ctx, last.Commit, c) {
		return DeclinedError{Why: fmt.Sprintf("run %s has delivered to %s since this run started", last.Run, last.URL)}
	}
	last.Remote.Draft = c.Draft
	return p.Forge.EditPull(ctx, last.Remote)
}

// includes reports whether a commit has a change in its history. The run may have delivered the same files before with
// another message, which then lacked the approval and the proof.
func (p *Publisher) includes(ctx context.Context, commit run.Commit, c Change) bool {
	if c.Earlier == "" || !p.Store.Descends(ctx, commit, c.Earlier) {
		return p.Store.Descends(ctx, commit, c.Commit)
	}
	differing, err := p.Store.Compare(c.Earlier, c.Commit).Files(ctx)
	return err == nil && len(differing) == 0
}

// checkNotRejected declines a change that a maintainer has closed or reverted, whichever work item it came from.
// An issue may ask for such a change again.
func (p *Publisher) checkNotRejected(ctx context.Context, c Change, proposal run.Proposal) error {
	known, err := p.Records.Proposals(ctx)
	i := slices.IndexFunc(known, func(k run.Proposal) bool {
		return k.Loop == proposal.Loop && k.Number != 0 && k.PatchID == proposal.PatchID && k.Status.IsRejected()
	})
	if i < 0 || c.Force || c.WorkItem.Closes != 0 || proposal.Loop == "" {
		return err
	}
	rejected := known[i]
	if rejected.WorkID == proposal.WorkID {
		// With the new digest, the next scan can skip these findings before it pays for them.
		rejected.Digest = proposal.Digest
		if err := p.Records.Save(ctx, rejected); err != nil {
			return err
		}
	}
	why := fmt.Sprintf("it is the same change as %s, which was %s", rejected.URL, rejected.Status)
	return DeclinedError{Why: why, ClosedByMaintainer: true}
}

// push moves a proposal's branch, provided that the branch is where Pawl left it. A new branch takes another name
// if its own is in use, or was used by a pull request that is now closed.
func (p *Publisher) push(ctx context.Context, c Change, proposal *run.Proposal, nameUsed bool) error {
	tip, err := p.Repo.RemoteTip(ctx, proposal.Branch)
	foreign := tip != "" && tip != c.Commit && !proposal.Owns(tip)
	if err == nil && proposal.Number == 0 && (nameUsed || foreign) {
		proposal.Branch = fmt.Sprintf("%s-%.7s", c.Branch, c.Commit)
		tip, err = p.Repo.RemoteTip(ctx, proposal.Branch)
	}
	switch {
	case err != nil:
		return err
	case tip == c.Commit:
	case tip != "" && !proposal.Owns(tip),
		tip == "" && proposal.Number != 0,
		c.WorkItem.IsFollowUp && tip != c.onto():
		return DeclinedError{Why: "someone else has changed the branch " + proposal.Branch + ", so Pawl leaves it alone"}
	default:
		proposal.Commit, proposal.Pushing = tip, c.Commit
		if err := p.Records.Save(ctx, *proposal); err != nil {
			return err
		}
		if pushErr := p.Repo.Push(ctx, p.Store, c.Base, c.Commit, proposal.Branch, tip); pushErr != nil {
			if now, err := p.Repo.RemoteTip(ctx, proposal.Branch); err != nil || now != c.Commit {
				return pushErr
			}
		}
	}
	proposal.Commit, proposal.Pushing = c.Commit, ""
	return p.Records.Save(ctx, *proposal)
}

// create opens a proposal's pull request against target, or against the default branch if target is empty.
// If that fails because the run's previous process has just opened it, create returns that pull request.
func (p *Publisher) create(
	ctx context.Context, target string, proposal run.Proposal, pull forge.Pull,
) (forge.Pull, error) {
	target, err := p.Tracker.currentTarget(ctx, target, pull.Fork != "")
	if err != nil {
		return pull, err
	}
	pull.Branch, pull.Target = proposal.Branch, target
	if target == "" {
		start, err := p.Repo.Fetch(ctx, "")
		if err != nil {
			return pull, err
		}
		pull.Target = start.Branch
	}
	created, createErr := p.Forge.CreatePull(ctx, pull)
	if createErr == nil {
		return created, nil
	}
	open, _ := p.Forge.OpenPulls(ctx) // If this fails too, the first error is the one to report.
	for _, other := range open {
		if other.Branch != proposal.Branch || other.Head != proposal.Commit {
			continue
		}
		marker, _ := p.Discussion.ownMarker(ctx, other.Author, other.Body)
		if marker.Kind == MarkerPull && marker.Run == proposal.Run {
			return other, nil
		}
	}
	return created, createErr
}
