package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"pawl/internal/run"
)

const saveGrace = 10 * time.Second

// ahead returns the agent as a step will leave it, if the next call can go out before the step's checkpoint is done.
// That is so when the call is due even if the step turns out to have changed no file, and a step is left between it and the handover to act on a notice.
func (a *Agent) ahead(step run.StepFinished) *Agent {
	if a.MayOverlap == nil || a.late != "" || a.step+3 > a.firstStep+a.Limits.Steps || !a.MayOverlap() {
		return nil
	}
	// No secret may reach the model, so it gets the results as they will be stored.
	stored, err := a.Host.Redact(step)
	if err != nil {
		return nil
	}
	next := *a
	next.turns, next.progress.seen = slices.Clone(a.turns), maps.Clone(a.progress.seen)
	if next.apply(stored); next.question != "" || next.due() != nil {
		return nil
	}
	return &next
}

// overlap makes the next call during a step's checkpoint. The reply is recorded, and its tools run, only after the step is.
func (a *Agent) overlap(ctx context.Context, step run.StepFinished, next *Agent) error {
	called := make(chan attempt)
	go func() { called <- next.call(ctx) }()
	// An interruption waits a little for the checkpoint, since the reply that has been paid for would be lost with it.
	saving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(saveGrace, cancel) })()
	step.Late = true
	err := a.endStep(saving, step, true, nil)
	// Even after an error the call is left to finish: cut off, it would cost its worst case.
	switch first := <-called; {
	case err == nil:
		return a.takeReply(ctx, first)
	case first.receipt == nil || first.receipt.Bill == (run.Bill{}):
		return err
	default:
		return errors.Join(err, a.record(ctx, 1, run.CallFailed{Error: "the reply was dropped, as the step before it did not end well", Bill: first.receipt.Bill, Clock: a.clock}))
	}
}
