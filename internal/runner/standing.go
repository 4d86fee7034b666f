package runner

import (
	"context"
	"fmt"

	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// parkAfter is how many runs may give up on the same work before no more is spent on it.
const parkAfter = 2

// item identifies some findings under this declaration, across runs. It is empty where a run always has work.
func (e *execution) item(found pattern.Findings) string {
	if found.Digest == "" {
		return ""
	}
	// What was only reported is worth another look with a model, or with the right to change it.
	digest := found.Digest
	if !e.Spec.HasAgent() {
		digest += " by rule"
	}
	if e.Spec.Lowered() {
		digest += " lowered"
	}
	return text.Digest(e.Spec.Declaration, digest)
}

// admitWork returns the error that skips some findings. A report by rule is made even if its change must wait, and withheld then says why.
func (e *execution) admitWork(ctx context.Context, found pattern.Findings) (withheld string, err error) {
	if err := e.supersede(ctx); err != nil {
		return "", err
	}
	if err := e.checkHistory(ctx, found); err != nil {
		return "", err
	}
	if err = e.checkPulls(ctx, found); err == nil && e.opensPulls(found) && e.Spec.Kind == run.KindLoop {
		err = e.desk.CheckRoom(ctx, found.Piece, e.Spec.MaxOpen)
	}
	if e.reportsByRule() && endingOf(err).Outcome == run.Skipped {
		return err.Error(), nil
	}
	return "", err
}

func (e *execution) opensPulls(found pattern.Findings) bool {
	return e.Spec.Proposes && !found.Piece.FollowsUp
}

// checkPulls goes by what became of the work's pull request. That also shows, before anything is spent, that the forge takes the token.
func (e *execution) checkPulls(ctx context.Context, found pattern.Findings) error {
	if !e.opensPulls(found) {
		return nil
	}
	return e.desk.Check(ctx, found.Piece, e.Spec.Force)
}

// checkHistory goes by what earlier runs made of the same findings.
func (e *execution) checkHistory(ctx context.Context, found pattern.Findings) error {
	if found.Digest == "" || e.Spec.Force {
		return nil
	}
	history, err := e.Ledger.History(ctx, e.owner(), e.item(found))
	if err == nil && history.Last != "" {
		err = site{e}.Undelivered(ctx, history.Last)
	}
	// A scan that found nothing has closed what was on the forge, so findings that come back are news.
	back := history.Cleared && (e.reportsByRule() || e.desk.Forge != nil)
	switch {
	case err != nil:
		return err
	case history.Done != "" && !back:
		return &run.StopError{Ending: run.SkipUnchanged, SameAs: history.Done, Cause: fmt.Errorf("the scan found the same as for run %s, which is done", history.Done)}
	case history.Waiting != "":
		return run.SkipParked.Because("run %s has these same findings, and waits for you", history.Waiting)
	case history.Misses >= parkAfter:
		return run.SkipParked.Because("%d runs have given up on these same findings", history.Misses)
	default:
		return nil
	}
}

// blameless reports whether a failure says nothing of the work, and so does not count towards parking it: a refused key, an outage, or a cap that was spent already.
func (e *execution) blameless(failure error) bool {
	ended := endingOf(failure)
	return refusedKey(failure) || ended.IsOutage() || ended.Ending == run.HaltBudget && !ended.Until.IsZero() && e.state.Steps == 0 && !e.hasLogin
}

// missed reports whether a failure counts against its item, as [ledger.History] will have it, and whether that parks it.
func (e *execution) missed(ctx context.Context, item string, failure error) (missed, parked bool, err error) {
	outcome := endingOf(failure).Outcome
	gaveUp := outcome == run.Failed || outcome == run.Halted || outcome == run.Violation || outcome == run.Errored && e.state.Cost > 0
	if !gaveUp || e.blameless(failure) {
		return false, false, nil
	}
	history, err := e.Ledger.History(ctx, e.owner(), item)
	return true, history.Misses+1 >= parkAfter, err
}
