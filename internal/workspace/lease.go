// Package workspace is where commands run: a checkout of a commit, with its
// dependencies installed, inside a sandbox.
//
// Workspaces are kept between runs and reset in place. A run leases three, so
// that nothing written in one can affect another: one for scans and read-only
// work, one for an agent that writes, and one for the gates.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
)

const leaseLock = "lease.lock"

// Config is what the workspaces of one run have in common.
type Config struct {
	// Dir holds the workspaces and the downloads of one repository.
	Dir     string
	Store   *git.Store
	Sandbox *sandbox.Sandbox
	Machine toolchain.Machine
	Grant   Grant
	Access  Access

	// Base is the user's own code, whose setup has their credentials.
	Base       run.Commit
	Submodules map[string]run.Commit
	// Ignore holds the user's own patterns for what git ignores.
	Ignore  string
	Setup   run.Setup
	Network bool
	// Hosts are what commands can reach without a network, and Refused is told of others that they try.
	Hosts   []run.Host
	Refused func(ctx context.Context, host string) error
	// Sidecars run beside the commands of a workspace that asks for them. Skills are folders that its commands can read.
	Sidecars []run.Sidecar
	Skills   []string

	// BeforeSetup is told whenever a setup command is about to run.
	BeforeSetup func(context.Context, run.SetupStarted) error

	// start is the run's base, and committed is the same without the user's uncommitted changes.
	start, committed run.Commit
	// private is set by [Lease.KeepPrivate], for all the leases of the run.
	private *atomic.Bool
}

// Grant is what the user lets one repository have from this machine.
type Grant struct {
	// Carry holds the content of ignored files that every checkout gets, by path.
	Carry  map[string]string
	Env    toolchain.Env
	Expose []string
}

// Lease is the workspaces of one run.
type Lease struct {
	// Read has no setup, and nothing in it but the commit. Work is for an agent that writes. Check is for the gates.
	Read, Work, Check *Workspace

	dir  string
	lock *flock.Flock
}

// Acquire completes a configuration from a spec, and leases workspaces. missing are the submodules that the user has not checked out.
func Acquire(ctx context.Context, config Config, repo *git.Repo, spec run.Spec) (lease *Lease, missing []string, err error) {
	config.Base, config.Setup, config.Network = cmp.Or(spec.Base.Trusted, spec.Base.Commit), spec.Setup, spec.Network
	if config.Sidecars, config.Hosts = spec.Sidecars, spec.Hosts; spec.Hosts != nil && !config.Sandbox.HasDoors() {
		return nil, nil, run.ErrorSandbox.Errorf("this sandbox (%s) cannot hold commands to a list of hosts: use `network: all` or none, or make bubblewrap work", config.Sandbox.Mode)
	}
	config.start, config.committed, config.private = spec.Base.Commit, spec.Base.Commit, new(atomic.Bool)
	if spec.Base.Head != spec.Base.Commit && config.Store.Descends(ctx, spec.Base.Commit, spec.Base.Head) {
		config.committed = spec.Base.Head
	}
	if err := config.findModules(ctx); err != nil {
		return nil, nil, err
	}
	for _, skill := range spec.Skills {
		config.Skills = append(config.Skills, filepath.Dir(skill.File))
	}
	if config.Submodules, missing, err = config.Store.ImportSubmodules(ctx, repo, spec.Base.Commit); err == nil {
		lease, err = acquire(ctx, config)
	}
	return lease, missing, err
}

// acquire leases the first set of workspaces that no other run holds.
func acquire(ctx context.Context, config Config) (*Lease, error) {
	for n := 0; ; n++ {
		dir := filepath.Join(config.Dir, strconv.Itoa(n))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		lock := flock.New(filepath.Join(dir, leaseLock))
		if ok, err := lock.TryLock(); err != nil {
			return nil, fmt.Errorf("leasing a workspace: %w", err)
		} else if ok {
			// The time of the lock file says when the workspaces were last used.
			_ = os.Chtimes(lock.Path(), time.Time{}, time.Now())
			l := &Lease{dir: dir, lock: lock}
			l.Read, l.Work, l.Check = l.open(&config, dir, "read"), l.open(&config, dir, "work"), l.open(&config, dir, "check")
			l.Check.wantsSidecars = true
			for _, w := range l.all() {
				w.Shared = config.committed
			}
			if err := l.takeOver(ctx); err != nil {
				return nil, errors.Join(err, lock.Close())
			}
			return l, nil
		}
	}
}

// Another leases a further set like this one, for a task that runs beside others.
func (l *Lease) Another() (*Lease, error) { return acquire(context.Background(), *l.Read.config) }

func (l *Lease) all() []*Workspace { return []*Workspace{l.Read, l.Work, l.Check} }

// Rest stops the sandboxes of all but one of the workspaces, as they hold memory while they wait.
func (l *Lease) Rest(but *Workspace) {
	for _, w := range l.all() {
		if w != but {
			w.stop()
		}
	}
}

// Release stops the sandboxes, takes the carried files away, and lets another run have the workspaces.
func (l *Lease) Release() {
	for _, w := range l.all() {
		w.stop()
		w.uncarry()
	}
	l.noteSeen()
	_ = l.lock.Close() // The lock goes with the process in any case.
}
