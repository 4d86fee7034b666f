package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/run"
)

// watchMergeFor is how long CI has to go red on a merge.
const watchMergeFor = 14 * 24 * time.Hour

// CheckReady returns a [DeclinedError] unless the forge has nothing against merging a pull request into a base.
func (d *Desk) CheckReady(ctx context.Context, o Open, base run.Base) (err error) {
	if o.Pull, err = d.Forge.Pull(ctx, o.Number); err != nil {
		return err
	}
	switch {
	case o.Pull.Head != o.Commit:
		return DeclinedError{Why: "a person has changed its branch"}
	case !o.Pull.Open, o.Pull.Draft, o.Pull.Target != base.Branch:
		return DeclinedError{Why: "a person has closed it, made it a draft or changed its target"}
	}
	checks, err := d.Forge.Checks(ctx, o.Pull)
	if err != nil {
		return err
	} else if state := checks.State(); state != forge.Green {
		return DeclinedError{Why: "CI on its commit is " + cmp.Or(string(state), "absent") + ", not green"}
	} else if o.Pull.Blocked {
		return DeclinedError{Why: "the branch's protection does not allow that yet"}
	}
	if red, err := d.isRed(ctx, base.Commit); red || err != nil {
		return cmp.Or(err, error(DeclinedError{Why: "CI is red on " + base.Name}))
	}
	return d.checkUnopposed(ctx, o.Number)
}

// checkUnopposed returns a [DeclinedError] for an objection. It takes anybody's request for changes as one, and all that a maintainer says, unless the same person approves later.
func (d *Desk) checkUnopposed(ctx context.Context, number int) error {
	reviews, err := d.Forge.Reviews(ctx, number)
	if err != nil {
		return err
	}
	said, err := d.Conversation(ctx, forge.Thread{Number: number, Pull: true})
	if err != nil {
		return err
	}
	for _, s := range said {
		if s.Mark.Kind == "" {
			reviews = append(reviews, s.Comment)
		}
	}
	for _, r := range reviews {
		writes, err := d.CanWrite(ctx, r.Author)
		if err != nil {
			return err
		}
		approvedSince := func(later forge.Comment) bool {
			return later.Approves && later.Author == r.Author && later.At.After(r.At)
		}
		if !r.Approves && !r.Resolved && (writes || r.Objects) && !slices.ContainsFunc(reviews, approvedSince) {
			return DeclinedError{Why: r.Author.Login + " has something to say of it, and has not approved it since"}
		}
	}
	return nil
}

// isRed reports whether CI has failed on a commit of the mainline.
func (d *Desk) isRed(ctx context.Context, commit run.Commit) (bool, error) {
	checks, err := d.Forge.Checks(ctx, forge.Pull{Head: commit})
	return checks.State() == forge.Red, err
}

// LeaveToPeople makes a pull request an ordinary one, and returns the [DeclinedError] that says why.
func (d *Desk) LeaveToPeople(ctx context.Context, o Open, why string) error {
	o.MayMerge, d.open = false, nil
	thread, mark := forge.Thread{Number: o.Number, Pull: true}, Mark{Kind: MarkSettled, Commit: o.Commit}
	if err := d.Say(ctx, thread, mark, "Pawl will not merge this, as "+why+"."); err != nil {
		return err
	}
	return cmp.Or(d.save(ctx, o.Proposal), error(DeclinedError{Why: why}))
}

// Merge merges exactly a pull request's commit, provided that all is as it was when it was verified against a base. It returns the new base.
func (d *Desk) Merge(ctx context.Context, o Open, base run.Base) (run.Base, error) {
	if err := d.CheckReady(ctx, o, base); err != nil {
		return base, err
	}
	if tip, err := d.Repo.RemoteTip(ctx, base.Branch); tip != base.Commit {
		return base, cmp.Or(err, error(DeclinedError{Why: base.Name + " has moved since the gates ran"}))
	}
	o.Pull.Head, d.open = o.Commit, nil
	err := d.Forge.Merge(ctx, o.Pull)
	if err != nil {
		if now, _ := d.Forge.Pull(ctx, o.Number); now.Merged && now.Head == o.Commit && now.Target == base.Branch { // The first error is the one to tell.
			err = nil
		}
	}
	refusal, _ := errors.AsType[*forge.StatusError](err)
	if refusal != nil && refusal.Until.IsZero() && refusal.Status < http.StatusInternalServerError {
		return base, DeclinedError{Why: "the forge refuses: " + cmp.Or(refusal.Message, http.StatusText(refusal.Status))}
	} else if err != nil {
		return base, err
	}
	start, err := d.Repo.Fetch(ctx, base.Branch)
	if err == nil {
		err = d.Store.Import(ctx, d.Repo, start.Commit)
	}
	if err == nil {
		_, err = d.LearnFates(ctx, start.Commit)
	}
	return start.Base, err
}

