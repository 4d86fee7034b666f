package task

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/journal"
	"pawl/internal/proof"
	"pawl/internal/run"
)

// prove gathers the proof of a change that has passed the gates. Only the main task has one, for the whole run.
func prove(ctx context.Context, t *task, key run.Key) (run.Proved, error) {
	spec := t.env.Spec
	if t.kind != mainTask || !spec.HasProof() {
		return run.Proved{}, nil
	}
	return journal.Stage(ctx, t.env.Journal, run.StageProve, key, func(ctx context.Context) (run.Proved, error) {
		verifier, err := t.env.Checkouts.Verifier(ctx)
		if err != nil {
			return run.Proved{}, err
		}
		gates := gatesOf(t)
		verifier.Gates = slices.Concat(gates.existing, gates.added)
		// A follow-up moves the spec's base, but the user reviews the whole branch.
		verifier.Base = cmp.Or(spec.Base.Fork, t.env.Journal.Summary().Base)
		result, err := proof.Prover{Verifier: verifier, Time: spec.ProofTime}.Prove(ctx, t.head())
		state := t.state()
		isApproved := state.Approvals.UnprovenTree != "" && state.Approvals.UnprovenTree == state.Verified.Tree
		return run.Proved{Proof: result, Required: spec.Proof == run.ProofRequire && !isApproved}, err
	})
}

// proveAndJudge completes the checks of a change that has passed the gates. The proof comes first, because it is free.
func proveAndJudge(ctx context.Context, t *task, key run.Key, verified run.Verified) (_ run.Verified, err error) {
	if verified.Proof, err = prove(ctx, t, key); err != nil || verified.Proof.Blocks() {
		return verified, err
	}
	verified.Evals, err = t.judge(ctx, key.Iteration)
	return verified, err
}

// rejection returns the error that ends a task whose change has passed the gates, or nil if the change may be kept.
func rejection(verified run.Verified, when string) error {
	if verified.Proof.Blocks() {
		return run.WaitUnproven.Errorf("the gates pass, but the change is unproven, so it needs approval: %s",
			verified.Proof.Detail)
	}
	return evalFailure(verified.Evals, when)
}
