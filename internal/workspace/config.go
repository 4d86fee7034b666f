package workspace

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"

	"pawl/internal/git"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
)

// Config is what the workspaces of one run have in common. [Acquire] fills in the unexported fields from the spec.
type Config struct {
	// Dir holds the workspaces and the downloads of one repository.
	Dir     string
	Store   *git.Store
	Sandbox *sandbox.Sandbox
	Machine toolchain.Machine
	Grant   Grant
	Access  Access
	// Ignore holds the user's own patterns for the files that git ignores.
	Ignore string

	// Purpose is zero except in a benchmark.
	Purpose Purpose
	// BeforeSetup is called whenever a setup command is about to run.
	BeforeSetup func(context.Context, run.SetupStarted) error
	// OnRefused, if set, is called for each host that the proxy has refused.
	OnRefused func(ctx context.Context, host string) error

	// base is the user's own code. Only its setup may have the user's credentials.
	base run.Commit
	// start is the commit from which the run starts. It differs from base if it holds an agent's work.
	start run.Commit
	// committed is start without the user's uncommitted changes.
	committed run.Commit
	// toolchains are those that have a project in start.
	toolchains []*toolchain.Toolchain
	// submodules holds the commit of each submodule, by path.
	submodules map[string]run.Commit
	// repo is the user's repository, and tags are its tags in the history of committed.
	repo *git.Repo
	tags git.Tags

	setup run.Setup
	// network is true if commands have the open network.
	network bool
	// hosts are what commands can reach without the open network.
	hosts    []run.Host
	sidecars []run.Sidecar
	// skillDirs are further directories that the agent's commands can read.
	skillDirs []string

	// private is set by [Lease.KeepPrivate]. All the leases of a run share it.
	private *atomic.Bool
}

// Grant is what the user lets one repository have from this machine.
// It is printed into stored digests, so its fields must keep their order.
type Grant struct {
	// Carry holds the content of the ignored files that every checkout gets, by path.
	Carry map[string]string
	// Env holds further variables for every command.
	Env toolchain.Env
	// Expose are further paths that every command can read.
	Expose []string
}

// applySpec fills in what depends on the run. It returns the submodules that the user has not checked out.
func (c *Config) applySpec(ctx context.Context, repo *git.Repo, spec run.Spec) (missing []string, err error) {
	if spec.Hosts != nil && !c.Sandbox.CanForwardPorts() {
		return nil, run.ErrorSandbox.Errorf("this sandbox (%s) cannot limit commands to a list of hosts: "+
			"use `network: all` or none, or make bubblewrap work", c.Sandbox.Mode)
	}
	c.setup = spec.Setup
	c.network = spec.OpenNetwork
	c.hosts = spec.Hosts
	c.sidecars = spec.Sidecars
	c.private = new(atomic.Bool)
	c.private.Store(c.Purpose == ForTrials)
	for _, skill := range spec.Skills {
		c.skillDirs = append(c.skillDirs, filepath.Dir(skill.File))
	}

	c.base = cmp.Or(spec.Base.UserCommit, spec.Base.Commit)
	c.start = spec.Base.Commit
	c.committed = spec.Base.Commit
	if spec.Base.Head != spec.Base.Commit && c.Store.Descends(ctx, spec.Base.Commit, spec.Base.Head) {
		c.committed = spec.Base.Head
	}
	if err := c.findModules(ctx); err != nil {
		return nil, err
	}
	tree, err := c.Store.Tree(ctx, c.start)
	if err != nil {
		return nil, err
	}
	c.toolchains = toolchain.Present(tree.Paths())
	c.repo = repo
	if c.tags, err = c.Store.ImportTags(ctx, repo, c.committed); err != nil {
		return nil, err
	}
	c.submodules, missing, err = c.Store.ImportSubmodules(ctx, repo, spec.Base.Commit)
	return missing, err
}

// findModules records the modules that the base depends on, which decide the hosts of private modules that it needs.
func (c *Config) findModules(ctx context.Context) error {
	if !c.Machine.HasPrivateModules() {
		return nil
	}
	files, err := Files(ctx, c.Store, c.base)
	if err != nil {
		return err
	}
	c.Machine.Modules, err = c.Machine.FindModules(files)
	return err
}

// reportRefused calls OnRefused for the hosts that a proxy has refused. The proxy may be nil.
func (c *Config) reportRefused(ctx context.Context, p *proxy.Proxy) error {
	if p == nil || c.OnRefused == nil {
		return nil
	}
	var errs []error
	for _, host := range p.Refused() {
		errs = append(errs, c.OnRefused(context.WithoutCancel(ctx), host))
	}
	return errors.Join(errs...)
}
