// Package served keeps the repositories that a service serves, with the declarations on their default branches.
package served

import (
	"path/filepath"
	"slices"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Repo is a repository's declarations as they are on its default branch. The web API prints its exported fields.
type Repo struct {
	// Key identifies the repository in the ledger.
	Key string `json:"repo"`
	// Root is the repository's working tree.
	Root string `json:"root"`
	// Name is short, and unique among the served repositories.
	Name   string     `json:"name"`
	Branch string     `json:"branch"`
	Commit run.Commit `json:"commit"`
	// Error, if set, keeps all of the repository's loops from running.
	Error string `json:"error,omitempty"`
	// Note says why the branch may be out of date.
	Note string `json:"note,omitempty"`

	// Dir contains a copy of the declarations. It is named after their content.
	Dir string `json:"-"`
	// IsRemote is true if checking the branch for new commits uses the network.
	IsRemote bool        `json:"-"`
	Config   config.Repo `json:"-"`
	Loops    []Loop      `json:"-"`
}

// Loop is a loop of a served repository.
type Loop struct {
	config.Loop
	// Err says why the loop's file does not load.
	Err error
}

// Loop returns the loop with a name.
func (r Repo) Loop(name string) (Loop, bool) {
	i := slices.IndexFunc(r.Loops, func(l Loop) bool { return l.Name == name })
	if i < 0 {
		return Loop{}, false
	}
	return r.Loops[i], true
}

// HasValidLoop reports whether the repository has a loop with a name, and that loop's file loads.
func (r Repo) HasValidLoop(name string) bool {
	loop, ok := r.Loop(name)
	return ok && loop.Err == nil
}

// Owner returns the ledger's name for one of the repository's loops.
func (r Repo) Owner(loop string) ledger.RepoLoop { return ledger.RepoLoop{Repo: r.Key, Loop: loop} }

// Version identifies the content of the declarations, on any machine.
func (r Repo) Version() string { return filepath.Base(r.Dir) }

// Differs reports whether the declarations or the error have changed since an earlier reading.
func (r Repo) Differs(earlier Repo) bool { return r.Dir != earlier.Dir || r.Error != earlier.Error }

// Session returns a session in the repository that uses the served declarations. The caller must release it.
func (r Repo) Session(h *home.Home) *home.Session { return h.Session(r.Root, r.Dir) }
