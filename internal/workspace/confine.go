package workspace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
)

// This file decides what each kind of command can reach.
//
// Setup on the base is the repository's own code. Only it, and the commands by which Pawl updates a dependency,
// write the downloads that all workspaces share. They have either the user's registry credentials and a proxy to
// the registries, or the open network and no such credential. So that nothing an agent wrote can run beside them,
// they start from an empty home and an empty checkout, and see no build cache but their own.
//
// Setup on a change runs code that an agent wrote or chose. It has no registry credential, a copy of the shared
// downloads, and beside what the agent can reach, only the registries.

const (
	packagesDir = "packages"
	// sharedCacheDir is the build cache of setup on a committed base. It is inside the shared downloads.
	sharedCacheDir = "build"
	// temporaryCacheDir is the build cache of setup on any other base. It is removed when that setup ends.
	temporaryCacheDir = "setup-cache"
)

func (w *Workspace) sharedPackages() string {
	return filepath.Join(w.config.Dir, w.credentials.folder(packagesDir))
}

// confinement is the sandbox of one setup.
type confinement struct {
	spec     sandbox.Spec
	registry toolchain.Registry
	// proxy is nil unless it is the only way out.
	proxy *proxy.Proxy
	// advice explains what a setup that failed with some output did not have.
	advice func(output string) []string
}

// confineBaseSetup confines setup on the base.
func (w *Workspace) confineBaseSetup() (confinement, error) {
	shared := w.sharedPackages()
	layout := toolchain.Layout{Tree: w.Dir, Home: w.path("home"), Packages: shared}
	layout.Cache = filepath.Join(shared, sharedCacheDir)
	if w.config.Base != w.config.committed {
		layout.Cache = w.path(temporaryCacheDir)
		if err := disk.RemoveAll(layout.Cache); err != nil {
			return confinement{}, err
		}
	}
	registry, hosts := w.config.Machine.Public(), []run.Host(nil)
	if w.credentials.given {
		if registry = w.credentials.Registry; !w.config.opensSetup() {
			hosts = w.config.setupHosts()
		}
	}
	// The build cache is mounted by its path, so an earlier setup must not have put a link there.
	if info, err := os.Lstat(layout.Cache); err == nil && !info.IsDir() {
		if err := os.Remove(layout.Cache); err != nil {
			return confinement{}, err
		}
	}
	c, err := w.confineSetup(layout, registry, hosts)
	c.spec.Unavoidable, c.advice = w.config.Machine.Unavoidable(registry.Files), w.credentials.advice
	return c, err
}

// confineChangeSetup confines setup on the agent's change.
func (w *Workspace) confineChangeSetup() (confinement, error) {
	layout, err := w.layout(true)
	if err != nil {
		return confinement{}, err
	}
	config, registry := w.config, w.config.Machine.Public()
	switch {
	case config.opensSetup() || config.Network:
		return w.confineSetup(layout, registry, nil)
	case config.Sandbox.HasDoors():
		return w.confineSetup(layout, registry, slices.Concat(config.setupHosts(), config.Hosts))
	}
	maps.Copy(registry.Env, toolchain.Offline())
	c, err := w.confineSetup(layout, registry, nil)
	c.spec.Network, c.advice = false, func(string) []string {
		return []string{"Setup on a change has no network, because this sandbox cannot hold it to the package registries: " +
			"make bubblewrap work, or set `setup_network: all` in your own configuration."}
	}
	return c, err
}

// confineSetup returns a sandbox that can reach some hosts or, if those are nil, the open network.
func (w *Workspace) confineSetup(layout toolchain.Layout, registry toolchain.Registry, hosts []run.Host) (c confinement, err error) {
	registry.Env, registry.Files = maps.Clone(registry.Env), maps.Clone(registry.Files)
	if maps.Copy(registry.Env, layout.SetupEnvironment()); hosts != nil {
		registry.DropWebProxy()
	}
	c.registry, c.advice = registry, func(string) []string { return nil }
	if c.spec, err = w.spec(layout, registry, true); hosts != nil {
		c.proxy = &proxy.Proxy{
			Hosts: hosts, Guard: w.config.Guard(),
			Unlisted: "is not a package registry: to let setup reach it, add it to `setup_network` in your own configuration",
		}
		routeThrough(c.proxy, &c.spec)
	}
	return c, err
}

