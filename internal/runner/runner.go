// Package runner takes a run from its admission to its end. Every [run.Kind] is the same run with different settings.
//
// The runner admits the run, scans for work, prepares a workspace, hands the work to package task, delivers the
// result, and ends the run. In package task, an agent works and its result is checked. [run.Stage] lists the stages
// that a run records on the way.
//
// Resuming a run executes the same code again. Most stages go through [journal.Stage], which returns the recorded
// result of a stage that has one. Inspection and delivery always run again, and the judge records each verdict by
// itself. A stage ends the run by returning an error, and a [run.StopError] specifies the outcome.
package runner

import (
	"context"

	"pawl/internal/bench/hidden"
	"pawl/internal/checkout"
	"pawl/internal/forge"
	"pawl/internal/history"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/lock"
	"pawl/internal/model/retry"
	"pawl/internal/modelclient"
	"pawl/internal/pattern"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/task"
)

// Runner runs jobs against one ledger.
type Runner struct {
	Ledger *ledger.Ledger
	Locks  lock.Locker
	// Clock times the retries of model calls.
	Clock retry.Clock
	// SharedLedger is true if other machines use the same ledger, and may have to resume a run.
	SharedLedger bool
}

// Job is a run's spec, together with everything on this machine that the run needs.
type Job struct {
	Spec run.Spec
	// Pattern returns the loop's pattern for a spec. It is called again if the run's level changes.
	Pattern func(run.Spec) pattern.Pattern
	// IsDeclared reports whether the repository has a loop with a name. It is nil unless the job starts a loop.
	IsDeclared func(loop string) bool
	// AuditInput is called only for an audit.
	AuditInput func() readiness.Declarations

	// Model is the run's own model. Models holds those of the evals and the subagents, by name.
	Model  modelclient.Model
	Models map[string]modelclient.Model
	// Workers holds what the workers of the spec's ladder need, by their names.
	Workers map[string]Worker
	task.AgentResources
	checkout.Config
	// Forge is nil for a run that does not deliver to one.
	Forge forge.Forge
	// MintedTokens, if set, returns the tokens that have been minted for the forge so far.
	MintedTokens func() []string
	// Secrets are the credentials that must not be stored or shown.
	Secrets secret.Known

	// Slot is set for a run that a schedule starts.
	Slot *run.Slot
	// ID is set for a new run that a queue has named. If its loop is busy, such a run stays in the queue
	// and is not recorded as skipped.
	ID run.ID
	// Resume is the run to resume. It is empty for a new run.
	Resume run.ID
	// Past holds the events of the run to resume, or the copied events that a rewound run starts with.
	Past []run.Event
	// Initial holds events to store with the admission, such as the user's answer.
	Initial []run.EventData

	// Halt, if set, ends a resumed run as soon as the initial events are stored.
	Halt error

	// PassOn, if set, is asked about an error that another machine may not have. If it returns true, the run ends as
	// interrupted and not as an error, and does not count for its loop.
	PassOn func(run.Run, run.Ended) bool

	// Children carries out the run's child runs.
	Children ChildHost
	// Lab and TrialJob are set for a benchmark. TrialJob returns the job for the spec of one of its trials.
	Lab      *hidden.Lab
	TrialJob func(context.Context, run.Spec) (Job, error)
	// UnderParent is true for a child run whose parent is live in this process, and holds the loop's lock.
	UnderParent bool
	// Watch, if set, is called with each event once the event is stored.
	Watch journal.Observer
}

// Worker is what one [run.Worker] needs of this machine.
type Worker struct {
	Model    modelclient.Model
	External task.External
}

// RefusedError says why a run cannot start or be resumed at the moment. The ledger is left as it was.
type RefusedError struct{ Cause error }

func (e RefusedError) Error() string { return e.Cause.Error() }

func (e RefusedError) Unwrap() error { return e.Cause }

// Run takes a job through the pipeline. How the run ends is its outcome and not an error.
// Run returns an error only if the ledger fails, or a [RefusedError].
func (r *Runner) Run(ctx context.Context, job Job) (run.Run, error) {
	return r.execute(ctx, job, func(ctx context.Context, p *pipeline) error { return p.run(ctx) })
}

// Enqueue enters a job in the ledger as a run that is [run.Queued]. Pauses and caps apply once the run starts.
func (r *Runner) Enqueue(ctx context.Context, job Job) (run.Run, error) {
	r = r.Redacting(job.Secrets)
	job.Initial = append(job.Initial, run.Enqueued{})
	rec, err := newAdmission(r.Ledger, nil, job).open(ctx)
	if err != nil {
		return run.Run{}, err
	}
	return r.Ledger.Find(ctx, rec.Summary().ID)
}

// Redacting returns a runner that uses the same ledger, and keeps some further secrets out of it.
func (r *Runner) Redacting(secrets secret.Known) *Runner {
	view := *r
	view.Ledger = r.Ledger.Redacting(secrets)
	return &view
}

// Stop asks a live run to stop, or ends a run that is waiting or would resume automatically.
// It reports whether there was anything to stop.
func (r *Runner) Stop(ctx context.Context, target run.Run) (bool, error) {
	switch {
	case target.Ending == run.Queued:
		queued, err := history.EndQueuedRun(ctx, r.Ledger, target.ID, run.Interruption, run.ErrStopped)
		if queued || err != nil {
			return true, err
		}
		fallthrough // The run has just started.
	case target.Outcome == run.Running:
		return true, r.Ledger.Stop(ctx, target.ID)
	case target.Stoppable():
		return true, history.EndWaitingRun(ctx, r.Ledger, target.ID, run.ErrStopped.Error())
	default:
		return false, nil
	}
}

// Reap ends the runs whose process has died. A run's process takes the run's lock before it enters the run in the
// ledger, so a running run whose lock is free has no process.
func (r *Runner) Reap(ctx context.Context) error {
	running, err := r.Ledger.Running(ctx)
	if err != nil {
		return err
	}
	for _, candidate := range running {
		if candidate.Ending == run.Queued {
			continue
		}
		release, err := r.Locks.Try(lock.RunName(candidate.ID))
		if release != nil {
			err = r.Ledger.Abandon(ctx, candidate.ID)
			release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
