package deliver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Offer is a commit of the store, to be put before people.
type Offer struct {
	Run run.ID
	// Started is when the run began.
	Started time.Time
	Piece   run.Piece
	Base    run.Base
	Commit  run.Commit
	// Branch is the name that it gets, if that is free.
	Branch string
	// The rest is for a pull request. Title and Body need not be inert.
	Title, Body     string
	Draft, MayMerge bool
	// Force proposes even the very change that a person has closed.
	Force bool
}

// DeclinedError says why an offer is not pushed. Trying again would not help.
type DeclinedError struct {
	Why string
	// Rejected means that a person has refused this very change.
	Rejected bool
}

func (e DeclinedError) Error() string { return e.Why }

func (d *Desk) proposal(ctx context.Context, o Offer) (p run.Proposal, err error) {
	p = run.Proposal{Repo: d.Owner.Repo, Loop: d.Owner.Loop, Branch: o.Branch, Run: o.Run, Work: o.Piece.Work, Digest: o.Piece.Digest, MayMerge: o.MayMerge, Fate: run.FateOpen, Made: time.Now().UTC(), Pushed: time.Now().UTC()}
	p.Patch, err = d.Store.Patch(ctx, o.Base.Commit, o.Commit)
	return p, err
}

// Branch delivers an offer as a local branch.
func (d *Desk) Branch(ctx context.Context, o Offer) (run.Proposal, error) {
	p, err := d.proposal(ctx, o)
	if err == nil {
		err = d.write(ctx, func() error { return d.Repo.Deliver(ctx, d.Store, o.Base, o.Commit, o.Branch) })
	}
	if err != nil {
		return run.Proposal{}, err
	}
	p.Commit, p.Clone, p.MayMerge = o.Commit, d.Repo.Main, false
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
	// Findings can differ in a line number, and lead to the change that is open already.
	if i := slices.IndexFunc(d.open, func(twin Open) bool { return twin.Loop == p.Loop && twin.Patch == p.Patch && !twin.Touched() }); i >= 0 && !last.Pull.Open && p.Loop != "" && o.Piece.Closes == 0 {
		last = d.open[i]
	}
	pending := last.Branch != "" && last.Number == 0
	switch {
	case err != nil:
		return p, err
	case last.Pull.Open && last.Run != o.Run && last.Pushed.After(o.Started) && last.Commit != o.Base.Commit:
		return last.Proposal, d.giveWay(ctx, o, last)
	case last.Pull.Open, pending:
		p.Branch, p.Number, p.URL, p.Made, p.Commit, p.Pushing = last.Branch, last.Number, last.URL, last.Made, last.Commit, last.Pushing
	case last.Owns(o.Commit):
		return last.Proposal, nil // It was delivered before a crash, and has been decided since.
	case o.Piece.FollowsUp:
		return p, DeclinedError{Why: last.URL + " is no longer open"}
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
	if !last.Pull.Open {
		last.Pull = forge.Pull{}
	}
	pull, err := d.publish(ctx, o, p, last.Pull)
	if err != nil {
		return p, err
	}
	p.Number, p.URL = pull.Number, pull.URL
	return p, d.save(ctx, p)
}

// giveWay leaves a later run's commits in place. If those only add to the offer, all that is left to do is to end its draft.
func (d *Desk) giveWay(ctx context.Context, o Offer, last Open) error {
	if err := d.Store.Import(ctx, d.Repo, last.Commit); err != nil || !d.Store.Descends(ctx, last.Commit, o.Commit) {
		return DeclinedError{Why: fmt.Sprintf("run %s has delivered to %s since this one began", last.Run, last.URL)}
	}
	last.Pull.Draft = o.Draft
	return d.Forge.EditPull(ctx, last.Pull)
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
	return cmp.Or(err, error(DeclinedError{Why: fmt.Sprintf("it is the same change as %s, which a person %s", known[i].URL, known[i].Fate), Rejected: true}))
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
		return DeclinedError{Why: "a person has changed the branch " + p.Branch + ", so that is left alone"}
	default:
		p.Commit, p.Pushing = tip, o.Commit
		if err := d.save(ctx, *p); err != nil {
			return err
		}
		if err := d.Repo.Push(ctx, d.Store, o.Base, o.Commit, p.Branch, tip); err != nil {
			if now, _ := d.Repo.RemoteTip(ctx, p.Branch); now != o.Commit { // With an error there is no tip.
				return err
			}
		}
	}
	p.Commit, p.Pushing = o.Commit, ""
	return d.save(ctx, *p)
}

// publish opens the pull request, or brings the one that is open up to date. A follow-up changes only its mark.
// What a person has made of its title and its draft, and written below its mark, stays.
func (d *Desk) publish(ctx context.Context, o Offer, p run.Proposal, pull forge.Pull) (forge.Pull, error) {
	mark, ours, theirs := splitAtMark(pull.Body)
	was, title, lead := mark, heading(o.Title), ""
	mark.Kind, mark.Loop, mark.Run, mark.Work, mark.Digest, mark.Patch, mark.Commit = MarkPull, p.Loop, p.Run, p.Work, p.Digest, p.Patch, p.Commit
	if o.Piece.Closes != 0 {
		lead = fmt.Sprintf("Closes #%d", o.Piece.Closes)
	}
	if o.Piece.FollowsUp {
		pull.Body = strings.TrimSpace(ours + "\n\n" + mark.String() + "\n\n" + theirs)
	} else {
		if p.Number == 0 || was.Title == text.Digest(pull.Title) {
			pull.Title = title
		}
		mark.Title, mark.Draft, pull.Draft = text.Digest(title), o.Draft, o.Draft || pull.Draft && !was.Draft
		pull.Body = strings.TrimSpace(post(lead, o.Body, mark) + "\n\n" + theirs)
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
	return d.create(ctx, p, pull)
}

// create opens a proposal's pull request, or takes the one that has been opened for its commit since the look-up.
func (d *Desk) create(ctx context.Context, p run.Proposal, pull forge.Pull) (forge.Pull, error) {
	made, err := d.Forge.CreatePull(ctx, pull)
	if err == nil {
		return made, nil
	}
	open, _ := d.Forge.OpenPulls(ctx) // The first error is the one to tell.
	for _, twin := range open {
		if twin.Branch != p.Branch || twin.Head != p.Commit {
			continue
		}
		if mark, _ := d.ownMark(ctx, twin.Author, twin.Body); mark.Kind == MarkPull && mark.Run == p.Run {
			return twin, nil
		}
	}
	return made, err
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
