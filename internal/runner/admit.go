package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"pawl/internal/crash"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// heading marks a title in Markdown, as a spec begins with.
var heading = regexp.MustCompile(`^#+ `)

// RefusedError says why a run cannot be resumed at this moment. The run is left as it was.
type RefusedError struct{ Cause error }

func (e RefusedError) Error() string { return e.Cause.Error() }

func (e RefusedError) Unwrap() error { return e.Cause }

// admit takes the locks, checks pauses and period caps, and enters the run in the ledger with its
// frozen declaration. A new run is entered even if it is turned away, and refusal then ends it.
func (e *execution) admit(ctx context.Context) (refusal, err error) {
	spec := e.Spec
	if spec.DryRun {
		dry := *e.Runner
		dry.Ledger = dry.Ledger.Discarding()
		e.Runner = &dry
	}
	e.state = run.Run{
		ID: cmp.Or(e.Resume, e.ID, run.NewID()), Kind: spec.Kind, Repo: spec.Repo, Loop: spec.Loop,
		Title: text.Line(heading.ReplaceAllString(e.Secrets.Redact(cmp.Or(spec.Prompt, spec.Loop)), ""), titleWidth), Level: spec.Level, Base: spec.Base.Commit, Gates: []run.GateResult{}, Slot: e.Slot,
	}
	if e.Slot != nil {
		// Else of two schedulers one could get the loop's lock, and the other its slot.
		release, err := e.await(ctx, "slot-"+text.Digest(spec.Repo, spec.Loop))
		if err != nil {
			return nil, err
		}
		defer release()
	}
	refusal = e.check(ctx)
	if _, refused := errors.AsType[*run.StopError](refusal); refusal != nil && !refused {
		return nil, refusal
	} else if e.ID != "" && endingOf(refusal).Ending == run.SkipBusy {
		return nil, RefusedError{refusal}
	}
	facts := []run.Fact{run.Began{Stage: run.StageAdmit}, run.Admitted{Spec: spec}}
	if e.Resume != "" {
		if refusal != nil {
			return nil, RefusedError{refusal}
		}
		facts[0] = run.Resumed{}
	}
	if err := e.enter(ctx, append(facts, e.Then...)); err != nil || spec.DryRun {
		return refusal, err
	}
	if refusal == nil {
		refusal = e.warnOfRestart(ctx)
	}
	// A collection leaves alone only what a run holds.
	for name, m := range e.history.tasks {
		for line, head := range m.heads {
			refusal = cmp.Or(refusal, e.keepCommit(ctx, name, line, cmp.Or(head, e.state.Base)))
		}
	}
	return refusal, nil
}

// warnOfRestart has the first run in a ledger that replaces a lost one say so.
func (e *execution) warnOfRestart(ctx context.Context) error {
	warning, err := e.Ledger.RestartWarning(ctx)
	if warning == "" || err != nil {
		return err
	}
	if err := e.note(ctx, warning); err != nil {
		return err
	}
	return e.Ledger.ClearRestartWarning(ctx)
}

// check returns a [run.StopError] if the run may not start now.
func (e *execution) check(ctx context.Context) error {
	if !e.Spec.DryRun {
		if err := e.hold(runLock(e.state.ID), "the run is under way"); err != nil {
			return err
		}
	}
	if e.Spec.Kind == run.KindLoop && !e.Spec.DryRun {
		if err := e.hold("loop-"+text.Digest(e.Spec.Repo, e.Spec.Loop), "another run of "+e.Spec.Loop+" is under way"); err != nil {
			return err
		}
	}
	if err := e.checkPause(ctx); err != nil {
		return err
	}
	// A report by rule costs nothing, and nor may what is left of a run that goes on. If more is needed, the meter halts it.
	for _, c := range e.Spec.Caps {
		if c.Period == run.PerRun || e.Model.Price.Free() || e.Spec.Agent.Unmetered || e.Resume != "" || e.reportsByRule() {
			continue
		}
		room, err := e.Ledger.Room(ctx, e.owner(), c)
		if err != nil {
			return err
		}
		if room.Hope == 0 {
			return c.Halt(fmt.Errorf("the cap of %s is spent: wait for the next %s (UTC), or raise it", c, c.Period))
		}
	}
	return nil
}

// await takes a lock that others hold only for a moment.
func (e *execution) await(ctx context.Context, name string) (release func(), err error) {
	for release == nil && err == nil {
		if release, err = e.Locks.Try(name); release == nil && err == nil {
			time.Sleep(10 * time.Millisecond)
			err = ctx.Err()
		}
	}
	return release, err
}

// hold takes a lock for the rest of the run.
func (e *execution) hold(name, busy string) error {
	release, err := e.Locks.Try(name)
	if release == nil {
		return cmp.Or(err, run.SkipBusy.Because("%s", busy))
	}
	e.release = append(e.release, release)
	return err
}

func (e *execution) checkPause(ctx context.Context) error {
	pause, err := e.Ledger.Paused(ctx, e.owner())
	switch {
	case err != nil || pause == nil:
		return err
	case pause.RefusedKey != "" && (pause.RefusedKey != e.keyDigest() || e.Resume != ""):
		return e.Ledger.Unpause(ctx, pause.Owner)
	default:
		return run.SkipPaused.Because("%s. To lift that: %s", pause.Why, text.Line("pawl unpause "+pause.Loop, 100))
	}
}

// keyDigest tells one key from another, and is too short to say more about it.
func (e *execution) keyDigest() string {
	return text.Digest(e.Model.Endpoint.BaseURL, e.Model.Endpoint.Key+e.Outside.LoginDigest)[:8]
}

// enter writes the job's opening facts in one transaction, so that no run is ever in the ledger without its spec.
func (e *execution) enter(ctx context.Context, facts []run.Fact) (err error) {
	events := slices.Clone(e.Past)
	for _, fact := range facts {
		if fact, err = e.Redact(fact); err != nil {
			return err
		}
		events = append(events, run.Event{At: time.Now(), Kind: fact.Kind(), Fact: fact})
	}
	switch {
	case e.Spec.DryRun:
		e.state.ID = ""
	case e.Resume == "":
		e.journal, err = e.Ledger.Begin(ctx, e.state, events...)
	default:
		e.journal, err = e.Ledger.Resume(ctx, e.Resume, e.Past[len(e.Past)-1].Seq, events[len(e.Past):]...)
	}
	if errors.Is(err, ledger.ErrFenced) || errors.Is(err, ledger.ErrSlotTaken) {
		return RefusedError{err}
	} else if err != nil {
		return err
	}
	crash.Point("admitted")
	for _, event := range events[:len(e.Past)] {
		e.absorb(event)
	}
	if e.Resume != "" {
		// The charges know of calls that were cut short with the last process.
		stored, err := e.Ledger.Find(ctx, e.Resume)
		if err != nil {
			return err
		}
		e.state.Cost = stored.Cost
	}
	for _, event := range events[len(e.Past):] {
		e.absorb(event)
		e.Watch(e.state, event)
	}
	return nil
}

func (e *execution) owner() ledger.Owner { return ledger.Owner{Repo: e.Spec.Repo, Loop: e.Spec.Loop} }
