// Package journal records a run's events, and computes the run's state from them.
//
// The state is only ever changed by applying an event. A resumed run applies its stored events first, and then
// executes the same code as a new run. [Stage] skips every stage that already has a result.
package journal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pawl/internal/crash"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/secret"
)

// Observer is called with each event once the event is stored, and with the run's summary after that event.
type Observer func(run.Run, run.Event)

// Options describe the run that [Open] starts or resumes.
type Options struct {
	// Summary is the run before any event.
	Summary run.Run
	Spec    run.Spec
	// Resume is true if the ledger already has the run.
	Resume bool
	// Past holds the stored events of a resumed run, or the copied events that a rewound run starts with.
	Past []run.Event
	// Initial holds events to store with the admission, such as the user's answer.
	Initial []run.EventData

	Secrets secret.Known
	// Observe may be nil.
	Observe Observer
}

// Recorder stores the events of one run. It is safe for concurrent use, and its methods return copies of the state.
type Recorder struct {
	// writer is nil in a dry run, which stores nothing.
	writer  *ledger.RunWriter
	observe Observer
	secrets *atomic.Pointer[secret.Known]
	// minted may be nil.
	minted func() []string
	// root is the run's own recorder, if this one is that of an attempt.
	root    *Recorder
	attempt int

	mu      sync.Mutex
	spec    run.Spec
	summary run.Run
	state   State
	events  []run.Event
}

// Open enters a run in the ledger, or takes over a run that has ended. The opening events are written in one
// transaction, so the ledger never holds a run without its spec.
func Open(ctx context.Context, l *ledger.Ledger, opts Options) (*Recorder, error) {
	r := &Recorder{observe: opts.Observe, spec: opts.Spec, summary: opts.Summary}
	r.secrets = new(atomic.Pointer[secret.Known])
	r.secrets.Store(&opts.Secrets)

	var first run.EventData = run.StageStarted{Stage: run.StageAdmit}
	if opts.Resume {
		first = run.Resumed{}
	}
	events := slices.Clone(opts.Past)
	for _, data := range append([]run.EventData{first, run.Admitted{Spec: opts.Spec}}, opts.Initial...) {
		data, err := r.Redact(data)
		if err != nil {
			return nil, err
		}
		events = append(events, run.Event{At: time.Now(), Kind: data.Kind(), Data: data})
	}
	past, opening := events[:len(opts.Past)], events[len(opts.Past):]

	var err error
	switch {
	case opts.Spec.DryRun:
		r.summary.ID = ""
	case opts.Resume:
		r.writer, err = l.Resume(ctx, r.summary.ID, past[len(past)-1].Seq, opening...)
	default:
		r.writer, err = l.Begin(ctx, r.summary, events...)
	}
	if err != nil {
		return nil, err
	}
	crash.Point("admitted")

	for _, event := range past {
		r.apply(event)
	}
	if opts.Resume {
		// The ledger's total includes calls that were in flight when the previous process died. No event does.
		stored, err := l.Find(ctx, r.summary.ID)
		if err != nil {
			return nil, err
		}
		r.summary.Cost = stored.Cost
	}
	for _, event := range opening {
		r.apply(event)
		r.emit(event)
	}
	return r, nil
}

func (r *Recorder) apply(event run.Event) {
	r.events = append(r.events, event)
	r.summary.Apply(event)
	if event.Attempt() == 0 {
		r.state.Apply(event)
	} else if _, isKept := event.Data.(run.AttemptKept); isKept {
		r.events, r.state = run.OfAttempt(r.events, event.Attempt()), State{}
		for _, event := range r.events {
			r.state.Apply(event)
		}
	}
}

func (r *Recorder) emit(event run.Event) {
	if r.observe != nil {
		r.observe(r.summary, event)
	}
}

// Record stores an event, applies it to the state, and passes it to the observer. It returns the data as stored.
//
// Record redacts secrets, which covers everything that reaches a model, a terminal or a commit from an event.
// Code that passes on any other text, such as a diff, must call [Recorder.RedactText].
func (r *Recorder) Record(ctx context.Context, key run.Key, data run.EventData) (run.EventData, error) {
	data, err := r.Redact(data)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, err = r.store(ctx, key, data)
	if err != nil {
		return nil, err
	}
	return data, nil
}

