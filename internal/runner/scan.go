package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// scan looks for work at no cost. Work that was handled already counts as none.
func (e *execution) scan(ctx context.Context) (run.Scanned, error) {
	if err := e.note(ctx, e.Spec.Notes...); err != nil {
		return run.Scanned{}, err
	}
	stored := func(ctx context.Context) error { return e.chooseLevel(ctx, onlyStored) }
	for _, step := range []func(context.Context) error{e.learnFates, e.watchMerges, stored, e.land} {
		if err := step(ctx); err != nil {
			return run.Scanned{}, err
		}
	}
	if e.Spec.Tends {
		return run.Scanned{}, run.SkipUnchanged.Because("it only looked after its pull requests")
	}
	return e.findWork(ctx)
}

// findWork has the pattern scan. Only with work is the level worth measuring, and if that lowers it to L1, the pattern looks again.
func (e *execution) findWork(ctx context.Context) (run.Scanned, error) {
	found, err := e.pattern.Scan(ctx, site{e})
	if err == nil && !found.Work {
		if found.Clean {
			err = e.clearAway(ctx)
		}
		return run.Scanned{}, cmp.Or(err, run.SkipNoWork.Because("%s", cmp.Or(found.Text, "the scan found nothing to do")))
	}
	found.Piece = e.piece(found)
	scanned := run.Scanned{Findings: found.Text, Data: found.Data, Item: e.item(found), Piece: found.Piece, Base: found.Base, FromRed: found.FromRed}
	if err == nil && e.Slot != nil && scanned.Item == "" {
		err = e.yieldToWaiting(ctx)
	}
	if err == nil {
		scanned.Withheld, err = e.admitWork(ctx, found)
	}
	if scanned.Withheld != "" && found.Digest != "" {
		// To have reported findings is not to have tried their change.
		found.Digest += " withheld"
		scanned.Item, err = e.item(found), e.checkHistory(ctx, found)
	}
	if err == nil && scanned.Withheld == "" && e.Spec.Level.Writes() {
		effort := measuring
		if found.FromRed {
			effort = measuringFromRed
		}
		if err = e.chooseLevel(ctx, effort); err == nil && !e.Spec.Level.Writes() {
			return e.findWork(ctx)
		}
	}
	if found.Report != "" && endingOf(err).Ending != run.SkipUnchanged {
		err = errors.Join(err, e.record(ctx, run.Reported{Text: found.Report, Findings: found.Keys}))
	}
	if found.Clipped {
		found.Notes = append(found.Notes, fmt.Sprintf("the scan's output is too long, so the agent gets only its start and its end (%d bytes)", len(found.Text)))
	}
	if err == nil {
		err = e.note(ctx, found.Notes...)
	}
	return scanned, err
}

// yieldToWaiting keeps a loop that cannot tell its work apart from paying for the same question at each slot.
func (e *execution) yieldToWaiting(ctx context.Context) error {
	waiting, err := e.Ledger.Page(ctx, ledger.Page{Owner: e.owner(), Outcome: run.Waiting, Limit: 1})
	if err != nil || len(waiting) == 0 || !waiting[0].ResumeAt.IsZero() {
		return err
	}
	return run.SkipParked.Because("run %s waits for you: answer it, or stop it", waiting[0].ID)
}

// learnFates has a loop learn what became of earlier changes. A run that waits on a draft which has been decided waits no longer.
func (e *execution) learnFates(ctx context.Context) error {
	if e.Spec.Kind != run.KindLoop {
		return nil
	}
	decided, err := e.desk.LearnFates(ctx, e.Spec.Base.Commit)
	for _, p := range decided {
		if earlier, known := (site{e}).Run(ctx, p.Run); known && earlier.Outcome == run.Waiting && !e.Spec.DryRun {
			err = errors.Join(err, e.dismiss(ctx, p.Run, fmt.Sprintf("its pull request was %s", p.Fate)))
		}
	}
	return err
}

