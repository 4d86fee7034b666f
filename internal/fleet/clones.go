package fleet

import (
	"context"
	"fmt"
	"strings"

	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/queue"
	"pawl/internal/served"
	"pawl/internal/service"
)

// fetch creates or updates this machine's clone of a repository, and serves the repository from then on.
func fetch(s *service.Service, remote string) (served.Repo, error) {
	previous, _ := s.Repos.Lookup(git.KeyForURL(remote))
	repo, err := served.Fetch(s.Context(), s.Dashboard.Home, remote, previous)
	if err != nil {
		return repo, err
	}
	return s.Serve(repo), nil
}

// fetchAll serves the current state of the fleet's repositories, and stops serving any others.
func fetchAll(s *service.Service) {
	urls, err := queue.URLs(s.Context(), s.Runner.Ledger)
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

// Clone returns the directory of this machine's clone of one of the fleet's repositories, which it brings up to date.
// name is the repository's URL, or the end of that.
func (*Fleet) Clone(ctx context.Context, h *home.Home, name string) (string, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return "", err
	}
	urls, err := queue.URLs(ctx, l)
	if err != nil {
		return "", home.MachineError{Err: err}
	}
	var matches []string
	for _, remote := range urls {
		if key := git.KeyForURL(remote); remote == name || key == name || strings.HasSuffix("/"+key, "/"+name) {
			matches = append(matches, remote)
		}
	}
	if len(matches) != 1 {
		return "", fmt.Errorf("%d of the fleet's repositories are called %q: give a URL that `pawl-fleet sync` was given",
			len(matches), name)
	}
	repo, err := served.Fetch(ctx, h, matches[0], served.Repo{})
	return repo.Root, err
}
