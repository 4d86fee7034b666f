package deliver

import (
	"context"
	"slices"
	"time"

	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Open is an open pull request of Pawl's.
type Open struct {
	run.Proposal
	Pull forge.Pull
}

// Touched reports whether a person has changed the branch. That goes by the commit, since an amended one keeps its author.
func (o Open) Touched() bool { return !o.Owns(o.Pull.Head) }

// Open returns the loop's open pull requests, oldest first.
func (d *Desk) Open(ctx context.Context) ([]Open, error) {
	all, err := d.allOpen(ctx)
	return slices.DeleteFunc(slices.Clone(all), func(o Open) bool { return o.Loop != d.Owner.Loop }), err
}

func (d *Desk) allOpen(ctx context.Context) ([]Open, error) {
	if d.open != nil {
		return d.open, nil
	}
	known, err := d.Ledger.Proposals(ctx, d.Owner.Repo)
	if err != nil {
		return nil, err
	}
	pulls, err := d.Forge.OpenPulls(ctx)
	if err != nil {
		return nil, err
	}
	open := []Open{}
	for _, pull := range pulls {
		if p, err := d.recognize(ctx, pull, known); err != nil {
			return nil, err
		} else if p.Number != 0 {
			open = append(open, Open{p, pull})
		}
	}
	slices.SortFunc(open, func(a, b Open) int { return a.Number - b.Number })
	d.open = open
	return open, nil
}

// recognize returns a pull request's proposal as it now stands, and brings the ledger up to date. It has no number if it is not Pawl's.
func (d *Desk) recognize(ctx context.Context, pull forge.Pull, known []run.Proposal) (p run.Proposal, err error) {
	mark, _ := readMark(pull.Body)
	i := slices.IndexFunc(known, func(k run.Proposal) bool { return k.Number == pull.Number })
	if i >= 0 {
		p = known[i]
	} else if mark, err = d.ownMark(ctx, pull.Author, pull.Body); mark.Kind != MarkPull {
		return p, err
	}
	was := p
	// Another machine, with a ledger of its own, may have pushed since.
	if i < 0 || mark.Commit == pull.Head && !p.Owns(pull.Head) {
		p.Repo, p.Loop, p.Branch, p.Number, p.URL, p.Made = d.Owner.Repo, mark.Loop, pull.Branch, pull.Number, pull.URL, pull.Created
		p.Run, p.Work, p.Digest, p.Patch, p.Commit, p.MayMerge = mark.Run, mark.Work, mark.Digest, mark.Patch, mark.Commit, false
	}
	switch {
	case pull.Open:
		p.Fate, p.Decided = run.FateOpen, time.Time{}
	case p.Fate == run.FateReverted:
	case pull.Merged && p.Owns(pull.Head):
		p.Fate, p.Merge = run.FateMerged, pull.Merge
	case pull.Merged:
		p.Fate, p.Merge = run.FateEdited, pull.Merge
	case mark.Withdrawn:
		p.Fate = run.FateWithdrawn
	default:
		p.Fate = run.FateClosed
	}
	if p.Fate != was.Fate && !pull.Open {
		p.Decided = pull.Updated
	}
	if p != was {
		err = d.save(ctx, p)
	}
	return p, err
}

// last returns the newest proposal for a piece of work, with its pull request if that is open. It has no branch if there is none.
func (d *Desk) last(ctx context.Context, work string) (Open, error) {
	open, err := d.Open(ctx)
	if err != nil {
		return Open{}, err
	}
	if i := slices.IndexFunc(open, func(o Open) bool { return o.Work == work }); i >= 0 {
		return open[i], nil
	}
	known, err := d.Ledger.Proposals(ctx, d.Owner.Repo)
	if err != nil {
		return Open{}, err
	}
	var p run.Proposal
	if i := slices.IndexFunc(known, func(k run.Proposal) bool { return k.Loop == d.Owner.Loop && k.Work == work && k.Clone == "" }); i >= 0 {
		p = known[i]
	}
	number := p.Number
	if number == 0 {
		// The ledger may be new, or a crash may have come before the number.
		if number, err = d.lastClosed(ctx, work, known); number == 0 {
			return Open{Proposal: p}, err
		}
	}
	pull, err := d.Forge.Pull(ctx, number)
	if forge.Missing(err) {
		return Open{Proposal: p}, nil
	} else if err != nil {
		return Open{}, err
	}
	p, err = d.recognize(ctx, pull, known)
	return Open{p, pull}, err
}

// lastClosed returns the newest closed pull request for a piece of work that the ledger does not know.
func (d *Desk) lastClosed(ctx context.Context, work string, known []run.Proposal) (number int, err error) {
	me, err := d.login(ctx)
	if err == nil && d.closed == nil {
		var closed []forge.Issue
		if closed, err = d.Forge.ClosedPulls(ctx, me); err == nil {
			d.closed = append([]forge.Issue{}, closed...)
		}
	}
	for _, pull := range d.closed {
		mark, _ := d.ownMark(ctx, pull.Author, pull.Body) // The login is known.
		if mark.Kind == MarkPull && mark.Loop == d.Owner.Loop && mark.Work == work && !slices.ContainsFunc(known, func(k run.Proposal) bool { return k.Number == pull.Number }) {
			number = max(number, pull.Number)
		}
	}
	return number, err
}

// Check returns the error that skips a piece of work for what became of its last pull request.
func (d *Desk) Check(ctx context.Context, piece run.Piece, force bool) error {
	last, err := d.last(ctx, piece.Work)
	switch {
	case err != nil:
		return Fault(err)
	case last.Pull.Open && last.Touched():
		return run.SkipParked.Because("a person has changed the branch of %s, so it is left alone", last.URL)
	case force, last.Digest != piece.Digest:
		return nil
	case last.Pull.Open:
		return run.SkipUnchanged.Because("%s is open for this work", last.URL)
	case last.Fate == run.FateClosed, last.Fate == run.FateReverted:
		return run.SkipParked.Because("%s was for this same work, and a person %s it", last.URL, last.Fate)
	case last.Fate.Landed() && piece.Closes != 0:
		return run.SkipUnchanged.Because("%s was for this same work, and is merged", last.URL)
	default:
		return nil
	}
}

// CheckRoom returns the error that skips a piece of work which would be one unreviewed pull request too many.
func (d *Desk) CheckRoom(ctx context.Context, piece run.Piece, maxOpen int) error {
	open, err := d.Open(ctx)
	if err != nil || len(open) < maxOpen || slices.ContainsFunc(open, func(o Open) bool { return o.Work == piece.Work }) {
		return Fault(err)
	}
	unreviewed := 0
	for _, o := range open {
		said, err := d.Feedback(ctx, o.Number)
		if err != nil {
			return Fault(err)
		}
		if !slices.ContainsFunc(said, func(s Said) bool { return s.Mark.Kind == "" }) {
			unreviewed++
		}
	}
	if unreviewed < maxOpen {
		return nil
	}
	return run.SkipParked.Because("the loop has %s open without a review, and `max_open` is %d", text.Count(unreviewed, "pull request"), maxOpen)
}

// Withdraw closes the loop's pull requests that no person has touched, and returns their addresses.
func (d *Desk) Withdraw(ctx context.Context, why string) (urls []string, err error) {
	open, err := d.Open(ctx)
	for i := 0; err == nil && i < len(open); i++ {
		if !open[i].Touched() {
			urls, err = append(urls, open[i].URL), d.close(ctx, open[i], run.FateWithdrawn, why)
		}
	}
	return urls, err
}

// Reject closes the pull request of a piece of work on a person's behalf, so it counts as closed by them.
func (d *Desk) Reject(ctx context.Context, work, why string) error {
	last, err := d.last(ctx, work)
	if err != nil || !last.Pull.Open {
		return err
	}
	return d.close(ctx, last, run.FateClosed, why)
}

func (d *Desk) close(ctx context.Context, o Open, fate run.Fate, why string) error {
	mark, rest := readMark(o.Pull.Body)
	mark.Withdrawn = fate == run.FateWithdrawn
	o.Pull.Open, o.Pull.Body = false, "**Closed by Pawl: "+why+".**\n\n"+rest+"\n\n"+mark.String()
	if err := d.Forge.EditPull(ctx, o.Pull); err != nil {
		return err
	}
	o.Fate, o.Decided, d.open = fate, time.Now().UTC(), nil
	return d.save(ctx, o.Proposal)
}
