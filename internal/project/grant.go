package project

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/agent/external"
	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

const (
	// maxCarriedFiles is the number of files that `carry` may copy into a workspace.
	maxCarriedFiles = 100
	// maxCarriedBytes is the size limit of each of those files.
	maxCarriedBytes = 1 << 20
)

// Grant returns what the user's configuration allows this repository to have.
func (p *Project) Grant() config.Grant {
	for _, dir := range slices.Sorted(maps.Keys(p.User.Repos)) {
		target, err := filepath.EvalSymlinks(p.session.Home.Expand(dir))
		if err == nil && (target == p.Repo.Root || target == p.Repo.Main) {
			return p.User.Repos[dir]
		}
	}
	return config.Grant{}
}

// ReadGrant reads the files and the environment variables that a grant lists.
func (p *Project) ReadGrant(ctx context.Context, grant config.Grant) (workspace.Grant, error) {
	h := p.session.Home
	granted := workspace.Grant{Carry: map[string]string{}, Env: toolchain.Env{}}
	for _, name := range grant.Expose {
		granted.Expose = append(granted.Expose, h.Expand(name))
	}
	for _, name := range grant.Env {
		if value, ok := h.Env[name]; ok {
			granted.Env[name] = value
		}
	}
	for _, name := range grant.Carry {
		if err := readCarried(ctx, p.Repo, name, granted.Carry); err != nil {
			return granted, fmt.Errorf("%s: carry: %w", h.ConfigFile(), err)
		}
	}
	return granted, nil
}

// readCarried adds an ignored file, or every file in an ignored directory, to files.
func readCarried(ctx context.Context, repo *git.Repo, carried string, files map[string]string) error {
	if _, err := os.Stat(filepath.Join(repo.Root, carried)); err != nil {
		return fmt.Errorf("%s does not exist in %s", carried, repo.Root)
	}
	if !repo.Ignores(ctx, carried) {
		return fmt.Errorf("git does not ignore %s, and only ignored files are carried: add it to .gitignore", carried)
	}
	return fs.WalkDir(os.DirFS(repo.Root), carried, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if len(files) == maxCarriedFiles {
			return fmt.Errorf("there are more than %d files: let `setup` make them, or `expose` their directory",
				maxCarriedFiles)
		}
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(repo.Root, name), maxCarriedBytes)
		files[name] = string(data)
		return err
	})
}

// ChooseSandbox returns the sandbox that a grant or the user's configuration asks for, or else the best that works.
func ChooseSandbox(
	ctx context.Context, env toolchain.Env, user config.User, grant config.Grant,
) (*sandbox.Sandbox, error) {
	return sandbox.Choose(ctx, cmp.Or(grant.Sandbox, user.Sandbox, sandbox.Auto), env["PATH"])
}

// MergeAccess combines the network access that the user allows all repositories with what the user allows one.
// The lists add up, but the repository's setup_network replaces the general setting.
func MergeAccess(general, repo config.Access) workspace.Access {
	setup := cmp.Or(repo.SetupNetwork, general.SetupNetwork, &config.Network{})
	return workspace.Access{
		Registries: slices.Concat(general.Registries, repo.Registries),
		SetupHosts: setup.Hosts,
		SetupAll:   setup.All,
		Private:    slices.Concat(general.AllowPrivate, repo.AllowPrivate),
	}
}

// AgentLogin returns the location of an unmetered agent's login.
func AgentLogin(env toolchain.Env, agent run.Agent) *external.Login {
	login := &external.Login{Home: env["HOME"], Files: agent.Login}
	for _, name := range agent.Env {
		if value := env[name]; value != "" {
			login.Env = append(login.Env, name+"="+value)
		}
	}
	return login
}
