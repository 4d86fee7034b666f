package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"pawl/internal/run"
)

// stage returns a stage's result if the run has one already. If not, it records
// the intent to run the stage, runs it, and records its result.
func stage[F run.Fact](ctx context.Context, e *execution, name run.Stage, key run.Key, act func(context.Context) (F, error)) (F, error) {
	m := e.memoryOf(key.Task)
	result, done := recall[F](m, key.Attempt)
	if done {
		return result, nil
	}
	_, err := e.Record(ctx, key, run.Began{Stage: name, Again: m.begun[stageKey{string(name), key.Attempt}]})
	if err == nil {
		result, err = act(ctx)
	}
	if err != nil {
		return result, err
	}
	stored, err := e.Record(ctx, key, result)
	result, _ = stored.(F)
	return result, err
}

// Record makes a fact durable, and then shows it. It returns the fact as it was stored.
//
// Secrets are redacted here, which covers all that reaches a model, a terminal or a commit
// as a stored fact. Whoever passes on any other text, such as a diff, must redact it.
func (e *execution) Record(ctx context.Context, key run.Key, fact run.Fact) (run.Fact, error) {
	fact, err := e.Redact(fact)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	event := run.Event{Key: key, Kind: fact.Kind(), Fact: fact}
	if e.journal != nil {
		if event, err = e.journal.Record(ctx, key, fact); err != nil {
			return nil, err
		}
	}
	e.absorb(event)
	e.Watch(e.state, event)
	return fact, nil
}

func (e *execution) record(ctx context.Context, fact run.Fact) error {
	_, err := e.Record(ctx, run.Key{}, fact)
	return err
}

func (e *execution) absorb(event run.Event) {
	e.state.Apply(event)
	e.history.apply(event)
}

func (e *execution) memoryOf(task string) *memory {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.history.of(task)
}

func (e *execution) past(task string) []run.Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.history.past(task)
}

// Redact returns a fact without the secrets that Pawl knows.
func (e *execution) Redact(fact run.Fact) (run.Fact, error) {
	data, err := json.Marshal(fact)
	if redacted := e.Secrets.RedactJSON(data); err == nil && !bytes.Equal(data, redacted) {
		return run.DecodeFact(fact.Kind(), redacted)
	}
	return fact, err
}

// note records things that the user should know, each once.
func (e *execution) note(ctx context.Context, notes ...string) error {
	for _, note := range notes {
		e.mu.Lock()
		known := slices.Contains(e.state.Notes, note)
		if e.mu.Unlock(); note == "" || known {
			continue
		}
		if err := e.record(ctx, run.Noted{Text: note}); err != nil {
			return err
		}
	}
	return nil
}
