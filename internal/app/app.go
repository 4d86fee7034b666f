// Package app starts, continues and stops runs. It is what the command line, the service and the Go API have in common.
//
// A request is resolved into a job by package job, and the job is carried out by package runner.
package app

import (
	"context"
	"errors"

	"pawl/internal/disk"
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// App starts and continues runs in one session.
type App struct {
	Session *home.Session
	// Queue, if set, sends the runs of a fleet's repositories to the fleet's workers.
	Queue Queue
	// Unattended is true if no user is watching. Goals then send notifications too, as loops always do.
	Unattended bool
	// Measure, if set, gets the events of the runs that this process carries out, and not of those that it follows.
	Measure runlog.Watcher
	// PassOn is [runner.Job.PassOn].
	PassOn func(run.Run, run.Ended) bool

	notifyErr error
}

// Run carries out a request. How the run ends is its outcome and not an error.
// An error means that there was no run, or that the ledger failed.
func (a *App) Run(ctx context.Context, req job.Request, watch runlog.Watcher) (run.Run, error) {
	j, err := job.New(ctx, a.Session, req)
	if err != nil {
		return run.Run{}, a.Session.RedactError(err)
	}
	return a.runJob(ctx, j, req.Overrides, watch)
}

// Benchmark carries out a benchmark on this machine. Its errors are as for [App.Run].
func (a *App) Benchmark(ctx context.Context, req job.BenchmarkRequest, watch runlog.Watcher) (run.Run, error) {
	j, err := job.NewBenchmark(ctx, a.Session, req)
	if err != nil {
		return run.Run{}, a.Session.RedactError(err)
	}
	return a.runJob(ctx, j, req.Overrides, watch)
}

// RunLoop starts a loop of the repository identified by key, regardless of the loop's schedule.
// If the repository belongs to a fleet, a worker carries out the run. Otherwise the run is in the session's directory.
func (a *App) RunLoop(ctx context.Context, key, loop string, force bool, watch runlog.Watcher) (run.Run, error) {
	if hasWorkers, err := a.hasWorkers(ctx, key); err != nil {
		return run.Run{}, err
	} else if hasWorkers {
		return a.Queue.RunLoop(ctx, a.Session.Home, ledger.RepoLoop{Repo: key, Loop: loop}, force, watch)
	}
	return a.Run(ctx, job.Request{Kind: run.KindLoop, Text: loop, Force: force}, watch)
}

// runJob carries out the job of a new run, and then the earlier run that it hands its work to, if there is one.
func (a *App) runJob(ctx context.Context, j runner.Job, o job.Overrides, watch runlog.Watcher) (run.Run, error) {
	result, err := a.execute(ctx, j, watch)
	if err != nil || result.Handoff == nil || j.Spec.DryRun {
		return result, a.Session.RedactError(err)
	}
	// The run has found that an earlier run should continue in its place.
	next := job.ContinuationFor(*result.Handoff)
	next.Overrides, next.LeavesParentCap = o, true
	return a.Continue(ctx, next, watch)
}

// Continue continues a run that has ended. An error means that the run is unchanged, or that the ledger failed.
func (a *App) Continue(ctx context.Context, c job.Continuation, watch runlog.Watcher) (run.Run, error) {
	result, err := a.continueRun(ctx, c, watch)
	return result, a.Session.RedactError(err)
}

func (a *App) continueRun(ctx context.Context, c job.Continuation, watch runlog.Watcher) (run.Run, error) {
	record, err := readUnpruned(ctx, a.Session.Home, c.Run)
	if err != nil {
		return run.Run{}, err
	}
	if err := checkWait(ctx, a.Session.Home, record.ID, c.Wait); err != nil {
		return run.Run{}, err
	}
	if record.Kind == run.KindCalibrate {
		return run.Run{}, errors.New("a calibration cannot be resumed: run " + text.Command("calibrate") + " again")
	}
	if c.Command == intervention.Resume && record.Outcome == run.Done {
		return record.Run, nil // After a crash, the user cannot know that the run had already finished.
	}
	decision, err := c.Decide(record)
	if err != nil {
		return run.Run{}, err
	}
	hasWorkers, err := a.hasWorkers(ctx, record.Repo)
	if err != nil {
		return run.Run{}, err
	}
	runsHere := c.Command == intervention.Rewind || c.Command == intervention.Fix
	if hasWorkers && record.Spec().IsForWorkers() && !runsHere {
		return a.Queue.Continue(ctx, a.Session.Home, record, c, watch)
	}
	j, err := job.Continue(ctx, a.Session, record, c, decision)
	if err != nil {
		return run.Run{}, err
	}
	return a.execute(ctx, j, watch)
}

// checkWait checks that a run is still in the state that the user has seen. It is called after the run's events have
// been read, because the ledger lets a run continue only if it has had no event since.
func checkWait(ctx context.Context, h *home.Home, id run.ID, seen run.Wait) error {
	if seen == "" {
		return nil
	}
	l, err := h.Ledger(ctx)
	if err != nil {
		return err
	}
	r, err := l.Find(ctx, id)
	if err != nil {
		return err
	}
	return r.CheckWait(seen)
}

// readUnpruned returns a run's record, or an error if the run's events have been removed.
func readUnpruned(ctx context.Context, h *home.Home, id run.ID) (runlog.Record, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return runlog.Record{}, err
	}
	record, err := runlog.Read(ctx, l, id)
	if err != nil {
		return record, err
	}
	return record, record.CheckUnpruned()
}

// execute carries out a job on this machine.
func (a *App) execute(ctx context.Context, j runner.Job, watch runlog.Watcher) (run.Run, error) {
	h := a.Session.Home
	if err := disk.CheckSpace(h.State().Path(), 0); err != nil {
		return run.Run{}, home.MachineError{Err: err}
	}
	tracer, err := h.Tracer(ctx)
	if err != nil {
		return run.Run{}, err
	}
	r, err := h.Runner(ctx)
	if err != nil {
		return run.Run{}, err
	}
	r = r.Redacting(j.Secrets) // This also covers the run's notices, which are stored after the run has ended.

	trace := tracer.Watch()
	j.Watch = func(state run.Run, event run.Event) {
		trace(state, event)
		if a.Measure != nil {
			a.Measure(state, event)
		}
		watch(state, event)
	}
	j.PassOn = a.PassOn
	j.Children = childHost{app: a, watch: watch}
	result, err := r.Run(ctx, j)
	if _, refused := errors.AsType[runner.RefusedError](err); refused {
		return result, err
	} else if err != nil {
		return result, h.WriteError(err)
	}
	if !j.Spec.DryRun && (result.Kind == run.KindLoop || a.Unattended) && !isToldByOthers(result) {
		err = notifyRunEnd(ctx, h, r.Ledger, result, j.Spec)
	} else if !j.Spec.DryRun {
		err = notifyChanges(ctx, h, r.Ledger)
	}
	if ctx.Err() == nil {
		a.notifyErr = err
	}
	return result, nil
}

// NotifyError returns the reason why a notice about the last run could not be sent, or nil.
// Such a notice is sent again later.
func (a *App) NotifyError() error { return a.notifyErr }
