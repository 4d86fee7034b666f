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

// Offer is a commit of the store, to be put before people.
type Offer struct {
	Run    run.ID
	Piece  run.Piece
	Base   run.Base
	Commit run.Commit
	// Branch is the name that it gets, if that is free.
	Branch string
	// The rest is for a pull request. Title and Body need not be inert.
	Title, Body string
	Draft       bool
	// Force proposes even the very change that a person has closed.
	Force bool
}

// DeclinedError says why an offer is not pushed. Trying again would not help.
type DeclinedError struct{ Why string }

func (e DeclinedError) Error() string { return e.Why }

func (d *Desk) proposal(ctx context.Context, o Offer) (p run.Proposal, err error) {
	p = run.Proposal{Repo: d.Owner.Repo, Loop: d.Owner.Loop, Branch: o.Branch, Run: o.Run, Work: o.Piece.Work, Digest: o.Piece.Digest, Fate: run.FateOpen, Made: time.Now().UTC()}
	p.Patch, err = d.Store.Patch(ctx, o.Base.Commit, o.Commit)
	return p, err
}

// Branch delivers an offer as a local branch.
func (d *Desk) Branch(ctx context.Context, o Offer) (run.Proposal, error) {
	p, err := d.proposal(ctx, o)
	if err == nil {
		err = d.Repo.Deliver(ctx, d.Store, o.Base, o.Commit, o.Branch)
	}
	if err != nil {
		return run.Proposal{}, err
	}
	p.Commit, p.Clone = o.Commit, d.Repo.Main
	return p, d.save(ctx, p)
}

// Propose delivers an offer as the one open pull request of its piece of work.
func (d *Desk) Propose(ctx context.Context, o Offer) (run.Proposal, error) {
	d.open, d.closed = nil, nil // The scan may be hours ago.
	last, err := d.last(ctx, o.Piece.Work)
	if err != nil {
		return run.Proposal{}, err
	}
	p, err := d.proposal(ctx, o)
	pending := last.Branch != "" && last.Number == 0
	switch {
	case err != nil:
		return p, err
	case last.Pull.Open, pending:
		p.Branch, p.Number, p.URL, p.Made, p.Commit, p.Pushing = last.Branch, last.Number, last.URL, last.Made, last.Commit, last.Pushing
	case last.Owns(o.Commit):
		return last.Proposal, nil // It was delivered before a crash, and has been decided since.
	case o.Piece.FollowsUp:
		return p, DeclinedError{last.URL + " is no longer open"}
	default:
		if err := d.checkNotRejected(ctx, o, p); err != nil {
			return p, err
		}
	}
	if o.Piece.FollowsUp {
		p.Digest, p.Patch = last.Digest, last.Patch
	}
	if err := d.push(ctx, o, &p, last.Number != 0 && !last.Pull.Open); err != nil {
		return p, err
	}
	pull, err := d.publish(ctx, o, p, last.Pull)
	if err != nil {
		return p, err
	}
	p.Number, p.URL = pull.Number, pull.URL
	return p, d.save(ctx, p)
}

// checkNotRejected declines a change that a person has closed, whatever work it came from. An issue may ask for it again.
func (d *Desk) checkNotRejected(ctx context.Context, o Offer, p run.Proposal) error {
	known, err := d.Ledger.Proposals(ctx, d.Owner.Repo)
	i := slices.IndexFunc(known, func(k run.Proposal) bool {
		return k.Loop == p.Loop && k.Number != 0 && k.Patch == p.Patch && (k.Fate == run.FateClosed || k.Fate == run.FateReverted)
	})
	if i < 0 || o.Force || o.Piece.Closes != 0 || p.Loop == "" {
		return err
	}
	// So the next scan can tell before it pays.
	if rejected := known[i]; rejected.Work == p.Work {
		rejected.Digest = p.Digest
		err = d.save(ctx, rejected)
	}
	return cmp.Or(err, error(DeclinedError{fmt.Sprintf("it is the same change as %s, which a person %s", known[i].URL, known[i].Fate)}))
}

// push moves a proposal's branch, if that is where Pawl left it. A new one takes another name if its own is in use, or has been.
func (d *Desk) push(ctx context.Context, o Offer, p *run.Proposal, used bool) error {
	tip, err := d.Repo.RemoteTip(ctx, p.Branch)
	if foreign := tip != "" && tip != o.Commit && !p.Owns(tip); err == nil && p.Number == 0 && (used || foreign) {
		p.Branch = fmt.Sprintf("%s-%.7s", o.Branch, o.Commit)
		tip, err = d.Repo.RemoteTip(ctx, p.Branch)
	}
	switch {
	case err != nil:
		return err
	case tip == o.Commit:
	case tip != "" && !p.Owns(tip), tip == "" && p.Number != 0, o.Piece.FollowsUp && tip != o.Base.Commit:
		return DeclinedError{"a person has changed the branch " + p.Branch + ", so that is left alone"}
	default:
		p.Commit, p.Pushing = tip, o.Commit
		if err := d.save(ctx, *p); err != nil {
			return err
		}
		if err := d.Repo.Push(ctx, d.Store, o.Base, o.Commit, p.Branch, tip); err != nil {
			return err
		}
	}
	p.Commit, p.Pushing = o.Commit, ""
	return d.save(ctx, *p)
}

// publish opens the pull request, or brings the one that is open up to date. A follow-up changes only its mark.
func (d *Desk) publish(ctx context.Context, o Offer, p run.Proposal, pull forge.Pull) (forge.Pull, error) {
	mark, lead := Mark{Kind: MarkPull, Loop: p.Loop, Run: p.Run, Work: p.Work, Digest: p.Digest, Patch: p.Patch, Commit: p.Commit}, ""
	if o.Piece.Closes != 0 {
		lead = fmt.Sprintf("Closes #%d", o.Piece.Closes)
	}
	if o.Piece.FollowsUp {
		_, rest := readMark(pull.Body)
		pull.Body = rest + "\n\n" + mark.String()
	} else {
		pull.Title, pull.Body, pull.Draft = heading(o.Title), post(lead, o.Body, mark), o.Draft
	}
	if p.Number != 0 {
		return pull, d.Forge.EditPull(ctx, pull)
	}
	pull.Branch, pull.Target = p.Branch, o.Base.Branch
	if pull.Target == "" {
		start, err := d.Repo.Fetch(ctx, "")
		if pull.Target = start.Branch; err != nil {
			return pull, err
		}
	}
	return d.Forge.CreatePull(ctx, pull)
}

// Fetch returns the head of an open pull request, as a base. mainline is the last commit that no agent had a hand in.
func (d *Desk) Fetch(ctx context.Context, o Open, mainline run.Commit) (run.Base, error) {
	start, err := d.Repo.Fetch(ctx, o.Branch)
	if err != nil || !o.Owns(start.Commit) {
		return run.Base{}, cmp.Or(err, fmt.Errorf("the branch %s is not where its pull request says", o.Branch))
	}
	start.Branch, start.Trusted = o.Pull.Target, mainline
	return start.Base, d.Store.Import(ctx, d.Repo, start.Commit)
}
