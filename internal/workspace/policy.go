package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// rulesVersion identifies the rules by which commands are run and confined. Raise it when the rules become stricter,
// so that no setup and no green gate that was recorded under the earlier rules is trusted.
const rulesVersion = "2"

// policy decides what each kind of command in a workspace can reach, and prepares the directories for it.
//
// Setup on the base is the repository's own code. Only that setup, and the commands by which Pawl updates a
// dependency, write to the downloads that all workspaces share. They have either the user's registry credentials and
// a proxy to the registries, or the open network and no credential. They start from an empty home directory and an
// empty checkout, and see no build cache but their own, so that nothing an agent wrote can run beside them.
//
// Setup on a change runs code that an agent wrote or chose. It has no registry credential and only a copy of the
// shared downloads. It can reach the registries, and whatever the agent can reach.
//
// All other commands have no registry credential, and only the network that the repository declares.
type policy struct {
	config      *Config
	credentials credentials
	dir         workspaceDir
	// gitObjects returns the directories from which the checkout's .git reads its history.
	gitObjects func() []string
	// forAgent is true if an agent works here, and so must be able to read the skills. The gates cannot read them.
	forAgent bool
	// readOnly denies writes to the checkout.
	readOnly bool
}

// digest covers everything but the commit that decides what a command does. It is stored, so its inputs keep their
// order.
func (p *policy) digest() string {
	c := p.config
	access := fmt.Sprint(c.network, c.hosts, c.Machine.Env, c.Grant, c.Access, p.credentials.given, c.submodules)
	if c.setup.Untrusted {
		access += " untrusted"
	}
	return text.Digest(rulesVersion, c.setup.Run, string(c.Sandbox.Mode), access)
}

// forBaseSetup returns the sandbox for setup on the base. A command that a model wrote gets that of a change.
func (p *policy) forBaseSetup() (setupSandbox, error) {
	if p.config.setup.Untrusted {
		return p.forChangeSetup()
	}
	layout, err := p.baseLayout()
	if err != nil {
		return setupSandbox{}, err
	}
	var (
		registry toolchain.Registry
		hosts    []run.Host
	)
	switch {
	case !p.credentials.given:
		registry = p.config.Machine.PublicRegistry()
	case p.config.setupHasOpenNetwork():
		registry = p.credentials.Registry
	default:
		registry = p.credentials.Registry
		hosts = p.config.setupHosts()
	}
	box, err := p.forSetup(layout, registry, hosts)
	box.spec.HiddenOrReadable = p.config.Machine.RequiredSettings(registry.Files)
	box.advice = p.credentials.advice
	return box, err
}

// forChangeSetup returns the sandbox for setup on an agent's change.
func (p *policy) forChangeSetup() (setupSandbox, error) {
	layout, err := p.commandLayout(true)
	if err != nil {
		return setupSandbox{}, err
	}
	c := p.config
	registry := c.Machine.PublicRegistry()
	advice := "Setup on a change has no network, because this sandbox cannot limit it to the package " +
		"registries: make bubblewrap work, or set `setup_network: all` in your own configuration."
	switch {
	case c.Purpose != ForRuns:
		advice = "Setup on a change has no network in a benchmark, because a registry may have the project's later releases."
	case c.setupHasOpenNetwork() || c.network:
		return p.forSetup(layout, registry, nil)
	case c.Sandbox.CanForwardPorts():
		return p.forSetup(layout, registry, slices.Concat(c.setupHosts(), c.hosts))
	}
	// Where the only choice is between the open network and none, setup gets none.
	maps.Copy(registry.Env, toolchain.OfflineEnv())
	box, err := p.forSetup(layout, registry, nil)
	box.spec.Network = false
	box.advice = func(string) []string { return []string{advice} }
	return box, err
}

// forSetup returns a sandbox that can reach the given hosts or, if hosts is nil, the open network.
// Even when it fails, the result lists the settings files that may have been written.
func (p *policy) forSetup(l toolchain.Layout, registry toolchain.Registry, hosts []run.Host) (setupSandbox, error) {
	registry.Env = maps.Clone(registry.Env)
	registry.Files = maps.Clone(registry.Files)
	maps.Copy(registry.Env, l.SetupEnv())
	if hosts != nil {
		registry.DropWebProxy()
	}
	registry.Files = p.config.Machine.HomeFiles(l, registry.Files, true)
	spec, err := p.prepareSpec(l, registry, true)
	box := setupSandbox{spec: spec, settingsFiles: slices.AppendSeq(toolchain.FreshDirs(), maps.Keys(registry.Files))}
	if hosts != nil {
		box.proxy = &proxy.Proxy{
			Hosts: hosts,
			Guard: p.config.Guard(),
			UnlistedReason: "is not a package registry: to let setup reach it, " +
				"add it to `setup_network` in your own configuration",
		}
		routeThrough(box.proxy, &box.spec)
	}
	return box, err
}

