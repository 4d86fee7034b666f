package checkout

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// Verifier returns a verifier for the run's gates and base.
func (p *Provider) Verifier(ctx context.Context) (verify.Verifier, error) {
	lease, err := p.Lease(ctx)
	if err != nil {
		return verify.Verifier{}, err
	}
	verifier, err := verify.New(ctx, p.config.Workspaces, lease, p.journal.Spec())
	verifier.Funcs = p.config.GoGates
	return verifier, err
}

// CheckBase returns the results of the gates on the base. It does not run gates that have already passed on the
// same files in the same environment.
func (p *Provider) CheckBase(ctx context.Context) (run.Prepared, error) {
	verifier, err := p.Verifier(ctx)
	if err != nil || p.baseResults.Gates != nil {
		return p.baseResults, err
	}
	digest := text.Digest(verifier.Baselines.Digest, fmt.Sprint(verifier.Gates))
	if p.config.GoGates != nil {
		digest += string(p.journal.Summary().ID) // A Go function may have changed since another run called it.
	}
	recent, err := p.ledger.GateCache().Passed(ctx, digest)
	if err != nil {
		return run.Prepared{}, err
	}
	// The point of a goal's dry run is to see setup and the gates work.
	if spec := p.journal.Spec(); recent && (!spec.DryRun || spec.Kind != run.KindGoal) {
		if cached, ok := verifier.CachedOnBase(); ok {
			return run.Prepared{Gates: cached, Cached: true}, nil
		}
	}

	results, err := verifier.OnBase(ctx)
	if err != nil {
		return run.Prepared{Gates: results}, err
	}
	p.baseResults = run.Prepared{Gates: results}
	for _, gate := range results {
		if gate.Notice == "" {
			continue
		}
		if err := p.journal.Note(ctx, "the gate "+gate.Name+": "+gate.Notice); err != nil {
			return p.baseResults, err
		}
	}
	// Only a green result is cached. A red one may be caused by the machine, and must not outlast that cause.
	if slices.ContainsFunc(results, func(gate run.GateResult) bool { return gate.Base != run.Green }) {
		return p.baseResults, nil
	}
	return p.baseResults, p.ledger.GateCache().MarkPassed(ctx, digest)
}

// SetBase makes a run that has not started its work start from another commit.
func (p *Provider) SetBase(ctx context.Context, base run.Base) error {
	p.Release()
	p.firstLease = nil
	if err := p.Keep(ctx, run.MainTask, 0, base.Commit); err != nil {
		return err
	}
	spec := p.journal.Spec()
	spec.Base = base
	return p.journal.SetSpec(ctx, spec)
}
