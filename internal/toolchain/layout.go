package toolchain

import (
	"maps"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
)

// Layout holds the directories that a sandbox gives to toolchains.
type Layout struct {
	// Tree holds the project.
	Tree string
	// Home is the home directory of commands.
	Home string
	// Packages holds the downloads, which setup fills.
	Packages string
	// Cache holds what builds produce.
	Cache string
	// Toolchains are those that have a project in the repository.
	Toolchains []*Toolchain
}

// Present returns the toolchains that have a marker among some files.
func Present(paths []string) []*Toolchain {
	names := map[string]bool{}
	for _, file := range paths {
		names[path.Base(file)] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(t *Toolchain) bool {
		return !slices.ContainsFunc(t.Project.Markers, func(marker string) bool { return names[marker] })
	})
}

// HomePrograms returns the directories below the home directory in which setup can install programs.
func HomePrograms() []string {
	return Collect(func(t *Toolchain) []string { return t.Sandbox.HomePrograms })
}

// Downloads returns the directories of Packages that builds read. The rest of Packages is for setup alone.
func (l Layout) Downloads() []string {
	return joinEach(l.Packages, Collect(func(t *Toolchain) []string { return t.Sandbox.Downloads }))
}

// FreshDirs returns the directories below the home directory that no sandbox may leave to the next.
func FreshDirs() []string {
	return Collect(func(t *Toolchain) []string { return t.Sandbox.FreshDirs })
}

// Create makes the directories and links that toolchains expect. The home directory must exist.
func (l Layout) Create(network bool) error {
	for _, dir := range []string{l.Cache, l.Packages} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	// Commands have had both directories, so nothing here may follow a symbolic link out of them.
	packages, err := os.OpenRoot(l.Packages)
	if err != nil {
		return err
	}
	defer packages.Close()
	home, err := os.OpenRoot(l.Home)
	if err != nil {
		return err
	}
	defer home.Close()

	for _, t := range all {
		if err := l.createFor(t, home, packages, network); err != nil {
			return err
		}
	}
	return nil
}

// createFor makes the directories and links of one toolchain.
func (l Layout) createFor(t *Toolchain, home, packages *os.Root, network bool) error {
	rules := &t.Sandbox
	for _, dir := range rules.FreshDirs {
		if err := home.RemoveAll(dir); err != nil {
			return err
		}
	}
	for _, dir := range rules.Downloads {
		// MakeDir replaces a link that a setup has left here, whose target the next sandbox could otherwise read.
		if err := disk.MakeDir(packages, dir); err != nil {
			return err
		}
	}
	for link, dir := range rules.HomeLinks {
		if err := disk.MakeDir(packages, dir); err != nil {
			return err
		}
		if err := replaceWithLink(home, link, filepath.Join(l.Packages, dir)); err != nil {
			return err
		}
	}
	if rules.Prepare == nil || !slices.Contains(l.Toolchains, t) {
		return nil
	}
	return rules.Prepare(home, l, network)
}

func replaceWithLink(root *os.Root, name, target string) error {
	if err := disk.MakeDir(root, filepath.Dir(name)); err != nil {
		return err
	}
	// A new link would look like a change to what setup has left.
	if current, err := root.Readlink(name); err == nil && current == target {
		return nil
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	return root.Symlink(target, name)
}

// HomeFiles returns the files of a sandbox's home directory: the given settings of the user, and what adapts the tools
// to the sandbox.
func (m Machine) HomeFiles(l Layout, settings map[string]string, network bool) map[string]string {
	files := map[string]string{}
	maps.Copy(files, settings)
	for _, t := range all {
		if t.Sandbox.HomeFiles == nil {
			continue
		}
		for name, content := range t.Sandbox.HomeFiles(m.user, l, network) {
			files[name] += content
		}
	}
	return files
}

// CommandEnv returns the variables of every command that runs in a layout.
func (m Machine) CommandEnv(l Layout, network bool) Env {
	path := joinEach(l.Tree, Collect(func(t *Toolchain) []string { return t.Sandbox.TreePrograms }))
	path = append(path, m.Env["PATH"])
	path = append(path, joinEach(l.Home, HomePrograms())...)

	env := maps.Clone(m.Env)
	env["PATH"] = strings.Join(path, ":")
	env["HOME"] = l.Home
	if m.user.onMac {
		// A sandbox has its settings below .config on every system.
		env["XDG_CONFIG_HOME"] = filepath.Join(l.Home, ".config")
		env["POETRY_CONFIG_DIR"] = filepath.Join(l.Home, ".config/pypoetry")
	}
	maps.Copy(env, l.mergeEnv(func(r *SandboxRules) func(Layout) Env { return r.Env }))
	if !network {
		maps.Copy(env, OfflineEnv())
	}
	return env
}

// SetupEnv returns the variables that setup has in addition to [Machine.CommandEnv].
func (l Layout) SetupEnv() Env {
	return l.mergeEnv(func(r *SandboxRules) func(Layout) Env { return r.SetupEnv })
}

// ReadOnlyEnv returns the variables that let tools build in a checkout to which they cannot write.
func (l Layout) ReadOnlyEnv() Env {
	return l.mergeEnv(func(r *SandboxRules) func(Layout) Env { return r.ReadOnlyEnv })
}

// mergeEnv merges the results of one optional function of every toolchain.
func (l Layout) mergeEnv(field func(*SandboxRules) func(Layout) Env) Env {
	env := Env{}
	for _, t := range all {
		if variables := field(&t.Sandbox); variables != nil {
			maps.Copy(env, variables(l))
		}
	}
	return env
}

// OfflineEnv returns the variables that tell tools that there is no network, so that they fail at once.
func OfflineEnv() Env {
	env := Env{}
	for _, t := range all {
		maps.Copy(env, t.Sandbox.OfflineEnv)
	}
	return env
}

// ProxyEnv returns what makes tools use a proxy: the variables to set to its URL, and further variables with values.
func ProxyEnv() (urlVariables []string, env Env) {
	env = Env{}
	for _, t := range all {
		urlVariables = append(urlVariables, t.Sandbox.ProxyURLVariables...)
		maps.Copy(env, t.Sandbox.ProxyEnv)
	}
	return urlVariables, env
}

// SetupProxyEnv returns the variables that direct setup to the proxy at HOST:PORT, for tools that ignore [ProxyEnv].
func SetupProxyEnv(address string) Env {
	host, port, _ := net.SplitHostPort(address) // The address is that of Pawl's own listener.
	env := Env{}
	for _, t := range all {
		if variables := t.Sandbox.SetupProxyEnv; variables != nil {
			maps.Copy(env, variables(host, port))
		}
	}
	return env
}

func joinEach(dir string, names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