// forCommands returns the sandbox for the agent's commands, the gates and the precheck, without its forwarded ports.
func (p *policy) forCommands() (sandbox.Spec, error) {
	c := p.config
	mayDownload := c.network || c.hosts != nil
	layout, err := p.commandLayout(mayDownload)
	if err != nil {
		return sandbox.Spec{}, err
	}
	var registry toolchain.Registry
	switch {
	case c.network:
		registry = c.Machine.Registry(false)
	case mayDownload:
		registry = c.Machine.Registry(false)
		registry.DropWebProxy()
	default:
		registry = c.Machine.OfflineRegistry()
	}
	if p.readOnly {
		maps.Copy(registry.Env, layout.ReadOnlyEnv())
	}
	for _, sidecar := range c.sidecars {
		maps.Copy(registry.Env, sidecar.Env)
	}
	if p.forAgent {
		registry.Readable = slices.Concat(registry.Readable, c.skillDirs, []string{p.sources()})
		gatePath := c.Machine.CommandEnv(layout, mayDownload)["PATH"]
		registry.Env["PATH"] = toolchain.AgentPath(gatePath, layout.Tree, c.setup)
	}
	registry.Files = c.Machine.HomeFiles(layout, registry.Files, mayDownload)
	spec, err := p.prepareSpec(layout, registry, mayDownload)
	spec.Network = c.network
	return spec, err
}

// prepareSpec makes a layout's directories ready, writes the registry settings into the home directory, and returns
// the sandbox around them. If mayDownload is set, the sandbox has the open network and can write to the downloads.
func (p *policy) prepareSpec(l toolchain.Layout, registry toolchain.Registry, mayDownload bool) (sandbox.Spec, error) {
	c := p.config
	env := c.Machine.CommandEnv(l, mayDownload)
	maps.Copy(env, registry.Env)
	maps.Copy(env, c.Grant.Env)
	spec := sandbox.Spec{
		Dir: l.Tree,
		Readable: slices.Concat(
			c.Machine.Readable, registry.Readable, c.Grant.Expose, l.Downloads(), []string{l.Tree}, p.gitObjects()),
		Writable:         []string{l.Home, l.Cache},
		Hidden:           c.Machine.Hidden,
		Home:             l.Home,
		Temp:             p.dir.temp(),
		HiddenOrReadable: c.Machine.RequiredSettings(nil),
		Network:          mayDownload,
		Env:              env.List(),
	}
	if !p.readOnly {
		spec.Writable = append(spec.Writable, l.Tree)
	}
	restorePermissions(l.Home)
	restorePermissions(l.Cache)
	if mayDownload {
		spec.Writable = append(spec.Writable, l.Packages)
		restorePermissions(l.Packages)
	}

	if err := errors.Join(disk.ResetDirs(spec.Temp), os.MkdirAll(l.Home, 0o700)); err != nil {
		return spec, err
	}
	if err := l.Create(mayDownload); err != nil {
		return spec, err
	}
	return spec, writeFilesInside(l.Home, registry.Files)
}

// sharedPackages returns the downloads that all the workspaces of the repository share.
func (p *policy) sharedPackages() string {
	return filepath.Join(p.config.Dir, p.credentials.storedName(packagesDir))
}

// sources returns the directory of [Workspace.Sources].
func (p *policy) sources() string {
	return filepath.Join(p.config.Dir, p.credentials.storedName(sourcesDir))
}

// baseLayout returns the directories of setup on the base.
func (p *policy) baseLayout() (toolchain.Layout, error) {
	shared := p.sharedPackages()
	layout := toolchain.Layout{
		Toolchains: p.config.toolchains,
		Tree:       p.dir.tree(),
		Home:       p.dir.home().path,
		Packages:   shared,
		Cache:      filepath.Join(shared, sharedCacheDir),
	}
	if p.config.base != p.config.committed {
		// What is built from any other base than the committed one must not reach the shared cache.
		layout.Cache = p.dir.setupCache()
		return layout, disk.RemoveAll(layout.Cache)
	}
	// The build cache is mounted by its path, so a link that an earlier setup has put there must go.
	if info, err := os.Lstat(layout.Cache); err == nil && !info.IsDir() {
		return layout, os.Remove(layout.Cache)
	}
	return layout, nil
}

// commandLayout returns the directories of every command except setup on the base. It uses the workspace's own copy of
// the downloads if there is one or if the command may download, and otherwise the shared downloads.
func (p *policy) commandLayout(mayDownload bool) (toolchain.Layout, error) {
	layout := toolchain.Layout{
		Toolchains: p.config.toolchains,
		Tree:       p.dir.tree(),
		Home:       p.dir.home().path,
		Packages:   p.dir.packages(),
		Cache:      p.dir.buildCache(),
	}
	if _, err := os.Stat(layout.Packages); err == nil {
		return layout, nil
	}
	if !mayDownload {
		layout.Packages = p.sharedPackages()
		return layout, nil
	}
	return layout, copyDownloads(p.sharedPackages(), layout.Packages)
}

// copyDownloads copies the shared downloads. The copy gets its name only once it is complete.
func copyDownloads(shared, to string) error {
	draft := to + ".new"
	if err := errors.Join(os.MkdirAll(shared, 0o700), disk.ResetDirs(draft)); err != nil {
		return err
	}
	if err := os.CopyFS(draft, downloadsFS{os.DirFS(shared)}); err != nil {
		return err
	}
	return os.Rename(draft, to)
}

// downloadsFS is the shared downloads without the build cache, which holds what setup has built from other branches.
type downloadsFS struct{ fs.FS }

func (d downloadsFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(d.FS, name)
	isCache := func(entry fs.DirEntry) bool { return name == "." && entry.Name() == sharedCacheDir }
	return slices.DeleteFunc(entries, isCache), err
}

func (d downloadsFS) ReadLink(name string) (string, error) { return fs.ReadLink(d.FS, name) }

func (d downloadsFS) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(d.FS, name) }
