package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/git"
)

func (a *App) cloneDir(key string) string {
	return filepath.Join(a.stateDir, "clones", path.Clean("/"+strings.ReplaceAll(key, ":", "_")))
}

// clone brings this machine's own clone of a repository up to its default branch, and reads that.
func (a *App) clone(ctx context.Context, address string, was Declared) (Declared, error) {
	dir := a.cloneDir(git.KeyOf(address))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return was, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return was, err
	}
	defer lock.Close()
	if was.Repo == "" {
		if err := git.InitClone(ctx, dir, address, a.env.List()); err != nil {
			return was, err
		}
	}
	here := a.in(dir, "")
	repo, err := here.signedIn(ctx)
	if err != nil {
		return was, err
	}
	start, err := repo.Fetch(ctx, "")
	if err != nil || start.Commit == "" {
		return was, cmp.Or(err, errors.New(address+" has no default branch"))
	}
	return here.declaredAt(ctx, start, was), repo.Advance(ctx, start.Commit)
}

// Read brings a repository here, or up to date, and serves it from then on.
func (s *Service) Read(address string) (Declared, error) {
	was, _ := s.repo(git.KeyOf(address))
	d, err := s.app.clone(s.life, address, was)
	if err != nil {
		return d, err
	}
	s.mu.Lock()
	d = s.put(d)
	s.mu.Unlock()
	if d.dir != was.dir || d.Error != was.Error {
		s.announce(d)
	}
	return d, nil
}

// readSynced serves the fleet's repositories as they are now, and no others.
func (s *Service) readSynced() {
	addresses, err := s.addresses(s.life)
	if s.warn("the fleet's repositories could not be listed", err); err != nil {
		return
	}
	keys := map[string]bool{}
	for _, address := range addresses {
		_, err := s.Read(address)
		s.warn(address+" could not be read", err)
		keys[git.KeyOf(address)] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos = slices.DeleteFunc(s.repos, func(d Declared) bool { return !keys[d.Repo] })
}
