package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"pawl/internal/run"
)

// A checkpoint of a large workspace is slow, so the agent can make the next model call while the checkpoint runs.

// checkpointGrace is how long an interruption waits for a checkpoint that overlaps a model call.
const checkpointGrace = 10 * time.Second

// afterStep returns a copy of the agent with a step applied, or nil if the next model call must wait for the step's
// checkpoint. The call can start early only if it is needed even when the step turns out to have changed no file, and
// if the model has another step before the handover in which to act on a notice from the checkpoint.
func (a *Agent) afterStep(step run.StepFinished) *Agent {
	const stepsNeeded = 3 // The early call, a step for the notice, and the handover.
	if a.MayOverlap == nil || a.lateNotice != "" || a.step+stepsNeeded > a.lastStep() || !a.MayOverlap() {
		return nil
	}
	// No secret may reach the model, so the model gets the results as they will be stored.
	stored, err := a.Host.Redact(step)
	if err != nil {
		return nil
	}
	next := *a
	next.turns = slices.Clone(a.turns)
	next.progress.seen = maps.Clone(a.progress.seen)
	next.apply(stored)
	if next.questionID != "" || next.actionBeforeStep() != nil {
		return nil
	}
	return &next
}

// overlap makes the next model call during a step's checkpoint.
// The reply is recorded, and its tools run, only after the step has been recorded.
func (a *Agent) overlap(ctx context.Context, step run.StepFinished, next *Agent) error {
	sent := make(chan callResult)
	go func() { sent <- next.send(ctx) }()

	// An interruption waits a little for the checkpoint, because a reply that has been paid for would be lost with it.
	saveCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(checkpointGrace, cancel) })
	defer stop()
	step.CheckpointLate = true
	err := a.finishStep(saveCtx, step, true, nil)

	// The call finishes even after an error, because a canceled call is billed at its worst case.
	result := <-sent
	if err == nil {
		return a.finishCall(ctx, result)
	}
	if result.receipt == nil || result.receipt.Bill == (run.Bill{}) {
		return err
	}
	return errors.Join(err, a.record(ctx, 1, run.CallFailed{
		Error:    "the reply was dropped because the step before it failed",
		Bill:     result.receipt.Bill,
		WorkTime: a.workTime,
	}))
}
