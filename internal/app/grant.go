package app

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// Limits on what carry copies: files, and the bytes of each.
const (
	maxCarried      = 100
	maxCarriedBytes = 1 << 20
)

// grantFor returns what the user's configuration lets this repository have.
func (a *App) grantFor(d declarations) config.Grant {
	for _, path := range slices.Sorted(maps.Keys(d.userConfig.Repos)) {
		if target, err := filepath.EvalSymlinks(a.expand(path)); err == nil && (target == d.repo.Root || target == d.repo.Main) {
			return d.userConfig.Repos[path]
		}
	}
	return config.Grant{}
}

func (a *App) sandbox(ctx context.Context, user config.User, grant config.Grant) (*sandbox.Sandbox, error) {
	return sandbox.Choose(ctx, cmp.Or(grant.Sandbox, user.Sandbox, sandbox.Auto), a.env["PATH"])
}

// earlySandbox tries the sandbox while a run that is sure to need it is made ready.
func (a *App) earlySandbox(ctx context.Context, d declarations) func(context.Context) (*sandbox.Sandbox, error) {
	grant := a.grantFor(d)
	tried := sync.OnceValues(func() (*sandbox.Sandbox, error) { return a.sandbox(ctx, d.userConfig, grant) })
	a.early.Go(func() { _, _ = tried() })
	return func(context.Context) (*sandbox.Sandbox, error) { return tried() }
}

// machine surveys the toolchains once. An app works in one repository.
func (a *App) machine(repo *git.Repo) toolchain.Machine {
	if a.surveyed != nil {
		return *a.surveyed
	}
	private := []string{a.stateDir}
	// A repository of dotfiles holds the home folder, and the toolchains in it.
	if !disk.Within(repo.Root, a.env["HOME"]) {
		private = append(private, repo.Root)
	}
	a.surveyed = new(toolchain.Survey(a.env, private...))
	return *a.surveyed
}

// granted reads the files and variables that a grant names.
func (a *App) granted(ctx context.Context, repo *git.Repo, grant config.Grant) (workspace.Grant, error) {
	g := workspace.Grant{Carry: map[string]string{}, Env: toolchain.Env{}}
	for _, path := range grant.Expose {
		g.Expose = append(g.Expose, a.expand(path))
	}
	for _, name := range grant.Env {
		if value, ok := a.env[name]; ok {
			g.Env[name] = value
		}
	}
	for _, path := range grant.Carry {
		if err := carry(ctx, repo, path, g.Carry); err != nil {
			return g, fmt.Errorf("%s: carry: %w", a.configFile(), err)
		}
	}
	return g, nil
}

// carry adds an ignored file, or the files of an ignored folder.
func carry(ctx context.Context, repo *git.Repo, path string, files map[string]string) error {
	if _, err := os.Stat(filepath.Join(repo.Root, path)); err != nil {
		return fmt.Errorf("%s does not exist in %s", path, repo.Root)
	}
	if !repo.Ignores(ctx, path) {
		return fmt.Errorf("git does not ignore %s, and only ignored files are carried: add it to .gitignore", path)
	}
	return fs.WalkDir(os.DirFS(repo.Root), path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if len(files) == maxCarried {
			return fmt.Errorf("there are more than %d files: let `setup` make them, or `expose` their folder", maxCarried)
		}
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(repo.Root, name), maxCarriedBytes)
		files[name] = string(data)
		return err
	})
}
