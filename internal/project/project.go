// Package project loads a repository together with the configuration that applies to it, and works out what follows
// from the two: the caps, the setup and gates, what the user grants the repository, its secrets and its forge.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/provider"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// Project is a repository with the user's configuration and the repository's configuration.
type Project struct {
	Repo *git.Repo
	// Key identifies the project's runs and its store. It is the repository's key, unless the project was loaded for
	// a run that started under an earlier key.
	Key string
	// Root is the directory that contains the declarations, which are .pawl/config.yaml and the loop files.
	// It is the working tree, except for a served run.
	Root   string
	User   config.User
	Config config.Repo

	session *home.Session
	machine func() toolchain.Machine
	// ghToken saves running the gh program a second time.
	ghToken string
}

// Load returns the project in the session's directory. If only the configuration is broken, it returns the project
// together with the error, for callers that can work without the configuration.
func Load(ctx context.Context, s *home.Session) (*Project, error) {
	repo, err := s.Repo(ctx)
	if err != nil {
		return nil, err
	}
	p := newProject(s, repo)
	return p, p.loadConfiguration()
}

// LoadForRun returns a run's project, and holds its store. It looks where the run started, in the session's directory,
// and wherever the repository has been seen since. Like [Load], it may return both a project and an error.
func LoadForRun(ctx context.Context, s *home.Session, spec run.Spec) (*Project, error) {
	if _, err := s.Home.Ledger(ctx); err != nil {
		return nil, err
	}
	var dirs []string
	if s.Home.InFleet() {
		// The run may have started in another machine's directory.
		dirs = []string{s.Dir, s.Home.State().CloneDir(spec.Repo), spec.Root}
	} else {
		dirs = append([]string{spec.Root, s.Dir}, s.Home.KnownPaths(spec.Repo)...)
	}
	for _, dir := range dirs {
		repo, err := s.Home.OpenRepo(ctx, dir)
		if err != nil || !isRepoOfRun(ctx, repo, spec) {
			continue
		}
		p := newProject(s, repo)
		p.Key = spec.Repo
		// A caller may continue without the configuration, so the store is held even if that is broken.
		return p, errors.Join(p.loadConfiguration(), s.PinRepo(ctx, p.Key))
	}
	return nil, fmt.Errorf("the run's repository is no longer at %s: give this command in a clone of %s",
		spec.Root, spec.Repo)
}

// isRepoOfRun recognizes a repository whose origin has changed by its directory and its history.
func isRepoOfRun(ctx context.Context, repo *git.Repo, spec run.Spec) bool {
	if repo.Key == spec.Repo {
		return true
	}
	_, hasBase := repo.Resolve(ctx, string(spec.Base.Head))
	return hasBase && repo.Root == spec.Root
}

func newProject(s *home.Session, repo *git.Repo) *Project {
	inspect := func() toolchain.Machine {
		private := []string{s.Home.State().Path()}
		// A repository of dotfiles contains the home directory, and with it the user's toolchains.
		if !disk.Within(repo.Root, s.Home.Env["HOME"]) {
			private = append(private, repo.Root)
		}
		return toolchain.InspectMachine(s.Home.Env, private...)
	}
	return &Project{
		Repo:    repo,
		Key:     repo.Key,
		Root:    s.ConfigRoot(repo),
		session: s,
		machine: sync.OnceValue(inspect),
	}
}

func (p *Project) loadConfiguration() error {
	var userErr, repoErr error
	p.User, userErr = p.session.Home.LoadUser()
	p.Config, repoErr = config.LoadRepo(p.Root)
	return errors.Join(userErr, repoErr)
}

// Store returns Pawl's private git store for the project.
func (p *Project) Store() *git.Store { return p.session.Store(p.Key) }

// Machine returns the toolchains that are installed. It looks for them on the first call.
func (p *Project) Machine() toolchain.Machine { return p.machine() }

// Models returns the resolver for the user's models.
func (p *Project) Models() provider.Resolver { return Models(p.session.Home, p.User) }

// Models returns the resolver for a user's models, for callers that have no repository.
func Models(h *home.Home, user config.User) provider.Resolver {
	return provider.Resolver{User: user, Env: h.Env, ConfigFile: h.ConfigFile()}
}

// DefaultModel returns the model that the configuration gives to runs that specify none. It may be empty.
func (p *Project) DefaultModel() string { return cmp.Or(p.Config.Model, p.User.Model) }

// Caps returns every cap that limits a run whose loop has the given budget.
func (p *Project) Caps(loopBudget run.Budget) []run.Cap {
	return Caps(loopBudget, p.Config.Budget, p.User.Budget)
}

// Caps returns the caps of a loop's, a repository's and a user's budget, in that order.
func Caps(loop, repo, user run.Budget) []run.Cap {
	return slices.Concat(loop.Caps(run.ScopeLoop), repo.Caps(run.ScopeRepo), user.Caps(run.ScopeUser))
}

// AuditInput returns what an audit needs to know about the declarations.
func (p *Project) AuditInput() readiness.Declarations {
	declared := readiness.Declarations{Protect: p.Config.Protect}
	for loop, err := range config.LoadLoops(p.Root) {
		if err != nil {
			declared.Broken = append(declared.Broken, loop.Name)
		} else {
			declared.Loops++
		}
	}
	return declared
}
