package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"pawl/internal/run"
)

const stopPollInterval = 250 * time.Millisecond

// untilStopped calls work with a context that is canceled when another process stops or pauses the run,
// so that a long command or gate does not delay the stop.
func (p *pipeline) untilStopped(ctx context.Context, work func(context.Context, *pipeline) error) error {
	if p.journal.Spec().DryRun {
		return interrupted(ctx, work(ctx, p))
	}
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watcher.Go(func() {
		for tick := time.Tick(stopPollInterval); ; {
			select {
			case <-watched.Done():
				return
			case <-tick:
			}
			// A model call is allowed to finish, because one that is cut off costs its worst case.
			// The ledger refuses the next reservation anyway.
			stop, stopped := errors.AsType[*run.StopError](p.journal.Writer().CheckStopped(ctx))
			if stopped && !p.models.InFlight() {
				cancel(stop)
			}
		}
	})
	return interrupted(watched, work(watched, p))
}

// interrupted replaces an error with an interruption if the context was canceled, because the error is then only
// a consequence of that. A violation is never replaced.
func interrupted(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && err != nil && run.EndOf(err).Outcome != run.Violation {
		return run.Interruption.Errorf("%w", cause)
	}
	return err
}
