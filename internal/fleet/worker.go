package fleet

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/home"
	"pawl/internal/queue"
	"pawl/internal/service"
)

// maxTransientTries is the try from which a missing key or an unreachable remote counts as a mistake.
// It takes about three minutes to get there.
const maxTransientTries = 20

// Work takes runs from the queue until the context ends. This worker has at most parallel runs in progress, and the
// entire fleet has at most perRepo runs of one repository in progress.
func (f *Fleet) Work(ctx context.Context, s *service.Service, parallel, perRepo int) error {
	c, err := f.connect(ctx, s.Log)
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	w := worker.New(c, taskQueue(), worker.Options{
		MaxConcurrentActivityExecutionSize: parallel,
		WorkerStopTimeout:                  time.Minute,
		OnFatalError:                       func(err error) { failed <- err },
		// Otherwise the worker that runs a workflow would keep its activity, even while other workers are idle.
		DisableEagerActivities: true,
		// A machine that is busy with tests may be slow.
		DeadlockDetectionTimeout: heartbeatTimeout,
	})
	registerWorkflows(w)
	w.RegisterActivityWithOptions(func(ctx context.Context, item queue.Item) (queue.Status, error) {
		return processItem(ctx, s, item, perRepo)
	}, activity.RegisterOptions{Name: processActivityName})
	if err := w.Start(); err != nil {
		return home.MachineError{Err: err}
	}
	defer w.Stop()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return home.MachineError{Err: err}
	}
}

// processItem is the only activity. Its context governs only the heartbeats: the run continues even if Temporal does
// not answer, and only the ledger can take the run away from this worker.
func processItem(ctx context.Context, s *service.Service, item queue.Item, perRepo int) (queue.Status, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go sendHeartbeats(ctx)

	item.OutOfRetries = activity.GetInfo(ctx).Attempt >= maxTransientTries
	status, err := s.Worker.Process(item, perRepo)
	switch {
	case err == nil:
		return status, nil
	case errors.Is(err, service.ErrBusy):
		options := temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign}
		return status, temporal.NewApplicationErrorWithOptions(err.Error(), "no-room", options)
	default:
		// The error may quote anything, so it is kept out of the workflow's history.
		s.Log.Warn("an attempt has failed, and will be made again",
			"url", item.URL, "loop", item.Loop, "run", item.Run, "error", err.Error())
		return status, errors.New("the attempt has failed: the worker's log says why")
	}
}

func sendHeartbeats(ctx context.Context) {
	ticks := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			activity.RecordHeartbeat(ctx)
		}
	}
}

// workflowRegistry is a worker, or a replayer of histories.
type workflowRegistry interface {
	RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions)
}

func registerWorkflows(w workflowRegistry) {
	w.RegisterWorkflowWithOptions(slotWorkflow, workflow.RegisterOptions{Name: slotWorkflowName})
	w.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: runWorkflowName})
	w.RegisterWorkflowWithOptions(pullsWorkflow, workflow.RegisterOptions{Name: pullsWorkflowName})
}
