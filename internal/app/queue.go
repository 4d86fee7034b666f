package app

import (
	"context"

	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// Queue hands runs to a fleet's workers.
type Queue interface {
	// Has reports whether the repository identified by key belongs to the fleet.
	Has(ctx context.Context, h *home.Home, key string) (bool, error)
	// RunLoop has a worker start a loop, and follows the run until it ends.
	RunLoop(ctx context.Context, h *home.Home, loop ledger.RepoLoop, force bool, watch runlog.Watcher) (run.Run, error)
	// Continue has a worker continue a run, and follows the run until it ends.
	Continue(ctx context.Context, h *home.Home, r runlog.Record, c job.Continuation, watch runlog.Watcher) (run.Run, error)
	// StartGoal has a worker start a goal that is [run.Queued].
	StartGoal(ctx context.Context, h *home.Home, goal run.Run) error
}

// hasWorkers reports whether the runs of a repository must be sent to the queue.
func (a *App) hasWorkers(ctx context.Context, key string) (bool, error) {
	if a.Queue == nil {
		return false, nil
	}
	return a.Queue.Has(ctx, a.Session.Home, key)
}
