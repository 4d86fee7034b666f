package app

import (
	"context"

	"pawl/internal/job"
	"pawl/internal/run"
)

// Enqueue checks a request for a goal, and enters it in the ledger as a run that is [run.Queued]. In a fleet it also
// wakes a worker. An error means that there is no queued run.
func (a *App) Enqueue(ctx context.Context, repo string, req job.Request) (run.Run, error) {
	queued, err := a.enqueue(ctx, repo, req)
	return queued, a.Session.RedactError(err)
}

func (a *App) enqueue(ctx context.Context, repo string, req job.Request) (run.Run, error) {
	var err error
	if req.OnWorker, err = a.hasWorkers(ctx, repo); err != nil {
		return run.Run{}, err
	}
	j, err := job.New(ctx, a.Session, req)
	if err != nil {
		return run.Run{}, err
	}
	r, err := a.Session.Home.Runner(ctx)
	if err != nil {
		return run.Run{}, err
	}
	queued, err := r.Enqueue(ctx, j)
	if err != nil {
		return queued, a.Session.Home.WriteError(err)
	}
	if req.OnWorker {
		err = a.Queue.StartGoal(ctx, a.Session.Home, queued)
	}
	return queued, err
}
