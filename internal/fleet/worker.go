package fleet

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/service"
)

// workerOptions say how a worker takes items.
type workerOptions struct {
	// Parallel limits the runs on this worker, and PerRepo those of one repository in the entire fleet.
	Parallel, PerRepo int
	// Listen, if set, is the address at which to serve metrics.
	Listen string
}

// work takes items from the queue until the context ends.
func (f *Fleet) work(ctx context.Context, s *service.Service, options workerOptions) error {
	c, err := f.connect(ctx, s.Log)
	if err != nil {
		return err
	}
	if options.Listen != "" {
		server, err := serveMetrics(ctx, s, options.Listen)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	tuner, slots, err := newTuner(options.Parallel)
	if err != nil {
		return err
	}
	p := &processor{service: s, roster: newRoster(s, f.interval()), slots: slots, perRepo: options.PerRepo}
	if err := p.roster.announce(ctx); err != nil {
		return home.MachineError{Err: err}
	}
	failed := make(chan error, 1)
	w := worker.New(c, taskQueue(), worker.Options{
		Tuner:             tuner,
		WorkerStopTimeout: time.Minute,
		OnFatalError:      func(err error) { failed <- err },
		// Otherwise the worker that runs a workflow would keep its activity, even while other workers are idle.
		DisableEagerActivities: true,
		// A machine that is busy with tests may be slow.
		DeadlockDetectionTimeout:     heartbeatTimeout,
		MaxHeartbeatThrottleInterval: heartbeatTimeout / 5,
	})
	registerWorkflows(w)
	w.RegisterActivityWithOptions(p.processItem, activity.RegisterOptions{Name: processActivityName})
	if err := w.Start(); err != nil {
		return home.MachineError{Err: err}
	}
	defer w.Stop()

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { f.keepAnnouncing(ctx, p.roster) })
	background.Go(func() { f.keepUp(ctx, s, p.roster) })
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return home.MachineError{Err: err}
	}
}

// keepAnnouncing announces a worker for as long as it reaches Temporal, without which it gets no work.
func (f *Fleet) keepAnnouncing(ctx context.Context, r *roster) {
	for sleep(ctx, f.interval()) {
		_, err := f.queued(ctx)
		if err == nil {
			err = r.announce(ctx)
		}
		r.service.Warn("the worker could not announce itself", err)
		r.service.Housekeep()
	}
}

// processor is the part of a worker that processes items.
type processor struct {
	service *service.Service
	roster  *roster
	slots   *restingSlots
	perRepo int
}

// processItem is the only activity. Its context governs only the heartbeats: the run continues even if Temporal does
// not answer, and only the ledger can take the run away from this worker.
func (p *processor) processItem(ctx context.Context, item Item) (Status, error) {
	a := &attempt{
		processor: p,
		item:      item,
		owner:     ledger.RepoLoop{Repo: git.KeyForURL(item.URL), Loop: item.Loop},
		queued:    activity.GetInfo(ctx).ScheduledTime,
		failures:  failures{},
	}
	_ = activity.GetHeartbeatDetails(ctx, &a.failures) // The first attempt has none.
	release, err := a.acquire()
	if err != nil {
		return Status{}, a.retry(err)
	}
	defer release()

	stopHeartbeats := a.sendHeartbeats(ctx)
	status, err := a.process(p.service.Context()) //nolint:contextcheck // See above.
	stopHeartbeats()
	if err != nil {
		activity.RecordHeartbeat(ctx, a.failures)
		return status, a.retry(err)
	}
	return status, nil
}

// sendHeartbeats tells Temporal that the item is in good hands, but only while this worker holds it in the ledger.
func (a *attempt) sendHeartbeats(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	details := maps.Clone(a.failures)
	var sender sync.WaitGroup
	sender.Go(func() {
		for sleep(ctx, time.Second) && a.service.Runner.Locks.Held(a.lock) {
			activity.RecordHeartbeat(ctx, details)
		}
	})
	return func() {
		cancel()
		sender.Wait()
	}
}

// retry returns the error that has Temporal try the item again, and rests the worker if the cause is its own.
func (a *attempt) retry(cause error) error {
	options := temporal.ApplicationErrorOptions{
		Category:       temporal.ApplicationErrorCategoryBenign,
		NextRetryDelay: time.Second,
	}
	switch {
	case a.service.Context().Err() != nil:
		cause = errLeft // The worker is stopping, which is the likely cause.
	case errors.Is(cause, errBusy):
		options.NextRetryDelay = 0 // The retry policy applies.
	case errors.Is(cause, errLeft):
		a.slots.rest(false)
	case errors.Is(cause, errInterrupted):
	default:
		if _, isCounted := errors.AsType[failedError](cause); !isCounted {
			a.slots.rest(true) // This worker has lost the ledger.
		}
		// The error may quote anything, so it is kept out of the workflow's history.
		a.service.Log.Warn("an attempt has failed, and will be made again",
			"url", a.item.URL, "loop", a.item.Loop, "run", a.item.Run, "error", cause.Error())
		cause = errors.New("the attempt has failed: the worker's log says why")
		options = temporal.ApplicationErrorOptions{NextRetryDelay: a.failures.delay()}
	}
	return temporal.NewApplicationErrorWithOptions(cause.Error(), "retry", options)
}

// workflowRegistry is a worker, or a replayer of histories.
type workflowRegistry interface {
	RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions)
}

func registerWorkflows(w workflowRegistry) {
	w.RegisterWorkflowWithOptions(slotWorkflow, workflow.RegisterOptions{Name: slotWorkflowName})
	w.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: runWorkflowName})
	w.RegisterWorkflowWithOptions(process, workflow.RegisterOptions{Name: dutyWorkflowName})
	w.RegisterWorkflowWithOptions(pullsWorkflow, workflow.RegisterOptions{Name: pullsWorkflowName})
}
