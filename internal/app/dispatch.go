package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/queue"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// workerTimeout is how long a command waits for a worker to take its run.
const workerTimeout = time.Minute

// RunLoop starts a loop of the repository identified by key, regardless of the loop's schedule.
// If the repository belongs to a fleet, a worker carries out the run. Otherwise the run is in the session's directory.
func (a *App) RunLoop(ctx context.Context, key, loop string, force bool, watch runlog.Watcher) (run.Run, error) {
	remote, err := a.queuedRepoURL(ctx, key)
	if err != nil {
		return run.Run{}, err
	}
	if remote == "" {
		return a.Run(ctx, job.Request{Kind: run.KindLoop, Text: loop, Force: force}, watch)
	}
	id := run.NewID()
	item := queue.Item{URL: remote, Loop: loop, Run: id, Force: force}
	return a.dispatch(ctx, item, runlog.Record{Run: run.Run{ID: id, Repo: key, Loop: loop}}, watch)
}

// queuedRepoURL returns a repository's URL if its runs must be sent to a worker, and otherwise "".
func (a *App) queuedRepoURL(ctx context.Context, key string) (string, error) {
	if a.Queue == nil {
		return "", nil
	}
	l, err := a.Session.Home.Ledger(ctx)
	if err != nil {
		return "", err
	}
	remote, err := queue.URLOf(ctx, l, key)
	if err != nil {
		return "", home.MachineError{Err: err}
	}
	return remote, nil
}

// continueOnWorker makes a worker continue a run, and follows the run until it ends.
func (a *App) continueOnWorker(
	ctx context.Context, remote string, record runlog.Record, c job.Continuation, watch runlog.Watcher,
) (run.Run, error) {
	l, err := a.Session.Home.Ledger(ctx)
	if err != nil {
		return run.Run{}, err
	}
	command := queue.Command{Name: c.Command, Text: c.Text, Overrides: c.Overrides, After: len(record.Events)}
	if err := queue.SetCommand(ctx, l, record.Run, command); err != nil {
		return run.Run{}, home.MachineError{Err: err}
	}
	return a.dispatch(ctx, queue.Item{URL: remote, Loop: record.Loop, Run: record.ID}, record, watch)
}

// dispatch queues a run for a worker, and follows that run. watch gets only the events that come after those in known.
func (a *App) dispatch(
	ctx context.Context, item queue.Item, known runlog.Record, watch runlog.Watcher,
) (run.Run, error) {
	r, err := a.Session.Home.Runner(ctx)
	if err != nil {
		return run.Run{}, err
	}
	if err := a.Queue.Wake(ctx, item); err != nil {
		clearErr := queue.SetCommand(ctx, r.Ledger, known.Run, queue.Command{})
		return run.Run{}, home.MachineError{Err: errors.Join(err, clearErr)}
	}
	if err := awaitWorker(ctx, r.Ledger, known); err != nil {
		return run.Run{}, err
	}
	for {
		record, err := runlog.Follow(ctx, r.Ledger, r.Reap, item.Run, func(state run.Run, event run.Event) {
			if event.Seq > int64(len(known.Events)) {
				watch(state, event)
			}
		})
		if err != nil || !record.Involuntary {
			return record.Run, err
		}
		// Unless the run has been paused, another worker takes it over.
		known = record
		pause, err := r.Ledger.PauseStore().Active(ctx, ledger.RepoLoop{Repo: record.Repo, Loop: record.Loop})
		if pause != nil || err != nil || awaitWorker(ctx, r.Ledger, known) != nil {
			return record.Run, err
		}
	}
}

// awaitWorker returns nil once a run has an event that is not in known.
func awaitWorker(ctx context.Context, l *ledger.Ledger, known runlog.Record) error {
	deadline := time.Now().Add(workerTimeout)
	for {
		events, err := l.Events(ctx, known.ID, int64(len(known.Events)))
		if err != nil {
			return home.MachineError{Err: err}
		}
		if len(events) > 0 {
			return nil
		}
		command, err := queue.ReadCommand(ctx, l, known.Run)
		switch {
		case err != nil:
			return home.MachineError{Err: err}
		case command.Refusal != "":
			return errors.New("a worker says: " + command.Refusal)
		case time.Now().After(deadline):
			err := fmt.Errorf("no worker has taken run %s in a minute: it stays in the queue", known.ID)
			return home.MachineError{Err: err}
		}
		time.Sleep(runlog.PollInterval)
	}
}
