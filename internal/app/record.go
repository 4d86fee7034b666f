package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/sjson"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Runs returns runs, newest first: those of this repository, or of all if asked or if there is none here.
func (a *App) Runs(ctx context.Context, loop string, all bool, limit int) ([]run.Run, error) {
	r, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	owner := ledger.Owner{Loop: loop}
	if repo, err := a.repository(ctx); err == nil && !all {
		owner.Repo = repo.Key
	}
	return r.Ledger.Runs(ctx, owner, limit)
}

// Record is a run with all that happened in it.
type Record struct {
	run.Run
	Events []run.Event `json:"events"`
}

// MarshalJSON adds the events to the run's own form, which would otherwise stand for the whole.
func (r Record) MarshalJSON() ([]byte, error) {
	summary, err := json.Marshal(r.Run)
	if err != nil {
		return nil, err
	}
	return sjson.SetBytes(summary, "events", r.Events)
}

// Show returns the run whose id starts with prefix.
func (a *App) Show(ctx context.Context, prefix run.ID) (Record, error) {
	record := Record{Run: run.Run{ID: prefix}, Events: []run.Event{}}
	_, err := a.open(ctx)
	if err == nil {
		err = a.catchUp(ctx, &record)
	}
	return record, err
}

// catchUp reads a run's summary, and then the events that the record lacks, so those cover all that the summary says.
func (a *App) catchUp(ctx context.Context, record *Record) (err error) {
	if record.Run, err = a.runner.Ledger.Find(ctx, record.ID); err != nil {
		return err
	}
	events, err := a.runner.Ledger.Events(ctx, record.ID, int64(len(record.Events)))
	record.Events = append(record.Events, events...)
	return err
}

// Diff writes the agent's change in a run, if it made one, without the secrets that Pawl knows.
func (a *App) Diff(ctx context.Context, w io.Writer, r Record) error {
	switch r.Checkpoint = cmp.Or(r.PendingChanges, r.Checkpoint); {
	case r.Checkpoint == "":
		return nil
	case r.Pruned:
		return prunedError(r.Run)
	case a.fleet != nil && !a.store(r.Repo).Has(ctx, r.Checkpoint):
		if err := a.restore(ctx, r); err != nil {
			return err
		}
	}
	known, err := a.secretsIn(ctx, r)
	if err != nil {
		return err
	} else if len(known) == 0 {
		return a.store(r.Repo).Diff(ctx, w, r.Base, r.Checkpoint)
	}
	var patch strings.Builder
	if err := a.store(r.Repo).Diff(ctx, &patch, r.Base, r.Checkpoint); err != nil {
		return err
	}
	_, err = io.WriteString(w, known.Redact(patch.String()))
	return err
}

// Follow gives each event of a run to watch, as it is recorded, and returns the record once the run has ended.
func (a *App) Follow(ctx context.Context, id run.ID, watch Watcher) (Record, error) {
	record, err := a.Show(ctx, id)
	state, seen := run.Run{ID: record.ID}, 0
	for err == nil {
		for ; seen < len(record.Events); seen++ {
			state.Apply(record.Events[seen])
			watch(state, record.Events[seen])
		}
		if record.Outcome != run.Running {
			break
		}
		select {
		case <-ctx.Done():
			return record, context.Cause(ctx)
		case <-time.After(followPoll):
		}
		if err = a.runner.Reap(ctx); err == nil {
			err = a.catchUp(ctx, &record)
		}
	}
	return record, err
}

const followPoll = 100 * time.Millisecond

// unpruned returns a run with its events, or an error if those have been removed.
func (a *App) unpruned(ctx context.Context, id run.ID) (Record, error) {
	record, err := a.Show(ctx, id)
	if err == nil && record.Pruned {
		err = prunedError(record.Run)
	}
	return record, err
}

func prunedError(r run.Run) error {
	return fmt.Errorf("run %s is past its retention, so only its summary and its cost are kept", r.ID)
}

// Spec returns the run's, as it was last admitted.
func (r Record) Spec() (spec run.Spec) {
	for _, event := range r.Events {
		if admitted, ok := event.Data.(run.Admitted); ok {
			spec = admitted.Spec
		}
	}
	return spec
}
