// Package runner is the pipeline. A question, a goal and a loop are the same
// run with different settings:
//
//	admit → scan → prepare → work or apply → inspect → verify → judge → deliver
//	                          ↑                                   │
//	                          └───────────── repair ──────────────┘ once
//
// Each stage records its intent, acts, and records its result, so resuming is
// running the same code again: what has a result is read back. A stage ends the
// run by returning an error, which names the ending if it is a [run.StopError].
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/mcp"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/retry"
	"pawl/internal/pattern"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/secret"
	"pawl/internal/tool"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// Runner runs jobs against one ledger.
type Runner struct {
	Ledger *ledger.Ledger
	Locks  Locks
	// Clock times the retries of model calls.
	Clock retry.Clock
	// Shared means that other machines may have to go on with a run.
	Shared bool
}

// Redacting returns a runner that shares the ledger of r, and keeps some more secrets out of it.
func (r *Runner) Redacting(secrets secret.Known) *Runner {
	view := *r
	view.Ledger = r.Ledger.Redacting(secrets)
	return &view
}

// Job is a spec, with the parts of this machine that it runs on.
type Job struct {
	Spec run.Spec
	// Pattern returns the pattern for the spec, which changes if its level does.
	Pattern func(run.Spec) pattern.Pattern
	// Declared is only asked for by an audit.
	Declared func() readiness.Declared
	// Slot is set for a run that its schedule starts.
	Slot *run.Slot
	// Models holds those of the evals and the subagents, by name.
	Models  map[string]Model
	Model   Model
	Outside Outside
	// Servers holds the MCP servers that the user has defined, by name.
	Servers map[string]mcp.Outside
	// Tools and Gates are those that a program has written in Go.
	Tools []tool.Tool
	Gates map[string]verify.Func
	Repo  *git.Repo
	// Forge is nil for a run that delivers to none.
	Forge forge.Forge
	// Sandbox returns the sandbox, once it has been seen to work.
	Sandbox func(context.Context) (*sandbox.Sandbox, error)
	// Workspaces is completed from the spec.
	Workspaces workspace.Config
	// Secrets are the credentials that Pawl knows.
	Secrets secret.Known

	// ID is set for a new run that a queue has named. Such a run waits there, and is not skipped as busy.
	ID run.ID
	// Resume names the run that the job goes on with. It is empty for a new run.
	Resume run.ID
	// Past holds the events of that run, or those that a new run starts with.
	Past []run.Event
	// Then are the facts that follow the job's admission: a rewind, an intervention.
	Then []run.Fact

	// Watch is told of each event once it is in the ledger, with the run as it then stands.
	Watch func(run.Run, run.Event)
}

// Model is the model of a job.
type Model struct {
	// Endpoint gets the meter as its transport, in front of the one it has.
	Endpoint model.Endpoint
	// KeyEnv is the variable that holds its key.
	KeyEnv  string
	Connect func(model.Endpoint) model.Client

	Dialect              *meter.Dialect
	Price                meter.Price
	Window, MaxOutput    int64
	Timeout, IdleTimeout time.Duration
	// RetryFor is how long calls are retried while the provider is overloaded or unreachable.
	RetryFor time.Duration
}

// ResultLimit is the most bytes of one tool result or scan that leave the window room for work.
func (m Model) ResultLimit() int { return int(min(30_000, m.Window/2)) }

// execution is one run on its way through the pipeline.
type execution struct {
	*Runner
	Job

	// mu guards state and history while subagents run together. Both are the run's events applied in order.
	mu      sync.Mutex
	state   run.Run
	history history
	main    *task
	pattern pattern.Pattern
	// journal is nil in a dry run, which records nothing.
	journal *ledger.Journal
	lease   *workspace.Lease
	desk    *deliver.Desk
	// onBase is what the gates have said of the base, if this process has run them.
	onBase run.Prepared
	// hasLogin means that the run holds its agent's own login.
	hasLogin bool
	// calling counts the model calls in flight.
	calling atomic.Int32
	// packed are the commits that this process has put in the ledger.
	packed []run.Commit
	// release lets go of what the run holds, last first.
	release []func()
}

// Run takes a job through the pipeline. However the run ends, that is its outcome and not an
// error. An error means that the ledger failed, or is a [RefusedError] for a run that cannot be resumed now.
func (r *Runner) Run(ctx context.Context, job Job) (run.Run, error) {
	return r.execute(ctx, job, (*execution).pipeline)
}