// commandSpec confines the agent's commands, the gates and the precheck.
func (w *Workspace) commandSpec() (sandbox.Spec, error) {
	downloads := w.config.Network || w.config.Hosts != nil
	layout, err := w.layout(downloads)
	if err != nil {
		return sandbox.Spec{}, err
	}
	registry := w.config.Machine.Registry(false)
	if !downloads {
		registry = toolchain.Registry{Env: toolchain.Env{}, Files: registry.Files}
		maps.DeleteFunc(registry.Files, func(name, _ string) bool { return name != toolchain.CargoConfig })
	} else if !w.config.Network {
		registry.DropWebProxy()
	}
	if w.readOnly {
		registry.Env["CARGO_TARGET_DIR"] = filepath.Join(layout.Cache, "cargo")
	}
	for _, sidecar := range w.config.Sidecars {
		maps.Copy(registry.Env, sidecar.Env)
	}
	if w != w.lease.Check {
		registry.Readable = slices.Concat(registry.Readable, w.config.Skills)
	}
	spec, err := w.spec(layout, registry, downloads)
	spec.Network = w.config.Network
	return spec, err
}

// layout uses the workspace's own downloads if it has any or will make some, and else the shared ones.
func (w *Workspace) layout(downloads bool) (toolchain.Layout, error) {
	layout := toolchain.Layout{Tree: w.Dir, Home: w.path("home"), Packages: w.path(packagesDir), Cache: w.path("cache")}
	if _, err := os.Stat(layout.Packages); err == nil {
		return layout, nil
	}
	if !downloads {
		layout.Packages = w.sharedPackages()
		return layout, nil
	}
	draft := w.path("packages.new")
	if err := errors.Join(os.MkdirAll(w.sharedPackages(), 0o700), disk.Empty(draft)); err != nil {
		return layout, err
	}
	if err := os.CopyFS(draft, downloadsFS{os.DirFS(w.sharedPackages())}); err != nil {
		return layout, err
	}
	return layout, os.Rename(draft, layout.Packages)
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

// spec makes a layout's folders ready, and returns the sandbox around them.
func (w *Workspace) spec(layout toolchain.Layout, registry toolchain.Registry, network bool) (sandbox.Spec, error) {
	c := w.config
	env := c.Machine.Environment(layout, network)
	maps.Copy(env, registry.Env)
	maps.Copy(env, c.Grant.Env)
	spec := sandbox.Spec{
		Dir:         layout.Tree,
		Readable:    slices.Concat(c.Machine.Readable, registry.Readable, c.Grant.Expose, layout.SharedPackages(), []string{layout.Tree}, w.Objects()),
		Writable:    []string{layout.Home, layout.Cache},
		Temp:        w.path("tmp"),
		Unavoidable: c.Machine.Unavoidable(nil),
		Network:     network,
		Env:         env.List(),
	}
	if !w.readOnly {
		spec.Writable = append(spec.Writable, layout.Tree)
	}
	if network {
		spec.Writable = append(spec.Writable, layout.Packages)
	}

	if reclaim(layout.Home, layout.Cache); network {
		reclaim(layout.Packages)
	}
	if err := errors.Join(disk.Empty(spec.Temp), os.MkdirAll(layout.Home, 0o700)); err != nil {
		return spec, err
	}
	home, err := os.OpenRoot(layout.Home)
	if err != nil {
		return spec, err
	}
	defer home.Close()
	return spec, errors.Join(layout.Furnish(home), place(layout.Home, registry.Files))
}

// Drill tries the workspace's kind of sandbox, and returns that with the ways in which a command got out of it.
func (w *Workspace) Drill(ctx context.Context) (*sandbox.Sandbox, []string, error) {
	c := w.config
	breaches, err := c.Sandbox.Drill(ctx, c.Machine.Env["PATH"], c.Machine.Readable)
	return c.Sandbox, breaches, err
}
