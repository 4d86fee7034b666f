package runlog

import (
	"context"
	"time"

	"pawl/internal/run"
)

const (
	// PollInterval is how often the ledger is read for the new events of a run in another process.
	PollInterval = 100 * time.Millisecond
	// MaxResumes is how often one run is resumed automatically.
	MaxResumes = 10
	// resumePatience is how long a run counts as about to be resumed, unless that is certain.
	resumePatience = 10 * time.Minute
)

// AwaitsResume reports whether the run has only lost its process, so that a server or a fleet will continue it.
// That is certain for a goal that was handed over, however long the queue is. A loop's run may be overtaken by the
// next, and so it counts only for a while.
func (r Record) AwaitsResume(now time.Time) bool {
	isUnattended := r.Kind == run.KindGoal || r.Kind == run.KindLoop
	return isUnattended && r.Involuntary && !r.Pruned && r.Resumes < MaxResumes &&
		(r.Spec().HandedOver != nil || now.Sub(r.Ended) < resumePatience)
}

// Follower follows runs that other processes carry out.
type Follower struct {
	// Interval is the time between two calls of CatchUp.
	Interval time.Duration
	// CatchUp brings a record up to date.
	CatchUp func(context.Context, *Record) error
	// WillResume reports whether a run that has ended is about to continue.
	WillResume func(Record) bool
}

// Follow calls watch with each of a run's events, past and future, and returns the record once the run has ended.
func (f Follower) Follow(ctx context.Context, prefix run.ID, watch Watcher) (Record, error) {
	record := Record{Run: run.Run{ID: prefix}, Events: []run.Event{}}
	var state run.Run
	for {
		seen := len(record.Events)
		if err := f.CatchUp(ctx, &record); err != nil {
			return record, err
		}
		state.ID = record.ID
		for _, event := range record.Events[seen:] {
			state.Apply(event)
			watch(state, event)
		}
		// The events are read after the summary, and may show that the run has continued since.
		hasContinued := len(record.Events) > 0 && state.Outcome == run.Running
		if record.Outcome != run.Running && !hasContinued && !f.WillResume(record) {
			return record, nil
		}
		select {
		case <-ctx.Done():
			return record, context.Cause(ctx)
		case <-time.After(f.Interval):
		}
	}
}
