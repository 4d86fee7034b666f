package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pawl/internal/deliver"
	"pawl/internal/git"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// deliver hands over what the run has made, by its level and its ending. The report is in the ledger whatever that is.
// Only a verified change becomes a branch or a pull request, but for a draft, which says what it lacks.
func (e *execution) deliver(ctx context.Context, scanned run.Scanned, failure error) (delivered run.Delivered, err error) {
	ended := e.history.concluded
	if e.Spec.Kind == run.KindGrill {
		return e.deliverSpec(ended)
	} else if e.Spec.Kind != run.KindLoop {
		scanned.Piece = e.ownPiece() // After a rewind, the scan is the old run's.
	}
	done, draft := ended.Outcome == run.Done, ended.Ending == run.WaitTestsChanged && scanned.Piece.Closes != 0
	files := e.Spec.Base.Commit
	if e.Spec.Level.Writes() && (done || draft) {
		files = e.main.head()
	}
	message, err := e.report(ctx, scanned, files, ended)
	if err == nil {
		delivered, err = e.deliverChange(ctx, scanned.Piece, files, message, draft)
	}
	if err != nil {
		return delivered, err
	}
	outcome := pattern.Outcome{Scanned: scanned, Run: e.state}
	outcome.Run.Apply(run.Event{Fact: delivered})
	outcome.Run.Apply(run.Event{Fact: ended})
	if e.main.memory.person.Action == run.Reject && e.state.URL != "" {
		err = e.desk.Reject(ctx, scanned.Piece.Work, "a person rejected its edits to the tests")
	}
	if err == nil && e.Spec.Report == run.ToIssue && e.state.Report != "" && (done || e.state.ByRule) {
		var issue string
		issue, err = e.desk.Report(ctx, text.Trim(e.state.Report, 55_000)+"\n\n---\n"+deliver.Receipt(e.state)+" "+delivered.URL)
		delivered.URL = cmp.Or(delivered.URL, issue)
	}
	if reactor, ok := e.pattern.(pattern.Reactor); ok && err == nil {
		if outcome.Missed, outcome.Parked, err = e.missed(ctx, scanned.Item, failure); err == nil {
			err = reactor.React(ctx, site{e}, outcome)
		}
	}
	return delivered, deliver.Fault(err)
}

func (e *execution) deliverChange(ctx context.Context, piece run.Piece, files run.Commit, message string, draft bool) (run.Delivered, error) {
	store, base := e.Workspaces.Store, e.Spec.Base
	changed, err := store.Changed(ctx, base.Commit, files)
	if err != nil || len(changed) == 0 {
		return run.Delivered{}, err
	}
	commit, err := e.lastCommit(ctx, files, message)
	if err != nil {
		return run.Delivered{}, err
	}
	stem := git.BranchPrefix + slug(cmp.Or(e.Spec.Loop, e.state.Title))
	offer := deliver.Offer{Run: e.state.ID, Started: e.history.events[0].At, Piece: piece, Base: base, Commit: commit, Draft: draft, Force: e.Spec.Force}
	if e.Spec.Proposes {
		if offer.Branch = stem; piece.Name != "" {
			offer.Branch += "-" + piece.Name
		}
		prompt := e.Secrets.Redact(e.Spec.Prompt)
		offer.Title = text.Line(message, 120)
		if e.history.followUp != "" {
			offer.Title, prompt = subject(prompt), prompt+"\n\nThen: "+e.history.followUp
		}
		if offer.MayMerge, err = e.mayMerge(ctx, piece, commit); err != nil {
			return run.Delivered{}, err
		}
		offer.Body = deliver.Body(e.state, cmp.Or(piece.Task, prompt), changed, draft)
		p, err := e.desk.Propose(ctx, offer)
		declined, ok := errors.AsType[deliver.DeclinedError](err)
		if err == nil && p.Fate == run.FateClosed {
			err = e.note(ctx, "a person has closed "+p.URL+", and it stays closed")
		}
		if !ok {
			return run.Delivered{Branch: p.Branch, Commit: commit, URL: p.URL}, deliver.Fault(err)
		}
		// It has been paid for, so it is kept where the user can have it.
		if err := e.note(ctx, "the change is not pushed: "+declined.Why); err != nil || draft || declined.Rejected {
			return run.Delivered{}, err
		}
	}
	if offer.Branch = e.state.Branch; offer.Branch == "" || e.state.URL != "" {
		offer.Branch = fmt.Sprintf("%s-%s", stem, e.state.ID)
	}
	p, err := e.desk.Branch(ctx, offer)
	return run.Delivered{Branch: p.Branch, Commit: p.Commit}, err
}

// lastCommit puts whatever the tasks of a plan have not committed on top of what they have.
func (e *execution) lastCommit(ctx context.Context, files run.Commit, message string) (run.Commit, error) {
	if rest, err := e.Workspaces.Store.Changed(ctx, e.tip(), files); err != nil || len(rest) == 0 {
		return e.tip(), err
	}
	// It has the time of its verification, so that delivering again makes the very same one.
	return e.Workspaces.Store.Squash(ctx, e.tip(), files, text.Plain(message+"\n\n"+deliver.Trailer+string(e.state.ID)), e.main.memory.verifiedAt)
}

// clearAway follows a scan that found nothing: the loop's issue and its pull requests are for work that is gone.
func (e *execution) clearAway(ctx context.Context) (err error) {
	var closed []string
	if e.Spec.Proposes && !e.Spec.DryRun {
		closed, err = e.desk.Withdraw(ctx, "the scan no longer finds this work")
	}
	if err == nil && e.Spec.Report == run.ToIssue && !e.Spec.DryRun {
		var issue string
		if issue, err = e.desk.CloseReport(ctx); issue != "" {
			closed = append(closed, issue)
		}
	}
	if len(closed) > 0 {
		err = errors.Join(err, e.note(ctx, "closed "+text.List(closed)))
	}
	return deliver.Fault(err)
}
