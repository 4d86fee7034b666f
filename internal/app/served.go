package app

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"pawl/internal/ledger"
)

// This file keeps the repositories that a service serves.

// Repos returns the repositories as they were last read.
func (s *Service) Repos() []Declared {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.repos)
}

// repo finds a repository by its name or by what identifies it.
func (s *Service) repo(name string) (Declared, bool) {
	for _, d := range s.Repos() {
		if d.Name == name || d.Repo == name {
			return d, true
		}
	}
	return Declared{}, false
}

// put adds a repository under a name that no other has, or replaces its last reading. Once the service runs, the caller holds mu.
func (s *Service) put(d Declared) Declared {
	if i := slices.IndexFunc(s.repos, func(other Declared) bool { return other.Repo == d.Repo }); i >= 0 {
		d.Name = s.repos[i].Name
		s.repos[i] = d
		return d
	}
	d.Name = filepath.Base(d.Root)
	for n := 2; slices.ContainsFunc(s.repos, func(other Declared) bool { return other.Name == d.Name }); n++ {
		d.Name = fmt.Sprint(filepath.Base(d.Root), "-", n)
	}
	s.repos = append(s.repos, d)
	return d
}

// update takes a new reading of a repository, and has any change of its declarations scheduled.
func (s *Service) update(i int, d Declared) {
	s.mu.Lock()
	was := s.repos[i]
	if s.life.Err() == nil {
		s.repos[i] = d
	}
	s.mu.Unlock()
	if s.life.Err() == nil && (d.dir != was.dir || d.Error != was.Error) {
		s.announce(d)
		s.setLoops()
	}
}

// announce says what has been read of a repository, and tells of what is broken.
func (s *Service) announce(d Declared) {
	s.Log.Info("declarations read", "repo", d.Name, "branch", d.Branch, "commit", d.Commit.Short(), "loops", len(d.loops))
	if d.Error == "" && len(d.loops) == 0 {
		s.Log.Warn("the default branch has no loop: commit and push those in .pawl/loops, or make some with `pawl init`", "repo", d.Name, "branch", d.Branch)
	}
	if d.Error != "" {
		s.Log.Error("no loop can run", "repo", d.Name, "error", d.Error)
		s.tellBroken(d.config.Notify, ledger.Owner{Repo: d.Repo}, d.Error)
	}
	for _, loop := range d.loops {
		if loop.err != nil {
			s.Log.Error("a loop cannot run", "repo", d.Name, "loop", loop.Name, "error", loop.err.Error())
			s.tellBroken(d.config.Notify, ledger.Owner{Repo: d.Repo, Loop: loop.Name}, loop.err.Error())
		}
	}
}

// NameOf returns a repository's name if it is served, and else what identifies it.
func (s *Service) NameOf(repo string) string {
	d, _ := s.repo(repo)
	return cmp.Or(d.Name, repo)
}

// NotFoundError says that a name stands for nothing.
type NotFoundError struct{ error }

func (s *Service) findRepo(name string) (Declared, error) {
	d, ok := s.repo(name)
	if !ok {
		return d, NotFoundError{fmt.Errorf("no repository %q is served", name)}
	}
	return d, nil
}

func (s *Service) findLoop(repo, name string) (Declared, declaredLoop, error) {
	d, err := s.findRepo(repo)
	loop, ok := d.loop(name)
	if err == nil && !ok {
		err = NotFoundError{fmt.Errorf("%s has no loop %q on %s", d.Name, name, d.Branch)}
	}
	return d, loop, err
}
