package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// Checkpoint implements [agent.Host].
func (w *worker) Checkpoint(ctx context.Context, label string) (run.Saved, error) {
	saved, changed, err := w.save(ctx, label)
	if err != nil {
		return saved, err
	}
	if !w.writes() {
		if saved.Meddled = w.Meddled(); saved.Meddled || len(changed)+len(saved.Skipped) > 0 {
			err = run.ViolateReadOnly.Because("the workspace changed") // Inspection says how.
		}
		return saved, err
	}
	var notices []string
	const discarded = ". Unless you undo that before you end your turn, all your work is discarded."
	if _, files := w.forbidden(changed); len(files) > 0 {
		// This step may be the one that has put them back.
		differing, err := w.Workspaces.Store.Changed(ctx, w.base(), saved.Checkpoint)
		if err != nil {
			return saved, err
		}
		if _, files = w.forbidden(differing); len(files) > 0 {
			notices = append(notices, "You may not change "+text.List(files)+discarded)
		}
	}
	if len(changed) > 0 {
		leaks, err := w.leaks(ctx, w.head(), saved.Checkpoint)
		if err != nil {
			return saved, err
		}
		if len(leaks) > 0 {
			notices = append(notices, "You have added what counts as a credential to "+text.List(leaks)+discarded)
		}
	}
	if !slices.Equal(w.memory.saved.Skipped, saved.Skipped) && len(saved.Skipped) > 0 {
		notices = append(notices, "Not saved, so the gates will not see it: "+text.List(saved.Skipped)+".")
	}
	notice, err := w.refresh(ctx, changed)
	if notice != "" {
		tree := saved.Tree
		saved, _, err = w.save(ctx, "setup")
		saved.Tree = cmp.Or(saved.Tree, tree)
	}
	saved.Notice = strings.TrimSpace(strings.Join(append(notices, notice), "\n"))
	return saved, err
}

// save commits the workspace, and returns the files that changed. When it returns, the commit is on disk and held.
func (w *worker) save(ctx context.Context, label string) (run.Saved, []string, error) {
	c, err := w.Workspace.Checkpoint(ctx, label)
	if err == nil && len(c.Changed) > 0 {
		err = w.keep(ctx, len(w.memory.heads)-1, c.Commit)
	} else if err == nil && c.Commit != w.head() {
		// Another task has made the change.
		c.Tree, err = w.Workspaces.Store.TreeID(ctx, c.Commit)
	}
	return run.Saved{Checkpoint: c.Commit, Tree: c.Tree, Skipped: c.Skipped}, c.Changed, err
}

// refresh runs setup again if the agent has changed a manifest, and returns what to tell it.
func (w *worker) refresh(ctx context.Context, changed []string) (string, error) {
	ran, err := w.Refresh(ctx, changed)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		return "You changed a manifest, so dependencies were installed again, which failed:\n" + text.Fence(failed.Error()), nil
	}
	if err != nil || !ran {
		return "", err
	}
	return "You changed a manifest, so dependencies were installed again.", nil
}

// Log implements [agent.Host].
func (w *worker) Log(ctx context.Context) (string, error) {
	return w.Workspaces.Store.Log(ctx, w.base(), w.Head())
}
