package workspace

import (
	"context"
	"errors"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// Clear makes the workspace hold a commit, and nothing that any command has left.
func (w *Workspace) Clear(ctx context.Context, commit run.Commit) error {
	if err := w.forget(); err != nil {
		return err
	}
	return w.Reset(ctx, commit)
}

func (w *Workspace) forget() error {
	w.stop()
	w.restored = false
	return errors.Join(w.save(installed{}), disk.RemoveAll(w.path(packagesDir)), disk.Empty(w.path("home")))
}

// Change runs a command of Pawl's own as setup on the base is run, and commits what it did, apart from installing.
// That may have credentials, so the workspace must have been cleared to a commit that no agent had a hand in.
func (w *Workspace) Change(ctx context.Context, script, message string) (git.Checkpoint, error) {
	outputs, err := w.runConfined(ctx, script, w.confineBaseSetup)
	installs := slices.DeleteFunc(outputs, func(path string) bool { return toolchain.IsManifest(path) || toolchain.IsBuilt(path) })
	w.installed.Outputs, w.own = slices.Concat(w.installed.Outputs, installs), slices.Concat(w.own, installs)
	if err := errors.Join(err, w.Own(w.own)); err != nil {
		return git.Checkpoint{}, err
	}
	return w.Checkpoint(ctx, message)
}
