package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// order is a person's move on its way to a worker. It goes through the ledger, as it may hold their words.
type order struct {
	Move Move
	Text string
	Overrides
	// After is the run's last event when it was given, so that it is carried out once.
	After int
	// Refusal says why a worker would not carry it out.
	Refusal string
}

func (a *App) setOrder(ctx context.Context, r run.Run, o order) error {
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return a.runner.Ledger.SetMemo(ctx, ledger.Owner{Repo: r.Repo, Loop: r.Loop}, "order "+string(r.ID), string(data))
}

func (a *App) order(ctx context.Context, r run.Run) (o order, err error) {
	data, err := a.runner.Ledger.Memo(ctx, ledger.Owner{Repo: r.Repo, Loop: r.Loop}, "order "+string(r.ID))
	return o, cmp.Or(err, json.Unmarshal([]byte(cmp.Or(data, "{}")), &o))
}

// sendToWorker has a worker go on with a run, and follows that.
func (a *App) sendToWorker(ctx context.Context, address string, record Record, c Continuation, watch Watcher) (run.Run, error) {
	given := order{Move: c.Move, Text: c.Text, Overrides: c.Overrides, After: len(record.Events)}
	if err := a.setOrder(ctx, record.Run, given); err != nil {
		return run.Run{}, MachineError{err}
	}
	return a.dispatch(ctx, Ticket{URL: address, Loop: record.Loop, Run: record.ID}, record, watch)
}

// dispatch wakes a ticket, and follows its run from the end of a record.
func (a *App) dispatch(ctx context.Context, ticket Ticket, record Record, watch Watcher) (run.Run, error) {
	if err := a.fleet.Wake(ctx, ticket); err != nil {
		return run.Run{}, MachineError{errors.Join(err, a.setOrder(ctx, record.Run, order{}))}
	}
	if err := a.awaitWorker(ctx, record); err != nil {
		return run.Run{}, err
	}
	followed, err := a.Follow(ctx, ticket.Run, func(r run.Run, event run.Event) {
		if event.Seq > int64(len(record.Events)) {
			watch(r, event)
		}
	})
	return followed.Run, err
}

// awaitWorker returns nil once a run has an event that its record lacks.
func (a *App) awaitWorker(ctx context.Context, record Record) error {
	const patience = time.Minute
	for began := time.Now(); ; time.Sleep(followPoll) {
		news, newsErr := a.runner.Ledger.Events(ctx, record.ID, int64(len(record.Events)))
		o, err := a.order(ctx, record.Run)
		switch err := cmp.Or(newsErr, err); {
		case err != nil:
			return MachineError{err}
		case len(news) > 0:
			return nil
		case o.Refusal != "":
			return errors.New("a worker says: " + o.Refusal)
		case time.Since(began) > patience:
			return MachineError{fmt.Errorf("no worker has taken run %s in a minute: it stays in the queue", record.ID)}
		}
	}
}