// BrokenMerges returns the loop's pull requests that were Pawl's to merge, and on whose merge CI has gone red.
func (d *Desk) BrokenMerges(ctx context.Context) (broken []run.Proposal, err error) {
	known, err := d.Ledger.Proposals(ctx, d.Owner.Repo)
	for _, p := range known {
		if p.Loop != d.Owner.Loop || p.Fate != run.FateMerged || !Watched(p) {
			continue
		}
		checks, err := d.Forge.Checks(ctx, forge.Pull{Head: cmp.Or(p.Merge, p.Commit)})
		switch state := checks.State(); {
		case err != nil:
			return nil, err
		case state == forge.Red:
			before, err := d.beforeMerge(ctx, p)
			if err != nil {
				return nil, err
			}
			// What was red before the merge did not go red on it.
			if wasRed, err := d.isRed(ctx, before); err != nil {
				return nil, err
			} else if !wasRed {
				broken = append(broken, p)
			}
		// A quick check may be green before a slow one is known of.
		case state == forge.Green && time.Since(p.Decided) > 24*time.Hour:
			p.MayMerge = false
			if err := d.save(ctx, p); err != nil {
				return nil, err
			}
		}
	}
	return broken, err
}

// beforeMerge returns the commit that a proposal was merged onto. After a rebase or a fast-forward, that is not the
// parent of the merge. The history says which it is, since a person may have merged the proposal, and no forge says.
func (d *Desk) beforeMerge(ctx context.Context, p run.Proposal) (run.Commit, error) {
	const maxCommits = 200
	merge := cmp.Or(p.Merge, p.Commit)
	if err := d.Store.Obtain(ctx, d.Repo, merge); err != nil {
		return "", err
	}
	ancestors, err := d.Store.Ancestors(ctx, merge, maxCommits)
	if err != nil {
		return "", err
	}
	for _, ancestor := range ancestors {
		if patch, err := d.Store.Patch(ctx, ancestor, merge); err != nil || patch == p.Patch {
			return ancestor, err
		}
	}
	// The change differs from the proposal's if the mainline had a part of it already. Its commits still name their run.
	for _, ancestor := range ancestors {
		if message, err := d.Store.Message(ctx, ancestor); err != nil || !strings.Contains(message, Trailer+string(p.Run)) {
			return ancestor, err
		}
	}
	return "", fmt.Errorf("the clone lacks the history before %s, the merge of %s: run `git fetch --unshallow`", merge.Short(), p.URL)
}

// Revert opens the pull request that takes a merge back, and returns its address. It is no part of the loop's own work or record.
func (d *Desk) Revert(ctx context.Context, p run.Proposal, base run.Base) (string, error) {
	merge := cmp.Or(p.Merge, p.Commit)
	title := fmt.Sprintf("Revert pull request %d of the loop %s", p.Number, p.Loop)
	before, err := d.beforeMerge(ctx, p)
	if err != nil {
		return "", err
	}
	commit, err := d.Store.Squash(ctx, merge, before, fmt.Sprintf("%s\n\nThis reverts commit %s.", title, merge), p.Decided)
	if err != nil {
		return "", err
	}
	apart := Desk{Forge: d.Forge, Repo: d.Repo, Store: d.Store, Ledger: d.Ledger, Owner: d.Owner, held: d.held, me: d.me}
	apart.Owner.Loop += " revert"
	base.Commit = merge
	revert, err := apart.Propose(ctx, Offer{
		Piece: run.Piece{Work: fmt.Sprint(p.Number)}, Base: base, Commit: commit, Branch: fmt.Sprintf("%srevert-%d", git.BranchPrefix, p.Number), Title: title, Force: true,
		Body: fmt.Sprintf("CI went red on %s, the merge of %s. This takes that back, and has not been through the gates.\n\nThe loop now runs at L2 until it has earned L3 again.", merge, p.URL),
	})
	if err != nil {
		return "", err
	}
	p.MayMerge = false
	return revert.URL, d.save(ctx, p)
}

// Watched reports whether a proposal waits for CI: to be merged, or to have its merge confirmed.
func Watched(p run.Proposal) bool {
	return p.MayMerge && (p.Fate == run.FateOpen || p.Fate == run.FateMerged && time.Since(p.Decided) <= watchMergeFor)
}