// execute admits a run, has work done in it, and ends it.
func (r *Runner) execute(ctx context.Context, job Job, work func(*execution, context.Context) error) (run.Run, error) {
	e := &execution{Runner: r.Redacting(job.Secrets), Job: job, pattern: job.Pattern(job.Spec), history: history{tasks: map[string]*memory{}}}
	e.main = &task{execution: e, name: run.MainTask, memory: e.memoryOf(run.MainTask)}
	e.desk = &deliver.Desk{Forge: job.Forge, Repo: job.Repo, Store: job.Workspaces.Store, Ledger: e.Ledger, Owner: e.owner(), DryRun: job.Spec.DryRun}
	defer func() {
		for _, release := range slices.Backward(e.release) {
			release()
		}
	}()
	cause, err := e.admit(ctx)
	if err != nil {
		return e.state, err
	}
	// An outside agent may add to the secrets later.
	e.desk.Fence(e.journal.Held, func(s string) string { return e.Secrets.Redact(s) })
	if cause == nil {
		watched, stop := e.watchForStop(ctx)
		cause = work(e, watched)
		if stopped := context.Cause(watched); stopped != nil && cause != nil && endingOf(cause).Outcome != run.Violation {
			cause = run.Interruption.Because("%w", stopped)
		}
		stop()
	}
	// What fails while a run is cut off from its ledger is not the run's fault. It is left as if its process had died.
	if endingOf(cause).Outcome == run.Errored && e.journal != nil && !r.Locks.Held(runLock(e.state.ID)) {
		return e.state, fmt.Errorf("the run was cut off from its ledger: %w", cause)
	}
	// How a lost run ends, and what follows for its loop, is for its new holder to say.
	if err := e.journal.Held(ctx); err != nil {
		return e.state, err
	}
	if err := e.end(ctx, cause); err != nil || e.journal == nil {
		return e.state, err
	}
	return r.Ledger.Find(context.WithoutCancel(ctx), e.state.ID)
}

func (e *execution) pipeline(ctx context.Context) error {
	scanned, err := stage(ctx, e, run.StageScan, run.Key{}, e.scan)
	switch {
	case err != nil:
		return err
	case e.Spec.DryRun:
		return e.rehearsal(ctx, scanned)
	case scanned.Item != "":
		if err := e.journal.Claim(ctx, scanned.Item); err != nil {
			return err
		}
	}
	if scanned.Base.Commit != "" && e.Spec.Base.Trusted == "" {
		if err := e.rebase(ctx, scanned.Base); err != nil {
			return err
		}
	}
	failure := e.history.concluded.Err()
	if e.history.concluded.Outcome == "" {
		if failure = e.act(ctx, scanned); ctx.Err() != nil {
			return cmp.Or(failure, context.Cause(ctx))
		}
		if err := e.record(ctx, run.Concluded{Ended: endingOf(failure)}); err != nil {
			return errors.Join(failure, err)
		}
	}
	// Delivery is short, and is not left half done for an interruption.
	_, err = stage(context.WithoutCancel(ctx), e, run.StageDeliver, run.Key{}, func(ctx context.Context) (run.Delivered, error) {
		return e.deliver(ctx, scanned, failure)
	})
	if err != nil && endingOf(failure).Outcome == run.Violation {
		// As an error it could be answered, and would leave the loop's record standing.
		return errors.Join(failure, e.note(ctx, "the forge was not told: "+err.Error()))
	}
	return cmp.Or(err, failure)
}

// act does the work that the scan found. It returns nil only if the result may be delivered.
func (e *execution) act(ctx context.Context, scanned run.Scanned) (err error) {
	var changes []pattern.Change
	prompt := e.pattern.Task(scanned)
	if changer, ok := e.pattern.(pattern.Changer); ok && e.Spec.Level.Writes() {
		if changes, err = changer.Changes(scanned); len(changes) == 0 || scanned.Withheld != "" {
			return err
		}
	} else if e.reportsByRule() && (prompt == "" || !e.Spec.HasAgent()) {
		if len(e.Spec.Evals) > 0 {
			return e.note(ctx, "no model had a part in this report, so its evals were not asked")
		}
		return nil
	}
	prepared, err := stage(ctx, e, run.StagePrepare, run.Key{}, e.prepare)
	if err == nil {
		err = e.admitBase(ctx, prepared, scanned.FromRed)
	}
	switch {
	case err != nil:
		return err
	case e.Spec.Kind == run.KindGrill:
		return e.interview(ctx, prompt)
	}
	t := e.mainTask(prompt)
	switch untouched := t.memory.person.Action == ""; {
	case changes != nil && untouched:
		return e.change(ctx, changes, t)
	case e.Spec.Plan != nil && untouched:
		if t.outcome, err = t.carryOut(ctx, run.Planned{Tasks: e.Spec.Plan}); err != nil {
			return err
		}
	}
	return t.do(ctx)
}

// reportsByRule is true for a run that has a report to deliver with no model at all.
func (e *execution) reportsByRule() bool {
	_, ok := e.pattern.(pattern.Reporter)
	return ok
}
