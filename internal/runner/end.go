package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"pawl/internal/ledger"
	"pawl/internal/model"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
)

// endingOf says how an error ends a run. One with no ending of its own is a fault of this machine: of git, or of the disk.
func endingOf(err error) run.Ended {
	if err == nil {
		return run.Ended{Ending: run.Success}
	}
	if stop, ok := errors.AsType[*run.StopError](err); ok {
		return run.Ended{
			Ending: stop.Ending, Detail: err.Error(), Until: stop.Until, SameAs: stop.SameAs, Next: stop.Next,
			Question: stop.Question, QuestionKind: stop.QuestionKind, Aside: stop.Aside,
		}
	}
	return run.Ended{Ending: run.ErrorSetup, Detail: err.Error()}
}

func refusedKey(err error) bool {
	fault, ok := errors.AsType[*model.Fault](err)
	return ok && fault.Kind == model.Unauthorized
}

// end records how the run ended, and what follows from that for its loop.
func (e *execution) end(ctx context.Context, cause error) error {
	ended := endingOf(cause)
	// A program that cancels its run means that as a person does.
	wished := errors.Is(cause, run.ErrStopped) || errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded)
	ended.BrokenOff = ended.Outcome == run.Interrupted && !wished
	refused := refusedKey(cause)
	if refused && e.Spec.Agent.Unmetered {
		ended.Detail += "\nTo go on, log in with " + e.Spec.Agent.Name + " again"
	} else if refused {
		ended.Detail += "\nTo go on, check " + cmp.Or(e.Model.KeyEnv, "the provider's key_env")
	}
	if e.Spec.DryRun {
		return e.record(ctx, ended) // It has no journal, and nothing follows from it.
	}
	if e.blameless(cause) {
		if err := e.journal.Claim(ctx, ""); err != nil {
			return err
		}
	}
	if refused && e.Spec.Kind == run.KindLoop && !e.reportsByRule() {
		pause := ledger.Pause{Owner: e.owner(), RefusedKey: e.keyDigest(), Why: "the loop is paused until its key changes, as that was refused in run " + string(e.state.ID)}
		if err := errors.Join(e.Ledger.Pause(ctx, pause), e.note(ctx, "the loop is paused until its key changes, or until `pawl unpause "+e.Spec.Loop+"`")); err != nil {
			return err
		}
	}
	if err := e.countStreak(ctx, ended); err != nil {
		return err
	}
	return e.record(ctx, ended)
}

// pauseAfter is how many runs in a row may end in a violation, or in the same error.
const pauseAfter = 3

// countStreak resets a loop's record for a violation, and pauses a loop that keeps ending badly. A change of its declaration is a fresh start.
func (e *execution) countStreak(ctx context.Context, ended run.Ended) error {
	const memo = "streak"
	if e.Spec.Kind != run.KindLoop {
		return nil
	}
	how, what := "", "a violation"
	switch ended.Outcome {
	case run.Violation:
		how = text.Digest(e.Spec.Declaration)
		if err := readiness.ResetRecord(ctx, e.Ledger, e.Spec, "the violation of run "+string(e.state.ID)); err != nil {
			return err
		}
	case run.Errored:
		if ended.IsOutage() {
			return nil // An outage ends by itself, and a pause would outlast it.
		}
		how, what = text.Digest(e.Spec.Declaration, ended.String(), text.WithoutTimings(ended.Detail)), "the same "+ended.String()
	case run.Interrupted, run.Skipped:
		if ended.Ending != run.SkipNoWork {
			return nil
		}
	default:
	}
	last, err := e.Ledger.Memo(ctx, e.owner(), memo)
	if err != nil || last+how == "" || how != "" && e.state.Resumes > 0 {
		return err
	}
	// The streak is its kind, with a mark for each run.
	streak := how
	if how != "" && strings.HasPrefix(last, how) {
		streak = last + "+"
	}
	if strings.Count(streak, "+")+1 >= pauseAfter {
		why := fmt.Sprintf("the loop is paused, as %d runs in a row ended in %s", pauseAfter, what)
		streak, err = "", errors.Join(e.Ledger.Pause(ctx, ledger.Pause{Owner: e.owner(), Why: why}), e.note(ctx, why+": `pawl unpause "+e.Spec.Loop+"` lifts that"))
	}
	return errors.Join(err, e.Ledger.SetMemo(ctx, e.owner(), memo, streak))
}
