package deliver

import (
	"context"
	"reflect"
	"slices"
	"time"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/run"
)

// Pull is one of Pawl's pull requests, as the ledger and the forge know it.
type Pull struct {
	run.Proposal
	Remote forge.Pull
}

// ChangedByUser reports whether someone else has changed the branch. It compares commits and not authors,
// because an amended commit keeps its author.
func (p Pull) ChangedByUser() bool { return !p.Owns(p.Remote.Head) }

// Tracker finds Pawl's pull requests on the forge, and keeps their records in the ledger up to date.
type Tracker struct {
	forge forge.Forge
	repo  *git.Repo
	// store is nil for a tracker that does not look at commits.
	store      *git.Store
	records    *Records
	discussion *Discussion

	// open and closed cache the forge's lists. Each is nil until the forge has been asked.
	open   []Pull
	closed []forge.Issue
	// foreign holds the open pull requests that are not Pawl's. It is set together with open.
	foreign []forge.Pull
}

// Invalidate makes the tracker ask the forge again for the open pull requests.
func (t *Tracker) Invalidate() { t.open = nil }

// Open returns the loop's open pull requests, oldest first.
func (t *Tracker) Open(ctx context.Context) ([]Pull, error) {
	all, err := t.allOpen(ctx)
	return slices.DeleteFunc(slices.Clone(all), func(p Pull) bool { return p.Loop != t.records.Owner.Loop }), err
}

// OpenByOthers returns the open pull requests that are not the loop's, whether a person or another loop opened them.
func (t *Tracker) OpenByOthers(ctx context.Context) ([]forge.Pull, error) {
	all, err := t.allOpen(ctx)
	others := slices.Clone(t.foreign)
	for _, p := range all {
		if p.Loop != t.records.Owner.Loop {
			others = append(others, p.Remote)
		}
	}
	return others, err
}

func (t *Tracker) allOpen(ctx context.Context) ([]Pull, error) {
	if t.open != nil {
		return t.open, nil
	}
	known, err := t.records.Proposals(ctx)
	if err != nil {
		return nil, err
	}
	remotes, err := t.forge.OpenPulls(ctx)
	if err != nil {
		return nil, err
	}
	open := []Pull{}
	t.foreign = nil
	for _, remote := range remotes {
		p, err := t.recognize(ctx, remote, known)
		if err != nil {
			return nil, err
		}
		if p.Number != 0 {
			open = append(open, Pull{p, remote})
		} else {
			t.foreign = append(t.foreign, remote)
		}
	}
	slices.SortFunc(open, func(a, b Pull) int { return a.Number - b.Number })
	t.open = open
	return open, nil
}

// recognize returns the proposal that a pull request belongs to, and updates it in the ledger.
// The proposal has no number if the pull request is not Pawl's.
func (t *Tracker) recognize(ctx context.Context, remote forge.Pull, known []run.Proposal) (p run.Proposal, err error) {
	marker, _ := readMarker(remote.Body)
	i := slices.IndexFunc(known, func(k run.Proposal) bool { return k.Number == remote.Number })
	if i >= 0 {
		p = known[i]
	} else if marker, err = t.discussion.ownMarker(ctx, remote.Author, remote.Body); marker.Kind != MarkerPull {
		return p, err
	}
	before := p
	// Another machine, with a ledger of its own, may have opened the pull request or pushed to it.
	if i < 0 || marker.Commit == remote.Head && !p.Owns(remote.Head) {
		p.Repo, p.Loop, p.Run, p.AutoMerge = t.records.Owner.Repo, marker.Loop, marker.Run, false
		p.Branch, p.Number, p.URL, p.Created = remote.Branch, remote.Number, remote.URL, remote.Created
		p.WorkID, p.Digest, p.PatchID, p.Commit = marker.WorkID, marker.Digest, marker.Patch, marker.Commit
		p.Worker = marker.Worker
	}
	p.Target = remote.Target
	if t.isBranchUpdate(ctx, p, remote) {
		p.Commit = remote.Head
	}
	switch {
	case remote.Open:
		p.Status, p.Decided = run.ProposalOpen, time.Time{}
	case p.Status == run.ProposalReverted:
	case remote.Merged && p.Owns(remote.Head):
		p.Status, p.Merge = run.ProposalMerged, remote.Merge
	case remote.Merged:
		p.Status, p.Merge = run.ProposalEdited, remote.Merge
	case marker.Withdrawn:
		p.Status = run.ProposalWithdrawn
	default:
		p.Status = run.ProposalClosed
	}
	if p.Status != before.Status && !remote.Open {
		p.Decided = remote.Updated
		p.MergedAt = remote.MergedAt
	}
	if reflect.DeepEqual(p, before) {
		return p, nil
	}
	return p, t.records.Save(ctx, p)
}

