package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// maxAncestors is how far back a green commit is looked for.
const maxAncestors = 20

// effort says whether choosing a level may measure.
type effort int

const (
	onlyStored effort = iota
	measuring
	// measuringFromRed also looks for a green ancestor of a red base.
	measuringFromRed
)

// chooseLevel sets the level of a loop that writes. Where an audit is lacking and none is made, the level stays L2 for now:
// the run then ends before it changes anything, or comes here again.
func (e *execution) chooseLevel(ctx context.Context, effort effort) error {
	if e.Spec.Kind != run.KindLoop || !e.Spec.Level.Writes() {
		return nil
	}
	record, err := readiness.ReadRecord(ctx, e.Ledger, e.Spec)
	if err == nil && !e.Spec.DryRun {
		err = record.Keep(ctx, e.Ledger, e.Spec)
	}
	if err != nil {
		return err
	}
	standing, err := readiness.Allow(e.Spec, record, func(need readiness.Need) (*readiness.Audit, error) { return e.audit(ctx, need, effort) })
	if err == nil && standing.Level == run.L3 && effort != onlyStored {
		standing, err = e.checkSandbox(ctx, standing)
	}
	switch {
	case err != nil:
		return err
	case !standing.Unmeasured:
		err = e.note(ctx, standing.Why)
	case e.Spec.DryRun:
		standing.Level, err = run.L2, e.note(ctx, "its level is not settled: a real run with work would measure the gates first")
	default:
		standing.Level = run.L2
	}
	if err != nil || standing.Level == e.Spec.Level {
		return err
	}
	e.Spec.Level, e.Spec.Proposes = standing.Level, e.Spec.Proposes && standing.Level.Writes()
	e.pattern = e.Pattern(e.Spec)
	return e.record(ctx, run.Admitted{Spec: e.Spec})
}

// checkSandbox goes by the sandbox of this run, which need not be the one that was audited.
func (e *execution) checkSandbox(ctx context.Context, standing readiness.Standing) (readiness.Standing, error) {
	if _, err := e.workspaces(ctx); err != nil || len(e.Workspaces.Sandbox.Gaps) == 0 {
		return standing, err
	}
	return readiness.Standing{Level: run.L2, Why: "it declares L3 and runs at L2, as L3 needs a sandbox that enforces everything"}, nil
}

// audit returns the audit that a level needs: the stored one if that holds, and else a new one, if it may be made.
func (e *execution) audit(ctx context.Context, need readiness.Need, effort effort) (*readiness.Audit, error) {
	base := e.Spec.Base.Commit
	stored, err := need.Stored(ctx, e.Ledger)
	if err != nil || need.Holds(ctx, e.Workspaces.Store, stored, base) {
		return stored, err
	}
	if effort == onlyStored || e.Spec.DryRun {
		return nil, nil
	}
	onBase, err := e.gatesOnBase(ctx)
	if red := !verify.Passed(onBase.Gates); err != nil || red && effort != measuringFromRed {
		return nil, err // The run is skipped for that.
	}
	if err := e.note(ctx, fmt.Sprintf("measuring what %s needs, at no cost: seeding faults to see whether the gates notice them", need.Level)); err != nil {
		return nil, err
	}
	auditor := readiness.Auditor{Verifier: e.verifier(), Declared: e.Declared(), Paths: need.Paths, Time: 3 * readiness.DefaultTime, Seed: 1, Progress: func(string, float64) {}}
	if need.Level == run.L2 {
		auditor.Until = run.L2
	}
	if !verify.Passed(onBase.Gates) {
		if auditor.Base, err = e.nearestGreen(ctx); err != nil {
			return nil, err
		}
	}
	audit, err := auditor.Audit(ctx)
	if err != nil {
		return nil, err
	}
	// It has had all the time that a run gives it, so at this commit there is no more to learn.
	if audit.Ceiling < need.Level || need.Level == run.L3 {
		audit.Commit, audit.Partial = base, false
	}
	return &audit, need.Store(ctx, e.Ledger, audit)
}

// nearestGreen returns the nearest ancestor of the base whose gates pass, or else the base.
func (e *execution) nearestGreen(ctx context.Context) (run.Commit, error) {
	ancestors, err := e.Workspaces.Store.Ancestors(ctx, e.Spec.Base.Commit, maxAncestors)
	verifier, deadline := e.verifier(), time.Now().Add(3*readiness.DefaultTime)
	for i := 0; err == nil && i < len(ancestors) && time.Now().Before(deadline); i++ {
		verifier.Base = ancestors[i]
		var (
			gates []run.GateResult
			stop  *run.StopError
		)
		gates, err = verifier.OnBase(ctx)
		// An older commit may lack what setup or a gate needs.
		if _, unbuilt := errors.AsType[*workspace.SetupError](err); unbuilt || errors.As(err, &stop) && stop.Ending == run.ErrorSetup {
			err = nil
		} else if verify.Passed(gates) {
			return ancestors[i], nil
		}
	}
	return e.Spec.Base.Commit, err
}
