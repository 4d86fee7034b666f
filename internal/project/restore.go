package project

import (
	"context"
	"fmt"

	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/runlog"
)

// RestoreCommits copies a run's commits from a fleet's ledger into this machine's store, which may never have seen
// them. Outside a fleet it does nothing.
func RestoreCommits(ctx context.Context, s *home.Session, r runlog.Record) error {
	if !s.Home.InFleet() {
		return nil
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return err
	}
	spec := r.Spec()
	p, err := LoadForRun(ctx, s, spec)
	if err != nil {
		return err
	}
	_, _ = p.ConnectForge(ctx, EnvOnly) // The remote may need no token.
	store := s.Store(r.Repo)
	err = l.EachPack(ctx, r.ID, func(pack ledger.Pack) error {
		if err := store.FetchAndImport(ctx, p.Repo, pack.Base); err != nil {
			return err
		}
		return store.Unpack(ctx, pack.Data)
	})
	if err == nil {
		err = store.FetchAndImport(ctx, p.Repo, spec.Base.Commit)
	}
	if err != nil {
		return home.MachineError{Err: fmt.Errorf("copying the run's commits to this machine: %w", err)}
	}
	if r.Checkpoint != "" && !store.Has(ctx, r.Checkpoint) {
		return fmt.Errorf("run %s has its checkpoints only on the machine where it began, because they hold a secret "+
			"or were not imported: end it with `pawl-fleet stop %[1]s`, and start the work again", r.ID)
	}
	return nil
}
