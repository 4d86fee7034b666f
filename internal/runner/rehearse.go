package runner

import (
	"cmp"
	"context"
	"errors"

	"pawl/internal/checkout"
	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/workspace"
)

// Rehearsal is what setup and the gates did on the base.
type Rehearsal struct {
	// Gates holds the results, in the order of the spec's gates. If Err is set, the later ones are missing.
	Gates []run.GateResult
	// Advice holds what may fix each red gate, by the gate's name.
	Advice map[string][]string
	// SetupAdvice holds what may fix Err, if setup or a sidecar has failed.
	SetupAdvice []string
	// Notes are what a run would note besides.
	Notes []string
	// Err is the error with which a run would end, such as a [*workspace.SetupError].
	Err error
}

// Rehearse does what a job does before its first model call: it runs setup and the gates on the base.
// It records nothing, and needs no model. It works even if runs are paused or a cap is spent.
func (r *Runner) Rehearse(ctx context.Context, job Job) Rehearsal {
	job.Spec.DryRun = true
	l := r.Ledger.Redacting(job.Secrets).Discarding()
	rec, err := journal.Open(ctx, l, journal.Options{Spec: job.Spec, Secrets: job.Secrets, Observe: job.Watch})
	if err != nil {
		return Rehearsal{Err: err}
	}
	p := &pipeline{ledger: l, journal: rec, checkouts: checkout.NewProvider(job.Config, l, rec)}
	defer p.checkouts.Release()

	prepared, err := p.runBase(ctx)
	// The results are shown, so they need the redaction that recording gives.
	stored, redactErr := rec.Redact(prepared)
	prepared, _ = stored.(run.Prepared)
	rehearsal := Rehearsal{Gates: prepared.Gates, Err: errors.Join(err, redactErr)}
	// A gate that cannot start does not keep the red gates before it from being explained.
	if ctx.Err() == nil {
		rehearsal.Advice, err = p.adviseOnBase(ctx, prepared.Gates)
		rehearsal.Err = cmp.Or(rehearsal.Err, err)
	}
	if failed, ok := errors.AsType[*workspace.SetupError](rehearsal.Err); ok {
		rehearsal.SetupAdvice, err = p.checkouts.SetupAdvice(ctx, failed)
		rehearsal.Err = errors.Join(rehearsal.Err, err)
	}
	if rehearsal.Err == nil && (run.Verified{Gates: prepared.Gates}).FailedGates() != nil {
		rehearsal.Err = rec.Note(ctx, p.checkouts.RedGateHints(ctx)...)
	}
	rehearsal.Notes = rec.Summary().Notes
	return rehearsal
}

// prepareAgent runs setup in the agent's workspace, so that the run which follows a rehearsal runs no setup at all.
func (p *pipeline) prepareAgent(ctx context.Context) error {
	spec := p.journal.Spec()
	lease, err := p.checkouts.Lease(ctx)
	if err != nil || spec.Setup.Run == "" {
		return err
	}
	lease.StopOthers(lease.Work)
	return lease.Work.Restore(ctx, spec.Base.Commit)
}