// isBranchUpdate reports whether all that someone else has done to a pull request is to bring it up to date with its
// target. If that cannot be found out, the branch counts as edited.
func (t *Tracker) isBranchUpdate(ctx context.Context, p run.Proposal, remote forge.Pull) bool {
	if t.store == nil || p.Owns(remote.Head) || p.Commit == "" || remote.Head == "" || !remote.Open && !remote.Merged {
		return false
	}
	memo := "edited " + remote.URL
	if edited, err := t.records.Memo(ctx, memo); err != nil || edited == string(remote.Head) {
		return false
	}
	target, err := t.repo.Fetch(ctx, remote.Target)
	for _, commit := range []run.Commit{target.Commit, remote.Head, p.Commit} {
		if err != nil || commit == "" || t.store.FetchAndImport(ctx, t.repo, commit) != nil {
			return false
		}
	}
	isUpdate := t.store.IsUpdateOf(ctx, remote.Head, p.Commit, target.Commit)
	if !isUpdate {
		_ = t.records.SetMemo(ctx, memo, string(remote.Head)) // The memo only saves the next fetch.
	}
	return isUpdate
}

// Last returns the loop's newest pull request for a work item, whether it is open or not.
// The result has no branch if there is none, and no number if only its branch was pushed.
func (t *Tracker) Last(ctx context.Context, workID string) (Pull, error) {
	open, err := t.Open(ctx)
	if err != nil {
		return Pull{}, err
	}
	if i := slices.IndexFunc(open, func(p Pull) bool { return p.WorkID == workID }); i >= 0 {
		return open[i], nil
	}
	known, err := t.records.Proposals(ctx)
	if err != nil {
		return Pull{}, err
	}
	var p run.Proposal
	forWork := func(k run.Proposal) bool {
		return k.Loop == t.records.Owner.Loop && k.WorkID == workID && k.Clone == ""
	}
	if i := slices.IndexFunc(known, forWork); i >= 0 {
		p = known[i]
	}
	number := p.Number
	if number == 0 {
		// The ledger may be new, or the process may have crashed before it stored the number.
		if number, err = t.lastUnrecorded(ctx, workID, known); number == 0 {
			return Pull{Proposal: p}, err
		}
	}
	remote, err := t.forge.Pull(ctx, number)
	if forge.IsNotFound(err) {
		return Pull{Proposal: p}, nil
	} else if err != nil {
		return Pull{}, err
	}
	p, err = t.recognize(ctx, remote, known)
	return Pull{p, remote}, err
}

// lastUnrecorded returns the newest closed pull request for a work item that the ledger does not have, or 0.
func (t *Tracker) lastUnrecorded(ctx context.Context, workID string, known []run.Proposal) (number int, err error) {
	login, err := t.discussion.ownLogin(ctx)
	if err != nil {
		return 0, err
	}
	if t.closed == nil {
		closed, err := t.forge.ClosedPulls(ctx, login)
		if err != nil {
			return 0, err
		}
		t.closed = append([]forge.Issue{}, closed...)
	}
	for _, pull := range t.closed {
		marker, err := t.discussion.ownMarker(ctx, pull.Author, pull.Body)
		if err != nil {
			return 0, err
		}
		recorded := slices.ContainsFunc(known, func(k run.Proposal) bool { return k.Number == pull.Number })
		if marker.Kind == MarkerPull && marker.Loop == t.records.Owner.Loop && marker.WorkID == workID && !recorded {
			number = max(number, pull.Number)
		}
	}
	return number, nil
}

// Close closes a pull request with an explanation. status says whether Pawl withdraws it or the user rejected it.
func (t *Tracker) Close(ctx context.Context, p Pull, status run.ProposalStatus, why string) error {
	marker, rest := readMarker(p.Remote.Body)
	marker.Withdrawn = status == run.ProposalWithdrawn
	p.Remote.Open, p.Remote.Body = false, "**Closed by Pawl: "+why+".**\n\n"+rest+"\n\n"+marker.String()
	if err := t.forge.EditPull(ctx, p.Remote); err != nil {
		return err
	}
	t.Invalidate()
	p.Status, p.Decided = status, time.Now().UTC()
	return t.records.Save(ctx, p.Proposal)
}
