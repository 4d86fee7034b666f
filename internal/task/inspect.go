package task

import (
	"context"
	"errors"
	"slices"

	"pawl/internal/protect"
	"pawl/internal/run"
	"pawl/internal/text"
)

// inspect compares what really changed with what the run may change. It reads the checkpoint, and never the agent's
// report or its git history, so it works without a sandbox too. A violation is rolled back in the workspace,
// and the checkpoint is kept as evidence.
func (t *task) inspect(ctx context.Context) (run.Inspected, error) {
	store := t.env.Checkouts.Store()
	if t.kind == planTask && !store.Descends(ctx, t.head(), t.base()) {
		// The task has stopped in the middle of its own plan, so it has no change of its own yet.
		return run.Inspected{}, nil
	}
	changed, err := store.Compare(t.base(), t.head()).Files(ctx)
	if err != nil {
		return run.Inspected{}, err
	}
	if err := t.findViolation(ctx, changed); err != nil {
		if t.session != nil {
			err = errors.Join(err, t.session.workspace.Reset(ctx, t.base()))
		}
		return run.Inspected{}, err
	}
	if skipped := t.state().Snapshot.Skipped; len(skipped) > 0 {
		err = t.env.Journal.Note(ctx, "left out of the change: "+text.List(skipped))
	}
	return run.Inspected{Changed: changed}, err
}

func (t *task) findViolation(ctx context.Context, changed []string) error {
	if !t.writes() {
		snapshot := t.state().Snapshot
		changed = slices.Concat(changed, snapshot.Skipped)
		if snapshot.HistoryChanged {
			changed = append(changed, "the git history")
		}
		if len(changed) > 0 {
			return run.ViolateReadOnly.Errorf("a read-only run changed %s. The change was rolled back", text.List(changed))
		}
	}
	switch ending, files := protect.Forbidden(t.env.Spec, changed); {
	case len(changed) == 0:
		return nil
	case ending == run.ViolateProtected:
		return ending.Errorf("the change touches protected files: %s. It was rolled back", text.List(files))
	case ending == run.ViolatePaths:
		return ending.Errorf("the change touches files outside `paths`: %s. It was rolled back", text.List(files))
	}
	leaks, err := t.env.Checkouts.Leaks(ctx, t.base(), t.head())
	for _, file := range changed {
		if t.env.Journal.Secrets().In(file) != nil {
			leaks = append(leaks, "the name of "+file)
		}
	}
	if len(leaks) > 0 {
		return run.ViolateSecret.Errorf("the change adds a credential: %s. It was rolled back", text.List(leaks))
	}
	return err
}
