package runner

import (
	"context"
	"slices"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// keepCommit holds a commit for the run: in the store, and where machines share the ledger, there too, before any event names it.
func (e *execution) keepCommit(ctx context.Context, task string, line int, commit run.Commit) error {
	store := e.Workspaces.Store
	if err := store.Keep(ctx, e.state.ID, task, line, commit); err != nil || !e.Shared {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	known := append([]run.Commit{e.state.Base}, e.packed...)
	if slices.Contains(known, commit) {
		return nil
	}
	// A checkpoint with a known secret in its history stays on this machine, and so does the run.
	if secret, err := store.Adds(context.WithoutCancel(ctx), e.Secrets, commit, known...); secret || err != nil {
		return err
	}
	data, err := store.Pack(context.WithoutCancel(ctx), commit, known...)
	if err == nil {
		err = e.journal.SavePack(ctx, ledger.Pack{Base: e.state.Base, Data: data})
	}
	if err == nil {
		e.packed = append(e.packed, commit)
	}
	return err
}
