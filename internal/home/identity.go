package home

import (
	"context"
	"os"

	"pawl/internal/git"
	"pawl/internal/identity"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// OpenRepo opens the repository that contains a directory, and sets the key under which Pawl knows the repository.
func (h *Home) OpenRepo(ctx context.Context, dir string) (*git.Repo, error) {
	repo, err := git.Open(ctx, dir, h.Env.List())
	if err != nil {
		return nil, err
	}
	// The machines of a fleet share no directory, so they know a repository by its origin alone.
	if h.InFleet() && repo.Key != repo.Main {
		return repo, nil
	}
	if repo.Key, err = h.registry().Key(ctx, repo); err != nil {
		return nil, MachineError{err}
	}
	return repo, nil
}

// KnownPaths returns the directories in which a repository has been seen, the latest first.
func (h *Home) KnownPaths(key string) []string { return h.registry().Paths(key) }

// KnownRepos returns the keys of the repositories that have been seen on this machine.
func (h *Home) KnownRepos() []string { return h.registry().Keys() }

// KnownRoot returns a working tree of a repository that is still on this machine, or "".
func (h *Home) KnownRoot(key string) string {
	for _, dir := range h.KnownPaths(key) {
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	return ""
}

func (h *Home) registry() identity.Registry {
	return identity.Registry{File: h.State().join("repositories.json"), Runs: h.recentRuns}
}

// recentRuns returns the latest runs of all repositories. It does not create a ledger if there is none.
func (h *Home) recentRuns(ctx context.Context) ([]run.Run, error) {
	const limit = 2000
	if _, err := os.Stat(h.State().LedgerFile()); err != nil && !h.InFleet() {
		return nil, nil
	}
	l, err := h.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	return l.Runs(ctx, ledger.RepoLoop{}, limit)
}
