package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
)

// Workspace is one checkout and its sandbox.
type Workspace struct {
	*git.Checkout

	config *Config
	lease  *Lease
	name   string
	dir    string
	// credentials are what setup on the base may have.
	credentials credentials
	// readOnly has the sandbox deny writes to the checkout.
	readOnly bool
	session  *sandbox.Session
	proxy    *proxy.Proxy
	guest    Guest
	// wantsSidecars means that commands have the sidecars beside them, and hasSidecars that they have been started in the open sandbox.
	wantsSidecars, hasSidecars bool
	// restored means that an agent's dependencies are in place for the head commit.
	restored bool
	// baseProbed means that the base's setup has passed in the sandbox of a change's setup.
	baseProbed bool
	// installed is what setup has left here, and own is all in the checkout that is not the project's.
	installed installed
	own       []string
	// manifests are the files that feed setup, in a crowded checkout that an agent writes to. savedManifests is their last fingerprint.
	manifests      []string
	savedManifests string
	// exported holds the fingerprint of each submodule as it was written.
	exported map[string]string
}

func (l *Lease) open(config *Config, leaseDir, name string) *Workspace {
	credentials := config.credentials()
	dir := filepath.Join(leaseDir, credentials.folder(name))
	checkout := config.Store.Checkout(filepath.Join(dir, "tree"), filepath.Join(dir, "git"))
	checkout.Ignore = config.Ignore
	return &Workspace{Checkout: checkout, config: config, lease: l, name: name, dir: dir, credentials: credentials, exported: map[string]string{}}
}

func (w *Workspace) path(name string) string { return filepath.Join(w.dir, name) }

// Reset makes the checkout hold a commit, the carried files and setup's output, and nothing else.
func (w *Workspace) Reset(ctx context.Context, commit run.Commit) error {
	w.stop()
	tree, err := w.config.Store.Tree(ctx, commit)
	if err != nil {
		return err
	}
	keep := w.installed.Outputs
	if w.installed.Key != "" {
		keep = slices.Concat(keep, toolchain.BuildOutputs(func(file string) bool { return tree[file].IsFile() }))
	}
	w.own = slices.Concat(keep, slices.Sorted(maps.Keys(w.config.Grant.Carry)))
	if err := errors.Join(w.Checkout.Reset(ctx, commit, w.own), w.sweepHome()); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(w.config.Submodules)) {
		// A change may have put a link in a submodule's place, and then nothing may be written through it.
		if !slices.ContainsFunc(parents(name), func(dir string) bool { return tree[dir].IsSubmodule() }) {
			continue
		}
		if err := w.config.Store.Export(ctx, w.config.Submodules[name], filepath.Join(w.Dir, name)); err != nil {
			return err
		}
	}
	for name := range w.config.Submodules {
		w.exported[name] = disk.Fingerprint(w.Dir, name)
	}
	if w.manifests = nil; w != w.lease.Check && w.Crowded() {
		w.watchManifests(maps.Keys(tree))
	}
	return place(w.Dir, w.config.Grant.Carry)
}

// Checkpoint commits whatever has changed. Where the checkout is read-only, a file that git ignores is a change like any other.
func (w *Workspace) Checkpoint(ctx context.Context, message string) (git.Checkpoint, error) {
	saved, err := w.Checkout.Checkpoint(ctx, w.config.Base, message, w.readOnly)
	if w.Crowded() {
		w.watchManifests(slices.Values(saved.Changed))
	}
	for _, name := range slices.Sorted(maps.Keys(w.exported)) {
		if w.exported[name] != disk.Fingerprint(w.Dir, name) {
			saved.Skipped = append(saved.Skipped, name+"/ (changes inside a submodule)")
		}
	}
	return saved, err
}

// Revert puts back the tracked files that a command has changed, even if it has locked their folders.
func (w *Workspace) Revert(ctx context.Context) error {
	if w.Checkout.Revert(ctx) == nil {
		return nil
	}
	reclaim(w.Dir)
	return w.Checkout.Revert(ctx)
}

// parents returns a relative path and each folder above it.
func parents(name string) (all []string) {
	for ; name != "."; name = filepath.Dir(name) {
		all = append(all, name)
	}
	return all
}

// Freeze makes the checkout read-only to commands from now on.
func (w *Workspace) Freeze() {
	w.stop()
	w.readOnly = true
}

// Run runs a command in the sandbox, at the root of the checkout.
func (w *Workspace) Run(ctx context.Context, c sandbox.Command) (sandbox.Exit, error) {
	if err := w.ready(ctx, c.Stdout); err != nil {
		return sandbox.Exit{}, err
	}
	exit, err := runIn(ctx, w.session, c)
	return exit, cmp.Or(w.tellRefused(ctx, w.proxy), err)
}

// ready opens the session, with its sidecars. One that does not start is told of, and keeps no command from mending it.
func (w *Workspace) ready(ctx context.Context, notices io.Writer) error {
	err := w.openSession()
	if err == nil && w.wantsSidecars {
		err = w.StartSidecars(ctx)
	}
	if failed, ok := errors.AsType[*SetupError](err); ok {
		if err = nil; notices != nil {
			_, err = fmt.Fprintf(notices, "[%s]\n", failed)
		}
	}
	return err
}

func (w *Workspace) openSession() error {
	if w.session != nil {
		return nil
	}
	spec, err := w.commandSpec()
	if err == nil {
		w.openDoors(&spec)
		w.session = w.config.Sandbox.Open(spec)
	}
	return err
}

func runIn(ctx context.Context, session *sandbox.Session, c sandbox.Command) (sandbox.Exit, error) {
	exit, err := session.Run(ctx, c)
	return exit, sandboxFault(ctx, err)
}

func sandboxFault(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		return run.ErrorSandbox.Errorf("the sandbox did not start: %w", err)
	}
	return err
}

func (w *Workspace) stop() {
	if w.session != nil {
		w.session.Close()
		w.session, w.hasSidecars = nil, false
	}
}

func (w *Workspace) uncarry() {
	if root, err := os.OpenRoot(w.Dir); err == nil {
		for name := range w.config.Grant.Carry {
			_ = root.Remove(name) // If it stays, it stays in a folder that only the user can read.
		}
		_ = root.Close()
	}
}

// sweepHome removes from the home folder all but caches and what setup left.
func (w *Workspace) sweepHome() error {
	reclaim(w.path("home"))
	entries, _ := os.ReadDir(w.path("home")) // A new workspace has none.
	for _, entry := range entries {
		if name := entry.Name(); name != homeCacheDir && !slices.Contains(w.installed.Home, name) {
			if err := disk.RemoveAll(filepath.Join(w.path("home"), name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// place writes files into a folder that commands have had, following no link out of it.
func place(dir string, files map[string]string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		err := errors.Join(disk.MakeDir(root, filepath.Dir(name)), root.RemoveAll(name))
		if err == nil {
			err = root.WriteFile(name, []byte(content), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
