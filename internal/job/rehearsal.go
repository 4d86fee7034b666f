package job

import (
	"context"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// Rehearsal returns a job for [runner.Runner.Rehearse], with the base, the setup, the gates and the sandbox that a goal
// would have. It has no model, and may have no gate.
func (b Builder) Rehearsal(ctx context.Context) (j runner.Job, err error) {
	if j.Spec, err = b.plainGoalSpec(); err != nil {
		return j, err
	}
	if err := b.chooseBase(ctx, &j.Spec); err != nil {
		return j, err
	}
	commands, err := b.project.Commands(ctx, j.Spec.Base.Commit, nil)
	if err != nil {
		return j, err
	}
	j.Spec.Setup, j.Spec.Gates = commands.Setup, commands.Gates
	err = b.ResolveWorkspaces(ctx, &j)
	return j, err
}

// plainGoalSpec returns the settings of a goal that has no flags and no spec file.
func (b Builder) plainGoalSpec() (run.Spec, error) {
	return b.DeclaredSpec(Request{Kind: run.KindGoal}, config.Loop{Pattern: run.PatternPrompt, Level: run.L2})
}
