package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pawl/internal/history"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// workerTimeout is how long a command waits for a worker to take its run.
const workerTimeout = time.Minute

// Has implements [app.Queue].
func (*Fleet) Has(ctx context.Context, h *home.Home, key string) (bool, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return false, err
	}
	remote, err := urlOf(ctx, l, key)
	if err != nil {
		return false, home.MachineError{Err: err}
	}
	return remote != "", nil
}

// RunLoop implements [app.Queue].
func (f *Fleet) RunLoop(
	ctx context.Context, h *home.Home, loop ledger.RepoLoop, force bool, watch runlog.Watcher,
) (run.Run, error) {
	wanted := run.Run{ID: run.NewID(), Repo: loop.Repo, Loop: loop.Loop}
	return f.dispatch(ctx, h, runlog.Record{Run: wanted}, force, watch)
}

// Continue implements [app.Queue].
func (f *Fleet) Continue(
	ctx context.Context, h *home.Home, record runlog.Record, c job.Continuation, watch runlog.Watcher,
) (run.Run, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return run.Run{}, err
	}
	command := Command{Name: c.Command, Text: c.Text, Overrides: c.Overrides, After: len(record.Events)}
	if err := setCommand(ctx, l, record.Run, command); err != nil {
		return run.Run{}, home.MachineError{Err: err}
	}
	return f.dispatch(ctx, h, record, false, watch)
}

// StartGoal implements [app.Queue]. If it fails, the goal has ended.
func (f *Fleet) StartGoal(ctx context.Context, h *home.Home, goal run.Run) error {
	l, err := h.Ledger(ctx)
	if err != nil {
		return err
	}
	if err := f.enqueue(ctx, l, goal, false); err != nil {
		_, endErr := history.EndQueuedRun(ctx, l, goal.ID, run.ErrorSetup, err)
		return home.MachineError{Err: errors.Join(err, endErr)}
	}
	return nil
}

func (f *Fleet) enqueue(ctx context.Context, l *ledger.Ledger, r run.Run, force bool) error {
	remote, err := urlOf(ctx, l, r.Repo)
	if err != nil {
		return err
	}
	return f.wake(ctx, Item{URL: remote, Loop: r.Loop, Run: r.ID, Force: force})
}

// dispatch queues a run for a worker, and follows that run. watch gets only the events that come after those in known.
func (f *Fleet) dispatch(
	ctx context.Context, h *home.Home, known runlog.Record, force bool, watch runlog.Watcher,
) (run.Run, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return run.Run{}, err
	}
	if err := f.enqueue(ctx, l, known.Run, force); err != nil {
		clearErr := setCommand(ctx, l, known.Run, Command{})
		return run.Run{}, home.MachineError{Err: errors.Join(err, clearErr)}
	}
	if err := awaitWorker(ctx, l, known); err != nil {
		return run.Run{}, err
	}
	record, err := query.Follow(ctx, h, known.ID, func(state run.Run, event run.Event) {
		if event.Seq > int64(len(known.Events)) {
			watch(state, event)
		}
	})
	return record.Run, err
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
		command, err := readCommand(ctx, l, known.Run)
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
