// Package runlog reads a run and its events back from the ledger, either once or while the run is in progress.
package runlog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/sjson"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Watcher is called with each event of a run once the event is in the ledger, and with the run as of that event.
type Watcher = func(run.Run, run.Event)

// Record is a run's summary together with its events.
type Record struct {
	run.Run
	Events []run.Event `json:"events"`
}

// MarshalJSON adds the events to the summary's JSON. Without it, the method of the embedded run would omit them.
func (r Record) MarshalJSON() ([]byte, error) {
	summary, err := json.Marshal(r.Run)
	if err != nil {
		return nil, err
	}
	return sjson.SetBytes(summary, "events", r.Events)
}

// Spec returns the spec with which the run was last admitted.
func (r Record) Spec() run.Spec {
	for _, event := range slices.Backward(r.Events) {
		if admitted, ok := event.Data.(run.Admitted); ok {
			return admitted.Spec
		}
	}
	return run.Spec{}
}

// SpentCaps returns the daily, weekly and monthly caps that may have halted the run. The run does not record which one
// did. The result is empty if the run ended for another reason, or if the period is over.
func (r Record) SpentCaps(now time.Time) []run.Cap {
	if r.Ending != run.HaltBudget || !r.ResumeAt.After(now) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Spec().Caps), func(c run.Cap) bool {
		_, reset := c.Period.Bounds(now)
		return c.Period == run.PerRun || !reset.Equal(r.ResumeAt)
	})
}

// ActiveTime returns for how long the run has been running, without the time in a queue or between an end and the
// next resume. It reports false if that is no longer known.
func (r Record) ActiveTime(now time.Time) (time.Duration, bool) {
	if len(r.Events) == 0 {
		return r.Ended.Sub(r.Started), r.Resumes == 0 && !r.Ended.IsZero()
	}
	var total time.Duration
	last, active := r.Events[0].At, true
	for _, event := range r.Events {
		ended, isEnd := event.Data.(run.Ended)
		// The death of a process is recorded when another process notices it, which may be hours later.
		if active && !ended.Involuntary {
			total += event.At.Sub(last)
		}
		_, isQueued := event.Data.(run.Enqueued)
		last, active = event.At, !isEnd && !isQueued
	}
	if active {
		total += now.Sub(last)
	}
	return total, true
}

// CheckUnpruned returns an error if the run's events and checkpoints have been removed.
func (r Record) CheckUnpruned() error {
	if r.Pruned {
		return fmt.Errorf("run %s is past its retention, so only its summary and its cost are kept", r.ID)
	}
	return nil
}

// Read returns the record of the run whose ID starts with prefix.
func Read(ctx context.Context, l *ledger.Ledger, prefix run.ID) (Record, error) {
	record := Record{Run: run.Run{ID: prefix}, Events: []run.Event{}}
	err := CatchUp(ctx, l, &record)
	return record, err
}

// CatchUp brings a record up to date. It reads the summary before the events, so that the events cover everything
// that the summary says.
func CatchUp(ctx context.Context, l *ledger.Ledger, record *Record) error {
	var err error
	if record.Run, err = l.Find(ctx, record.ID); err != nil {
		return err
	}
	events, err := l.Events(ctx, record.ID, int64(len(record.Events)))
	record.Events = append(record.Events, events...)
	return err
}
