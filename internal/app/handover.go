package app

import (
	"context"
	"errors"

	"pawl/internal/history"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/queue"
	"pawl/internal/run"
)

// Enqueue checks a request for a goal, and enters it in the ledger as a run that is [run.Queued]. In a fleet it also
// wakes a worker. An error means that there is no queued run.
func (a *App) Enqueue(ctx context.Context, repo string, req job.Request) (run.Run, error) {
	queued, err := a.enqueue(ctx, repo, req)
	return queued, a.Session.RedactError(err)
}

func (a *App) enqueue(ctx context.Context, repo string, req job.Request) (run.Run, error) {
	remote, err := a.queuedRepoURL(ctx, repo)
	if err != nil {
		return run.Run{}, err
	}
	req.OnWorker = remote != ""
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
	if remote == "" {
		return queued, nil
	}
	if err := a.Queue.Wake(ctx, queue.Item{URL: remote, Run: queued.ID}); err != nil {
		_, endErr := history.EndQueuedRun(ctx, r.Ledger, queued.ID, run.ErrorSetup, err)
		return queued, home.MachineError{Err: errors.Join(err, endErr)}
	}
	return queued, nil
}
