package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/project"
	"pawl/internal/served"
	"pawl/internal/service"
)

// updateClone creates or updates this machine's clone of a repository, and returns the declarations on its default
// branch. previous is the last reading, if any.
func updateClone(ctx context.Context, h *home.Home, remote string, previous served.Repo) (served.Repo, error) {
	dir := h.State().CloneDir(git.KeyForURL(remote))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return previous, err
	}
	cloneLock := flock.New(dir + ".lock")
	if _, err := cloneLock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return previous, err
	}
	defer cloneLock.Close()
	if previous.Key == "" || !git.IsOwnClone(dir) { // The state directory may have been emptied.
		if err := git.InitClone(ctx, dir, remote, h.Env.List()); err != nil {
			return previous, err
		}
	}
	repo, err := project.AuthenticatedRepo(ctx, h.Session(dir, ""))
	if err != nil {
		return previous, err
	}
	branch, err := repo.Fetch(ctx, "")
	if err != nil {
		return previous, err
	}
	if branch.Commit == "" {
		return previous, errors.New(remote + " has no default branch")
	}
	current := served.ReadBranch(ctx, h, repo, branch, previous)
	return current, repo.ForceCheckout(ctx, branch.Commit)
}

// fetch updates this machine's clone of a repository, and serves the repository from then on.
func fetch(s *service.Service, remote string) (served.Repo, error) {
	previous, _ := s.Repos.Lookup(git.KeyForURL(remote))
	repo, err := updateClone(s.Context(), s.Dashboard.Home, remote, previous)
	if err != nil {
		return repo, err
	}
	return s.Serve(repo), nil
}

// fetchAll serves the current state of the fleet's repositories, and stops serving any others.
func fetchAll(s *service.Service) {
	urls, err := repoURLs(s.Context(), s.Runner.Ledger)
	if err != nil {
		s.Warn("the fleet's repositories could not be listed", err)
		return
	}
	keys := map[string]bool{}
	for _, remote := range urls {
		_, err := fetch(s, remote)
		s.Warn(remote+" could not be read", err)
		keys[git.KeyForURL(remote)] = true
	}
	s.Repos.Retain(keys)
}

// findClone returns the directory of this machine's clone of one of the fleet's repositories, which it updates.
// name is the repository's URL, or the end of that.
func findClone(ctx context.Context, h *home.Home, name string) (string, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return "", err
	}
	urls, err := repoURLs(ctx, l)
	if err != nil {
		return "", home.MachineError{Err: err}
	}
	var matches []string
	for _, remote := range urls {
		if key := git.KeyForURL(remote); remote == name || key == name || strings.HasSuffix("/"+key, "/"+name) {
			matches = append(matches, remote)
		}
	}
	if len(matches) == 0 {
		return "", fmt.Errorf("the fleet has no repository %q: give a URL that `pawl-fleet sync` was given, or its end", name)
	} else if len(matches) > 1 {
		return "", fmt.Errorf("%q names several repositories: give one of %s", name, strings.Join(matches, ", "))
	}
	repo, err := updateClone(ctx, h, matches[0], served.Repo{})
	return repo.Root, err
}
