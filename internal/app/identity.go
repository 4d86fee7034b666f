package app

import (
	"context"
	"os"
	"path/filepath"

	"pawl/internal/git"
	"pawl/internal/identity"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// openRepo opens the repository that holds a folder, with the key under which Pawl knows it.
func (a *App) openRepo(ctx context.Context, dir string) (*git.Repo, error) {
	repo, err := git.Open(ctx, dir, a.env.List())
	if err != nil {
		return nil, err
	}
	// The machines of a fleet know a repository by its origin alone, since they share no folder.
	if a.fleet != nil && repo.Key != repo.Main {
		return repo, nil
	}
	if repo.Key, err = a.registry().Key(ctx, repo); err != nil {
		return nil, MachineError{err}
	}
	return repo, nil
}

func (a *App) registry() identity.Registry {
	return identity.Registry{File: filepath.Join(a.stateDir, "repositories.json"), Runs: a.recentRuns}
}

// recentRuns returns the latest runs of all repositories. It makes no ledger where there is none.
func (a *App) recentRuns(ctx context.Context) ([]run.Run, error) {
	const enough = 2000
	if _, err := os.Stat(a.ledgerFile()); err != nil && a.fleet == nil {
		return nil, nil
	}
	r, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	return r.Ledger.Runs(ctx, ledger.Owner{}, enough)
}
