// Package runner is the pipeline. A question, a goal and a loop are the same
// run with different settings:
//
//	admit → scan → prepare → work → inspect → verify → deliver
//	                          ↑                 │
//	                          └──── repair ─────┘ once
//
// Each stage records its intent, acts, and records its result. A stage ends
// the run by returning an error, which names the ending if it is a [run.StopError].
package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// Runner runs jobs against one ledger.
type Runner struct {
	Ledger *ledger.Ledger
	Locks  Locks
	// Backoff is the pause before a model call's first retry.
	Backoff time.Duration
}

// Job is a spec, with the parts of this machine that it runs on.
type Job struct {
	Spec    run.Spec
	Pattern pattern.Pattern
	Model   Model
	Repo    *git.Repo
	// Sandbox returns the sandbox, once it has been seen to work.
	Sandbox func(context.Context) (*sandbox.Sandbox, error)
	// Workspaces is completed from the spec.
	Workspaces workspace.Config
	// Watch is told of each event once it is in the ledger, with the run as it then stands.
	Watch func(run.Run, run.Event)
}

// Model is the model of a job.
type Model struct {
	// Endpoint gets the meter as its transport, in front of the one it has.
	Endpoint model.Endpoint
	Connect  func(model.Endpoint) model.Client

	Dialect              meter.Dialect
	Price                meter.Price
	Window, MaxOutput    int64
	Timeout, IdleTimeout time.Duration
}

// ResultLimit is the most bytes of one tool result or scan that leave the window room for work.
func (m Model) ResultLimit() int { return int(min(30_000, m.Window/2)) }

// execution is one run on its way through the pipeline.
type execution struct {
	*Runner
	Job

	// state is the run's events applied in order.
	state run.Run
	// journal is nil in a dry run, which records nothing.
	journal *ledger.Journal
	lease   *workspace.Lease
	// release lets go of what the run holds, last first.
	release []func()
}

// Run takes a job through the pipeline. However the run ends, that is its
// outcome and not an error. An error means that the ledger could not be written.
func (r *Runner) Run(ctx context.Context, job Job) (run.Run, error) {
	spec := job.Spec
	e := &execution{Runner: r, Job: job, state: run.Run{
		ID: run.NewID(), Kind: spec.Kind, Repo: spec.Repo, Loop: spec.Loop, Title: text.Line(job.Workspaces.Secrets.Redact(spec.Prompt), 72),
		Level: spec.Level, Model: spec.Model, Cap: spec.RunCap(), Base: spec.Base.Commit, Gates: []run.GateResult{},
	}}
	defer func() {
		for _, release := range slices.Backward(e.release) {
			release()
		}
	}()
	if err := e.begin(ctx); err != nil {
		return e.state, err
	}
	ended := e.ending(ctx, e.pipeline(ctx))
	if err := e.Record(ctx, run.Key{}, ended); err != nil || e.journal == nil {
		return e.state, err
	}
	return r.Ledger.Find(context.WithoutCancel(ctx), e.state.ID)
}

func (e *execution) pipeline(ctx context.Context) error {
	if _, err := stage(ctx, e, run.StageAdmit, run.Key{}, e.admit); err != nil {
		return err
	}
	scanned, err := stage(ctx, e, run.StageScan, run.Key{}, e.scan)
	if err != nil {
		return err
	}
	if e.Spec.DryRun {
		return e.rehearsal(scanned)
	}
	prepared, err := stage(ctx, e, run.StagePrepare, run.Key{}, e.prepare)
	if err == nil {
		err = e.admitBase(ctx, prepared)
	}
	if err != nil {
		return err
	}
	failure := e.task(ctx, e.Pattern.Task(scanned.Findings), prepared.Gates)
	if ctx.Err() != nil {
		return failure
	}
	_, err = stage(ctx, e, run.StageDeliver, run.Key{}, func(ctx context.Context) (run.Delivered, error) { return e.deliver(ctx, failure == nil) })
	return errors.Join(failure, err)
}

// stage records the intent to run a stage, runs it, and records its result.
func stage[F run.Fact](ctx context.Context, e *execution, name run.Stage, key run.Key, act func(context.Context) (F, error)) (F, error) {
	var result F
	err := e.Record(ctx, key, run.Began{Stage: name})
	if err == nil {
		result, err = act(ctx)
	}
	if err != nil {
		return result, err
	}
	return result, e.Record(ctx, key, result)
}

// Record makes a fact durable, and then shows it.
func (e *execution) Record(ctx context.Context, key run.Key, fact run.Fact) error {
	event := run.Event{Key: key, Kind: fact.Kind(), Fact: fact}
	if e.journal != nil {
		var err error
		if event, err = e.journal.Record(ctx, key, fact); err != nil {
			return err
		}
	}
	e.state.Apply(fact)
	e.Watch(e.state, event)
	return nil
}

// note records things that the user should know, each once.
func (e *execution) note(ctx context.Context, notes ...string) error {
	for _, note := range notes {
		if note = e.Workspaces.Secrets.Redact(note); note == "" || slices.Contains(e.state.Notes, note) {
			continue
		}
		if err := e.Record(ctx, run.Key{}, run.Noted{Text: note}); err != nil {
			return err
		}
	}
	return nil
}

// ending says how the run ended, given the error that ended it.
func (e *execution) ending(ctx context.Context, err error) run.Ended {
	if err == nil {
		return run.Ended{Ending: run.Success}
	}
	// Whatever has no ending of its own is a fault of this machine: of git, or of the disk.
	ended := run.Ended{Ending: run.ErrorSetup, Detail: e.Workspaces.Secrets.Redact(err.Error())}
	if stop, ok := errors.AsType[*run.StopError](err); ok {
		ended.Ending = stop.Ending
	}
	if ctx.Err() != nil && ended.Outcome != run.Violation {
		return run.Ended{Ending: run.Interruption, Detail: context.Cause(ctx).Error()}
	}
	return ended
}
