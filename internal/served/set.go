package served

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"pawl/internal/text"
)

// NotFoundError says that no served repository, loop or run has the given name.
type NotFoundError struct{ Err error }

func (e NotFoundError) Error() string { return e.Err.Error() }

// Set is the repositories that a service serves. The zero value is empty, and a set is safe for concurrent use.
type Set struct {
	mu    sync.Mutex
	repos []Repo
}

// All returns the latest reading of each repository, in the order in which the repositories were added.
func (s *Set) All() []Repo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.repos)
}

// Lookup returns the repository that has a name or a key.
func (s *Set) Lookup(name string) (Repo, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.repos, func(r Repo) bool { return r.Name == name || r.Key == name })
	if i < 0 {
		return Repo{}, false
	}
	return s.repos[i], true
}

// Find is like [Set.Lookup], but returns a [NotFoundError].
func (s *Set) Find(name string) (Repo, error) {
	repo, ok := s.Lookup(name)
	if !ok {
		var names []string
		for _, served := range s.All() {
			names = append(names, served.Name)
		}
		return repo, NotFoundError{fmt.Errorf("no repository %q is served, only %s", name, cmp.Or(text.List(names), "none"))}
	}
	return repo, nil
}

// FindLoop returns a loop and its repository, or a [NotFoundError].
func (s *Set) FindLoop(repoName, loopName string) (Repo, Loop, error) {
	repo, err := s.Find(repoName)
	if err != nil {
		return repo, Loop{}, err
	}
	loop, ok := repo.Loop(loopName)
	if !ok {
		return repo, loop, NotFoundError{fmt.Errorf("%s has no loop %q on %s", repo.Name, loopName, repo.Branch)}
	}
	return repo, loop, nil
}

// NameOf returns the name of the repository identified by key, or the key itself if that repository is not served.
func (s *Set) NameOf(key string) string {
	repo, _ := s.Lookup(key)
	return cmp.Or(repo.Name, key)
}

// Put adds a repository under a unique name, or replaces the reading that has the same key.
// It returns the repository with its name.
func (s *Set) Put(repo Repo) Repo {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.repos, func(r Repo) bool { return r.Key == repo.Key }); i >= 0 {
		repo.Name = s.repos[i].Name
		s.repos[i] = repo
		return repo
	}
	base := filepath.Base(repo.Root)
	repo.Name = base
	for n := 2; slices.ContainsFunc(s.repos, func(r Repo) bool { return r.Name == repo.Name }); n++ {
		repo.Name = fmt.Sprintf("%s-%d", base, n)
	}
	s.repos = append(s.repos, repo)
	return repo
}

// Replace replaces the reading at an index of [Set.All], and returns the previous one. Unlike [Set.Put], it also
// works if the repository's key has changed.
func (s *Set) Replace(i int, repo Repo) (previous Repo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	previous = s.repos[i]
	s.repos[i] = repo
	return previous
}

// Retain removes every repository whose key is not in keys.
func (s *Set) Retain(keys map[string]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos = slices.DeleteFunc(s.repos, func(r Repo) bool { return !keys[r.Key] })
}
