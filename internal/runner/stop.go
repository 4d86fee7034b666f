package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"pawl/internal/run"
)

const stopPoll = 250 * time.Millisecond

// watchForStop returns a context that ends when another process stops or pauses the run, so that a long
// command or gate does not hold that up. A model call is left to finish: cut off, it would cost its worst case.
// The ledger refuses the next reservation in any case.
func (e *execution) watchForStop(ctx context.Context) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for tick := time.Tick(stopPoll); e.journal != nil; {
			select {
			case <-watched.Done():
				return
			case <-tick:
			}
			if hindrance, ok := errors.AsType[*run.StopError](e.journal.Hindrance(ctx)); ok && e.calling.Load() == 0 {
				cancel(hindrance)
			}
		}
	})
	return watched, func() {
		cancel(nil)
		watcher.Wait()
	}
}

// Stop asks a live run to stop, and ends one that waits or might go on unasked. It reports whether the run was either.
func (r *Runner) Stop(ctx context.Context, target run.Run) (bool, error) {
	if target.Outcome == run.Running {
		return true, r.Ledger.Stop(ctx, target.ID)
	}
	if !target.Stoppable() {
		return false, nil
	}
	return true, r.dismiss(ctx, target.ID, run.ErrStopped.Error())
}

// dismiss ends a run that waits.
func (r *Runner) dismiss(ctx context.Context, id run.ID, why string) error {
	events, err := r.Ledger.Events(ctx, id, 0)
	if err == nil {
		_, err = r.Ledger.Resume(ctx, id, events[len(events)-1].Seq, run.Event{Fact: run.Ended{Ending: run.Interruption, Detail: why}})
	}
	return err
}
