// Package autonomy chooses the level at which a run of a loop works. It applies the rules of package readiness,
// and audits the repository when a level needs an audit that is missing or out of date.
package autonomy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pawl/internal/checkout"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

const (
	// maxAncestors is how many commits are searched for one whose gates pass.
	maxAncestors = 20
	// auditTime limits an audit that a run makes, and also the search for a green commit.
	auditTime = 3 * readiness.DefaultTime
)

// Mode says whether choosing a level may take the time for an audit.
type Mode int

const (
	// StoredOnly uses only the audits that are already stored.
	StoredOnly Mode = iota
	// Measure audits the base if that is needed and its gates pass.
	Measure
	// MeasureNearestGreen is like Measure, but if the gates fail it audits the nearest ancestor on which they pass.
	MeasureNearestGreen
)

// Chooser chooses the level of one run.
type Chooser struct {
	Ledger    *ledger.Ledger
	Journal   *journal.Recorder
	Checkouts *checkout.Provider
	// AuditInput is called only for an audit.
	AuditInput func() readiness.Declarations
}

// Choose sets the level in the spec of a loop that changes files. If an audit is missing and none is made, the level
// is L2 for now: the run then either ends before it changes anything, or calls Choose again.
func (c Chooser) Choose(ctx context.Context, mode Mode) error {
	spec := c.Journal.Spec()
	if spec.Kind != run.KindLoop || !spec.Level.Writes() {
		return nil
	}
	effective, err := c.effectiveLevel(ctx, spec, mode)
	if err != nil {
		return err
	}
	level, note := effective.Level, effective.Why
	if effective.Unmeasured {
		level, note = run.L2, ""
		if spec.DryRun {
			note = "the level is not decided yet: a real run that finds work would measure the gates first"
		}
	}
	if err := c.Journal.Note(ctx, note); err != nil || level == spec.Level {
		return err
	}
	spec.Level, spec.OpensPullRequest = level, spec.OpensPullRequest && level.Writes()
	return c.Journal.SetSpec(ctx, spec)
}

func (c Chooser) effectiveLevel(ctx context.Context, spec run.Spec, mode Mode) (readiness.EffectiveLevel, error) {
	record, err := readiness.ReadRecord(ctx, c.Ledger, spec)
	if err == nil && !spec.DryRun {
		err = record.Store(ctx, c.Ledger, spec)
	}
	if err != nil {
		return readiness.EffectiveLevel{}, err
	}
	effective, err := readiness.DecideLevel(spec, record, func(required readiness.Requirement) (*readiness.Audit, error) {
		return c.audit(ctx, spec, required, mode)
	})
	if err != nil || effective.Level != run.L3 || mode == StoredOnly {
		return effective, err
	}
	// This run's sandbox may be weaker than the one that was audited.
	gaps, err := c.Checkouts.SandboxGaps(ctx)
	if err != nil || len(gaps) == 0 {
		return effective, err
	}
	const why = "the loop declares L3 but runs at L2, because L3 needs a sandbox that enforces everything"
	return readiness.EffectiveLevel{Level: run.L2, Why: why}, nil
}

// audit returns the audit that a level needs: the stored one if that is still valid, or else a new one.
// It returns nil if there is none and none may be made.
func (c Chooser) audit(
	ctx context.Context, spec run.Spec, required readiness.Requirement, mode Mode,
) (*readiness.Audit, error) {
	base := spec.Base.Commit
	stored, err := required.Stored(ctx, c.Ledger)
	if err != nil || required.CanReuse(ctx, c.Checkouts.Store(), stored, base) {
		return stored, err
	}
	if mode == StoredOnly || spec.DryRun {
		return nil, nil
	}
	onBase, err := c.Checkouts.CheckBase(ctx)
	red := !verify.Passed(onBase.Gates)
	if err != nil || red && mode != MeasureNearestGreen {
		return nil, err // The run will be skipped because of its red base.
	}
	verifier, err := c.Checkouts.Verifier(ctx)
	if err != nil {
		return nil, err
	}
	const format = "measuring what %s needs, at no cost: seeding faults to see whether the gates notice them"
	if err := c.Journal.Note(ctx, fmt.Sprintf(format, required.Level)); err != nil {
		return nil, err
	}
	if red {
		if verifier.Base, err = nearestGreen(ctx, verifier); err != nil {
			return nil, err
		}
	}

	auditor := readiness.Auditor{
		Verifier:     verifier,
		Declarations: c.AuditInput(),
		Paths:        required.Paths,
		Time:         auditTime,
		Seed:         1,
		Progress:     func(string, float64) {},
	}
	if required.Level == run.L2 {
		auditor.Until = run.L2
	}
	audit, err := auditor.Audit(ctx)
	if err != nil {
		return nil, err
	}
	// The audit has had all the time that a run allows, so another one at this commit would learn nothing more.
	if audit.Ceiling < required.Level || required.Level == run.L3 {
		audit.Commit, audit.Partial = base, false
	}
	return &audit, required.Store(ctx, c.Ledger, audit)
}

// nearestGreen returns the nearest ancestor of the verifier's base on which the gates pass, or else that base.
func nearestGreen(ctx context.Context, verifier verify.Verifier) (run.Commit, error) {
	base, deadline := verifier.Base, time.Now().Add(auditTime)
	ancestors, err := verifier.Store.Ancestors(ctx, base, maxAncestors)
	if err != nil {
		return "", err
	}
	for _, ancestor := range ancestors {
		if time.Now().After(deadline) {
			break
		}
		verifier.Base = ancestor
		gates, err := verifier.OnBase(ctx)
		_, setupFailed := errors.AsType[*workspace.SetupError](err)
		stop, stopped := errors.AsType[*run.StopError](err)
		switch {
		case setupFailed, stopped && stop.Ending == run.ErrorSetup:
			// An older commit may be missing what setup or a gate needs.
		case err != nil:
			return "", err
		case verify.Passed(gates):
			return ancestor, nil
		}
	}
	return base, nil
}