// piece returns the piece of work of some findings. Unless the pattern says otherwise, other findings are another piece.
func (e *execution) piece(found pattern.Findings) run.Piece {
	switch work := text.Digest(e.Spec.Prompt, found.Digest)[:12]; {
	case found.Piece.Work != "":
		return found.Piece
	case e.Spec.Kind != run.KindLoop:
		return e.ownPiece()
	default:
		return run.Piece{Work: work, Name: work[:7], Digest: cmp.Or(found.Digest, string(e.Spec.Base.Commit))}
	}
}

// ownPiece is the piece of work of a goal, which no other run shares.
func (e *execution) ownPiece() run.Piece {
	return run.Piece{Work: string(e.state.ID), Name: string(e.state.ID)}
}

// rebase has a run that has not begun its work start from another commit.
func (e *execution) rebase(ctx context.Context, base run.Base) error {
	e.dropLease()
	e.Spec.Base = base
	if err := e.keepCommit(ctx, run.MainTask, 0, base.Commit); err != nil {
		return err
	}
	return e.record(ctx, run.Admitted{Spec: e.Spec})
}

// supersede ends the loop's earlier runs that wait for their quota, so that they do not pile up. One
// that has paid for some of its work keeps its place until its time to resume.
func (e *execution) supersede(ctx context.Context) error {
	if e.Spec.Kind != run.KindLoop || e.Spec.DryRun {
		return nil
	}
	waiting, err := e.Ledger.OutOfQuota(ctx, e.owner())
	for _, earlier := range waiting {
		if earlier.Steps > 0 && !earlier.ResumeDue(time.Now()) && !e.Spec.Force {
			return run.SkipParked.Because("run %s is under way, and waits for its quota until %s", earlier.ID, earlier.ResumeAt.Format(time.RFC3339))
		}
		err = errors.Join(err, e.dismiss(ctx, earlier.ID, "run "+string(e.state.ID)+" took its place"))
	}
	return err
}

// rehearsal ends a dry run with what a real one would spend and write.
func (e *execution) rehearsal(ctx context.Context, scanned run.Scanned) error {
	limit, err := e.spendLimit(ctx)
	if err != nil {
		return err
	}
	var gates, writes []string
	for _, gate := range e.Spec.Gates {
		gates = append(gates, gate.Name)
	}
	if passing := " if its gates pass (" + strings.Join(gates, ", ") + ")"; e.Spec.Proposes {
		writes = append(writes, "push a branch and open or update its pull request"+passing)
	} else if e.Spec.Level.Writes() {
		writes = append(writes, "deliver a branch "+git.BranchPrefix+slug(e.Spec.Loop)+"-…"+passing)
	}
	if e.Spec.Report == run.ToIssue {
		writes = append(writes, "put its report in the loop's issue")
	}
	spends := fmt.Sprintf("at most %s on %s", limit, e.Spec.Model)
	if e.Spec.Agent.Unmetered {
		spends = "an unmetered amount on the login of " + e.Spec.Agent.Name
	} else if e.Spec.Model == "" {
		spends = "nothing"
	}
	if e.state.ByRule {
		scanned.Findings = "" // The report has them.
	}
	return run.SkipDryRun.Because("there is work. A real run would spend %s, and %s.\n%s",
		spends, cmp.Or(strings.Join(writes, ", and "), "write nothing but its report"), text.Clip(scanned.Findings, 2000))
}

// spendLimit returns the smaller of the run's cap and the room that is left under the caps of the day, week and month.
func (e *execution) spendLimit(ctx context.Context) (run.Money, error) {
	limit := e.Spec.RunCap()
	for _, c := range e.Spec.Caps {
		if c.Period == run.PerRun {
			continue
		}
		room, err := e.Ledger.Room(ctx, e.owner(), c)
		if err != nil {
			return 0, err
		}
		limit = min(limit, room.Hope) // A call in flight may still give its reservation back.
	}
	return limit, nil
}