// store is [Recorder.Record] for data that is redacted. The caller must hold mu.
func (r *Recorder) store(ctx context.Context, key run.Key, data run.EventData) (event run.Event, err error) {
	switch {
	case r.root != nil:
		event, err = r.storeInRoot(ctx, key, data)
	case r.writer != nil:
		event, err = r.writer.Record(ctx, key, data)
	default:
		event = run.Event{Key: key, Kind: data.Kind(), Data: data}
	}
	if err == nil {
		r.apply(event)
		r.emit(event)
	}
	return event, err
}

// Add records an event that belongs to the run as a whole and not to one of its tasks.
func (r *Recorder) Add(ctx context.Context, data run.EventData) error {
	_, err := r.Record(ctx, run.Key{}, data)
	return err
}

// Note records messages for the user. It skips empty messages, and those that the run already has.
func (r *Recorder) Note(ctx context.Context, notes ...string) error {
	for _, note := range notes {
		if note == "" || slices.Contains(r.Summary().Notes, note) {
			continue
		}
		if err := r.Add(ctx, run.Noted{Text: note}); err != nil {
			return err
		}
	}
	return nil
}

// SetSpec replaces the run's spec. That happens when the scan chooses the level, when the base is moved after the scan,
// and when the run keeps the attempt of another worker.
func (r *Recorder) SetSpec(ctx context.Context, spec run.Spec) error {
	r.mu.Lock()
	r.spec = spec
	r.mu.Unlock()
	return r.Add(ctx, run.Admitted{Spec: spec})
}

// Redact returns event data as [Recorder.Record] would store it.
func (r *Recorder) Redact(data run.EventData) (run.EventData, error) {
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	if redacted := r.Secrets().RedactJSON(encoded); !bytes.Equal(encoded, redacted) {
		return run.DecodeEventData(data.Kind(), redacted)
	}
	return data, nil
}

// RedactText removes the known secrets from a text.
func (r *Recorder) RedactText(text string) string { return r.Secrets().Redact(text) }

// Secrets returns the credentials that the run knows of.
func (r *Recorder) Secrets() secret.Known {
	known := *r.secrets.Load()
	if r.minted != nil {
		if tokens := r.minted(); len(tokens) > 0 {
			return known.With(tokens...)
		}
	}
	return known
}

// FollowSecrets adds a source of tokens that are renewed during the run. It must be called before the run starts.
func (r *Recorder) FollowSecrets(minted func() []string) { r.minted = minted }

// AddSecrets adds credentials that were discovered during the run, such as an external agent's renewed login.
func (r *Recorder) AddSecrets(values []string) {
	r = cmp.Or(r.root, r)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secrets.Store(new(r.Secrets().With(values...)))
}

// Writer returns the run's handle on the ledger. It is nil in a dry run.
func (r *Recorder) Writer() *ledger.RunWriter { return r.writer }

// Spec returns the run's current spec. Unlike the stored spec, it is not redacted.
func (r *Recorder) Spec() run.Spec {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.spec
}

// Summary returns the run's summary after the last event.
func (r *Recorder) Summary() run.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.summary
}

// Events returns the events so far, as [run.OfKeptAttempt] would. The caller must not modify them.
func (r *Recorder) Events() []run.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events)
}

// State returns the run's state after the last event. Later events do not change the returned value.
func (r *Recorder) State() State {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}

// Stage returns the result of a stage if the run already has one. Otherwise it records that the stage has started,
// calls do, and records the result.
func Stage[T run.EventData](
	ctx context.Context, r *Recorder, stage run.Stage, key run.Key, do func(context.Context) (T, error),
) (T, error) {
	task := r.State().Task(key.Task)
	result, done := Result[T](task, key.Iteration)
	if done {
		return result, nil
	}
	started := run.StageStarted{Stage: stage, Restarted: task.started[stageKey{stage, key.Iteration}]}
	if _, err := r.Record(ctx, key, started); err != nil {
		return result, err
	}
	result, err := do(ctx)
	if err != nil {
		return result, err
	}
	stored, err := r.Record(ctx, key, result)
	result, _ = stored.(T)
	return result, err
}
