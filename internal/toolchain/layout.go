package toolchain

import (
	"errors"
	"maps"
	"os"
	"path/filepath"

	"pawl/internal/disk"
)

// Layout is the folders that a sandbox gives to toolchains.
type Layout struct {
	// Tree holds the project.
	Tree string
	Home string
	// Packages holds downloads, which setup fills.
	Packages string
	// Cache holds what builds make.
	Cache string
}

// HomePrograms are the folders of the home folder into which setup can install programs. They are on PATH.
var HomePrograms = []string{"go/bin", ".local/bin", ".cargo/bin"}

// BuildOutputs are folders in a project that are caches, and so are kept between runs.
func BuildOutputs(has func(file string) bool) []string {
	if has("Cargo.toml") {
		return []string{"target"}
	}
	return nil
}

// SharedPackages are the parts of Packages that builds read. The rest is for setup alone.
func (l Layout) SharedPackages() []string {
	return []string{filepath.Join(l.Packages, "go"), filepath.Join(l.Packages, "cargo")}
}

// Furnish makes the folders that toolchains expect. Cargo keeps downloads
// beside its credentials, so its home is private and links to the downloads.
func (l Layout) Furnish(home *os.Root) error {
	if err := errors.Join(os.MkdirAll(l.Cache, 0o700), os.MkdirAll(l.Packages, 0o700)); err != nil {
		return err
	}
	packages, err := os.OpenRoot(l.Packages)
	if err != nil {
		return err
	}
	defer packages.Close()
	// A link that a setup has left in place of one of these would make its target readable to the next sandbox.
	err = errors.Join(disk.MakeDir(packages, "go"), disk.MakeDir(packages, "cargo/registry"), disk.MakeDir(packages, "cargo/git"))
	if err := errors.Join(err, disk.MakeDir(home, ".cargo")); err != nil {
		return err
	}
	for _, name := range []string{"registry", "git"} {
		if err := home.RemoveAll(".cargo/" + name); err != nil {
			return err
		}
		if err := home.Symlink(filepath.Join(l.Packages, "cargo", name), ".cargo/"+name); err != nil {
			return err
		}
	}
	return nil
}

// Environment returns the variables for commands in a layout. Without a
// network, tools are told so, and fail at once rather than retry.
func (m Machine) Environment(l Layout, network bool) Env {
	env := maps.Clone(m.Env)
	for _, dir := range HomePrograms {
		env["PATH"] += ":" + filepath.Join(l.Home, dir)
	}
	maps.Copy(env, Env{
		"PATH": filepath.Join(l.Tree, venvDir, "bin") + ":" + env["PATH"],
		"HOME": l.Home,

		// Nobody is there to answer a prompt or to close a pager. Beyond that, set little: tests read their environment.
		"CI": "true", "PAGER": "cat", "GIT_PAGER": "cat",
		"EDITOR": "true", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_NOSYSTEM": "1",

		"GOENV":      "off",
		"GOMODCACHE": filepath.Join(l.Packages, "go"),
		"GOCACHE":    filepath.Join(l.Cache, "go"),

		"npm_config_update_notifier": "false",

		// Python trusts a cached file whose source has the same size and the same second.
		"PYTHONDONTWRITEBYTECODE":       "1",
		"PIP_DISABLE_PIP_VERSION_CHECK": "1",
		"POETRY_VIRTUALENVS_IN_PROJECT": "true",
	})
	if !network {
		maps.Copy(env, Offline())
	}
	return env
}

// Offline returns the variables that tell tools that there is no network.
func Offline() Env {
	return Env{"GOPROXY": "off", "CARGO_NET_OFFLINE": "true", "npm_config_offline": "true", "UV_OFFLINE": "1", "PIP_RETRIES": "0"}
}

// SetupEnvironment returns the variables that setup has on top of Environment.
func (l Layout) SetupEnvironment() Env {
	return Env{
		"npm_config_cache": filepath.Join(l.Packages, "npm"), "npm_config_audit": "false", "npm_config_fund": "false",
		"PIP_CACHE_DIR": filepath.Join(l.Packages, "pip"),
		// A hard link would let a change to a checkout reach the shared downloads.
		"UV_CACHE_DIR": filepath.Join(l.Packages, "uv"), "UV_LINK_MODE": "copy",
	}
}
