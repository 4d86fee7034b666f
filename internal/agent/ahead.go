package agent

import (
	"context"
	"maps"
	"slices"

	"pawl/internal/run"
)

// ahead returns the agent as a step will leave it, if the next call can go out before the step's checkpoint is done.
// That is so when the call is due even if the step turns out to have changed no file, and a step is left after it to act on a notice.
func (a *Agent) ahead(step run.Stepped) *Agent {
	if !a.SlowToSave || a.late != "" || a.step+2 > a.firstStep+a.Limits.Steps {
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
func (a *Agent) overlap(ctx context.Context, step run.Stepped, next *Agent) error {
	called := make(chan attempt)
	go func() { called <- next.call(ctx, 0) }()
	step.Late = true
	err := a.endStep(ctx, step, true, nil)
	// Even after an error the call is left to finish: cut off, it would cost its worst case.
	first := <-called
	if err != nil {
		return err
	}
	return a.takeReply(ctx, first)
}
