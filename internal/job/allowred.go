package job

import (
	"context"
	"slices"

	"pawl/internal/run"
)

// requireGoalGates keeps the repository's allow_red from applying to the gates that only this goal has.
// Such a gate usually fails on the base because it tests what the goal is to achieve.
func (b Builder) requireGoalGates(ctx context.Context, spec *run.Spec) {
	if spec.Kind != run.KindGoal || !spec.AllowRed || spec.AllowRedRequested {
		return
	}
	// If the repository's gates cannot be detected, every gate is the goal's own.
	repo, _ := b.project.Commands(ctx, spec.Base.Commit, nil)
	for i, gate := range spec.Gates {
		isSame := func(other run.Gate) bool { return other.Command() == gate.Command() }
		spec.Gates[i].MustPass = !slices.ContainsFunc(repo.Gates, isSame)
	}
}

// allowRedInAllGates applies --allow-red, which also covers a goal's own gates.
func allowRedInAllGates(spec *run.Spec) {
	spec.AllowRed, spec.AllowRedRequested = true, true
	spec.Gates = slices.Clone(spec.Gates) // A resumed run's events still refer to the old ones.
	for i := range spec.Gates {
		spec.Gates[i].MustPass = false
	}
}
