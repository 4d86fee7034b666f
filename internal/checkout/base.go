package checkout

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/text"
)

// CheckBase returns the results of the gates on the base. It does not run gates that have already passed on the
// same files in the same environment.
func (p *Provider) CheckBase(ctx context.Context) (run.Prepared, error) {
	verifier, err := p.Verifier(ctx)
	if err != nil || p.baseResults.Gates != nil {
		return p.baseResults, err
	}
	spec := p.journal.Spec()
	tree, err := p.Store().TreeID(ctx, spec.Base.Commit)
	if err != nil {
		return run.Prepared{}, err
	}
	digest := text.Digest(tree, fmt.Sprint(spec.Gates, spec.Sidecars), verifier.Workspace.EnvironmentDigest())
	if p.config.GoGates != nil {
		digest += string(p.journal.Summary().ID) // A Go function may have changed since another run called it.
	}
	cached, err := p.ledger.GateCache().Passed(ctx, digest)
	if err != nil {
		return run.Prepared{}, err
	}
	if cached {
		return cachedGreen(spec.Gates), nil
	}

	results, err := verifier.OnBase(ctx)
	if err != nil {
		return run.Prepared{Gates: results}, err
	}
	p.baseResults = run.Prepared{Gates: results}
	// Only a green result is cached. A red one may be caused by the machine, and must not outlast that cause.
	if slices.ContainsFunc(results, func(gate run.GateResult) bool { return gate.Base != run.Green }) {
		return p.baseResults, nil
	}
	return p.baseResults, p.ledger.GateCache().MarkPassed(ctx, digest)
}

func cachedGreen(gates []run.Gate) run.Prepared {
	prepared := run.Prepared{Cached: true}
	for _, gate := range gates {
		result := run.GateResult{Name: gate.Name, Run: gate.Run, Passed: true, Base: run.Green}
		prepared.Gates = append(prepared.Gates, result)
	}
	return prepared
}

// SetBase makes a run that has not started its work start from another commit.
func (p *Provider) SetBase(ctx context.Context, base run.Base) error {
	p.Release()
	if err := p.Keep(ctx, run.MainTask, 0, base.Commit); err != nil {
		return err
	}
	spec := p.journal.Spec()
	spec.Base = base
	return p.journal.SetSpec(ctx, spec)
}
