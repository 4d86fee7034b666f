package journal

import (
	"context"

	"pawl/internal/run"
)

// AttemptState is what the events of one attempt say about it.
type AttemptState struct {
	Opened run.AttemptOpened
	Closed run.AttemptClosed
	// IsKept means that the run continues as this attempt.
	IsKept bool
}

// IsOpened reports whether the attempt has started.
func (a AttemptState) IsOpened() bool { return a.Opened.Rung > 0 }

// IsClosed reports whether the attempt has ended.
func (a AttemptState) IsClosed() bool { return a.Closed.Outcome != "" }

// Attempt returns the recorder of an attempt, to which that attempt looks like the main task of a run with no others.
// The code that does a task therefore does an attempt too. If the attempt records [run.AttemptKept], the state of the
// run's own recorder becomes that of the attempt.
//
// The recorder does not see what others record after this call.
func (r *Recorder) Attempt(number int, worker run.Worker) *Recorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	own := &Recorder{
		writer:  r.writer,
		secrets: r.secrets,
		minted:  r.minted,
		root:    r,
		attempt: number,
		spec:    r.spec.With(worker),
		summary: run.Run{ID: r.summary.ID, Kind: r.summary.Kind, Repo: r.summary.Repo, Loop: r.summary.Loop},
	}
	for _, event := range run.OfAttempt(r.events, number) {
		own.apply(event)
	}
	return own
}

func (r *Recorder) storeInRoot(ctx context.Context, key run.Key, data run.EventData) (run.Event, error) {
	r.root.mu.Lock()
	defer r.root.mu.Unlock()
	event, err := r.root.store(ctx, key.InAttempt(r.attempt), data)
	event.Key = event.AsMain()
	return event, err
}

// StoredName returns the name of a task that is unique among all of the run's attempts.
func (r *Recorder) StoredName(task string) string {
	if r.root == nil {
		return task
	}
	return run.Key{Task: task}.InAttempt(r.attempt).Task
}

// Spent returns what the run has spent, in all of its attempts.
func (r *Recorder) Spent() run.Money {
	if r.root != nil {
		return r.root.Spent()
	}
	return r.Summary().Cost
}
