package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
)

// This file decides what each kind of command can reach.
//
// Setup on the base is the user's own code. Only it, and the commands by which
// Pawl updates a dependency, get registry credentials and write the downloads that all workspaces share. So that nothing
// an agent wrote can run beside those credentials, it starts from an empty
// home and an empty checkout, and sees no build cache. Whatever else needs to
// download gets a copy of the shared downloads to itself.

func (w *Workspace) sharedPackages() string { return filepath.Join(w.config.Dir, "packages") }

// baseSetupSpec confines setup on the base.
func (w *Workspace) baseSetupSpec() (sandbox.Spec, toolchain.Registry, error) {
	layout := toolchain.Layout{Tree: w.Dir, Home: w.path("home"), Packages: w.sharedPackages(), Cache: filepath.Join(w.sharedPackages(), "build")}
	registry := w.config.Machine.Registry(true)
	maps.Copy(registry.Env, layout.SetupEnvironment())
	spec, err := w.spec(layout, registry, true)
	spec.Unavoidable = w.config.Machine.Unavoidable(true)
	return spec, registry, err
}

// changeSetupSpec confines setup on the agent's change.
func (w *Workspace) changeSetupSpec() (sandbox.Spec, toolchain.Registry, error) {
	layout, err := w.layout(true)
	if err != nil {
		return sandbox.Spec{}, toolchain.Registry{}, err
	}
	registry := w.config.Machine.Registry(false)
	maps.Copy(registry.Env, layout.SetupEnvironment())
	spec, err := w.spec(layout, registry, true)
	return spec, registry, err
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
	layout := toolchain.Layout{Tree: w.Dir, Home: w.path("home"), Packages: w.path("packages"), Cache: w.path("cache")}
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
	if err := os.CopyFS(draft, os.DirFS(w.sharedPackages())); err != nil {
		return layout, err
	}
	return layout, os.Rename(draft, layout.Packages)
}

// spec makes a layout's folders ready, and returns the sandbox around them.
func (w *Workspace) spec(layout toolchain.Layout, registry toolchain.Registry, network bool) (sandbox.Spec, error) {
	c := w.config
	env := c.Machine.Environment(layout, network)
	maps.Copy(env, registry.Env)
	maps.Copy(env, c.Grant.Env)
	spec := sandbox.Spec{
		Dir:         layout.Tree,
		Readable:    slices.Concat(c.Machine.Readable, registry.Readable, c.Grant.Expose, layout.SharedPackages(), []string{layout.Tree, c.Store.Objects()}),
		Writable:    []string{layout.Home, layout.Cache},
		Temp:        w.path("tmp"),
		Unavoidable: c.Machine.Unavoidable(false),
		Network:     network,
		Env:         env.List(),
	}
	if !w.readOnly {
		spec.Writable = append(spec.Writable, layout.Tree)
	}
	if network {
		spec.Writable = append(spec.Writable, layout.Packages)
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
