package job

import (
	"context"
	"errors"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// ForRange returns a job that can run the repository's gates, or the given ones, on both ends of a range of commits.
// It has no model. The commits may be anyone's, so only the base is set up with the user's credentials.
func (b Builder) ForRange(ctx context.Context, commits git.Range, gates []run.Gate) (j runner.Job, err error) {
	if j.Spec, err = b.plainGoalSpec(); err != nil {
		return j, err
	}
	if _, err := b.session.Home.Ledger(ctx); err != nil {
		return j, err
	}
	j.Spec.Base = run.Base{Commit: commits.Base, Head: commits.Base, Name: commits.Base.Short()}
	// The head has the base in its history.
	_, err = b.importBase(ctx, func(context.Context) (git.StartPoint, error) {
		return git.StartPoint{Base: run.Base{Commit: commits.Head, Name: commits.Head.Short()}}, nil
	})
	if err != nil {
		return j, err
	}
	commands, err := b.project.Commands(ctx, commits.Base, gates)
	if err == nil && len(commands.Gates) == 0 {
		// The change may add the first tests.
		commands, err = b.project.Commands(ctx, commits.Head, gates)
	}
	if err != nil {
		return j, err
	}
	if len(commands.Gates) == 0 {
		return j, errors.New("no tests were found: give their command with --gate, or under `gates` in .pawl/config.yaml")
	}
	j.Spec.Setup, j.Spec.Gates = commands.Setup, commands.Gates
	j.Spec.Notes = commands.Notes
	err = b.ResolveWorkspaces(ctx, &j)
	return j, err
}
