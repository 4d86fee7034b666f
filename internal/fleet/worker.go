package fleet

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/app"
)

// patience is the attempt from which a missing key or remote counts as a mistake. Getting there takes about three minutes.
const patience = 20

// Work takes runs from the queue until the context ends, with at most perRepo of one repository under way in the whole fleet.
func (f *Fleet) Work(ctx context.Context, s *app.Service, perRepo int) error {
	c, err := f.connect(ctx, s.Log)
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	w := worker.New(c, queue(), worker.Options{
		MaxConcurrentActivityExecutionSize: s.Parallel, WorkerStopTimeout: time.Minute, OnFatalError: func(err error) { failed <- err },
		// Else the worker that has a workflow would keep its activity, with others idle.
		DisableEagerActivities: true,
		// A machine that is busy with tests may be slow.
		DeadlockDetectionTimeout: heartbeatTimeout,
	})
	registerWorkflows(w)
	w.RegisterActivityWithOptions(func(ctx context.Context, t app.Ticket) (app.TicketState, error) {
		// The run goes on if Temporal does not answer. Only the ledger can take it away.
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go beat(ctx)
		t.Last = activity.GetInfo(ctx).Attempt >= patience
		state, err := s.Attempt(t, perRepo)
		if errors.Is(err, app.ErrNoRoom) {
			return state, temporal.NewApplicationErrorWithOptions(err.Error(), "no-room", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
		} else if err != nil {
			// The cause may quote anything, so it stays out of the history.
			s.Log.Warn("an attempt has failed, and will be made again", "url", t.URL, "loop", t.Loop, "run", t.Run, "error", err.Error())
			return state, errors.New("the attempt has failed: the worker's log says why")
		}
		return state, nil
	}, activity.RegisterOptions{Name: attemptActivity})
	if err := w.Start(); err != nil {
		return app.MachineError{Err: err}
	}
	defer w.Stop()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return app.MachineError{Err: err}
	}
}

// workflowRegistry is a worker, or a replayer of histories.
type workflowRegistry interface {
	RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions)
}

func registerWorkflows(w workflowRegistry) {
	w.RegisterWorkflowWithOptions(slot, workflow.RegisterOptions{Name: slotWorkflow})
	w.RegisterWorkflowWithOptions(carry, workflow.RegisterOptions{Name: runWorkflow})
	w.RegisterWorkflowWithOptions(tend, workflow.RegisterOptions{Name: tendWorkflow})
}

func beat(ctx context.Context) {
	for tick := time.Tick(time.Second); ; activity.RecordHeartbeat(ctx) {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
