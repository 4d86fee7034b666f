package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/git"
	"pawl/internal/run"
)

// leaseLock is the lock file of one set of workspaces. Its modification time says when they were last leased.
const leaseLock = "lease.lock"

// role is the purpose of a workspace, and also its name on disk.
type role string

const (
	readRole  role = "read"
	workRole  role = "work"
	checkRole role = "check"
)

// Lease is a set of workspaces that one run has to itself.
type Lease struct {
	// Read is for scans and read-only work. It has no setup, and holds nothing but the commit.
	Read *Workspace
	// Work is for an agent that needs setup: one that writes, answers a question or conducts an interview.
	Work *Workspace
	// Check is for the gates.
	Check *Workspace

	config  *Config
	lock    *flock.Flock
	lastRun lastRun
}

// Acquire leases workspaces for a run. It also returns the submodules that the user has not checked out.
func Acquire(ctx context.Context, config Config, repo *git.Repo, spec run.Spec) (*Lease, []string, error) {
	missing, err := config.applySpec(ctx, repo, spec)
	if err != nil {
		return nil, nil, err
	}
	lease, err := acquire(ctx, config)
	return lease, missing, err
}

// AcquireSibling leases a further set of workspaces like this one, for a task that runs beside others.
func (l *Lease) AcquireSibling() (*Lease, error) { return acquire(context.Background(), *l.config) }

func acquire(ctx context.Context, config Config) (*Lease, error) {
	dir, lock, err := lockFreeSet(config.Dir)
	if err != nil {
		return nil, err
	}
	creds := config.decideCredentials()
	l := &Lease{
		Read:    newWorkspace(&config, creds, dir, readRole),
		Work:    newWorkspace(&config, creds, dir, workRole),
		Check:   newWorkspace(&config, creds, dir, checkRole),
		config:  &config,
		lock:    lock,
		lastRun: lastRun{config: &config, dir: dir, name: creds.storedName(seenFile)},
	}
	group := []*sidecars{l.Read.sidecars, l.Work.sidecars, l.Check.sidecars}
	sawMore := l.lastRun.lastRunHadWiderAccess(ctx) && config.Purpose != ForHiddenTests
	for _, w := range l.all() {
		w.sidecars.group = group
		c := cleaner{config: &config, dir: w.dir, installer: w.installer}
		if err := c.clean(ctx, sawMore); err != nil {
			err = fmt.Errorf("removing what an earlier run left in %s: %w", w.dir, err)
			return nil, errors.Join(err, lock.Close())
		}
	}
	return l, nil
}

// lockFreeSet locks the first set of workspaces that no other run holds, and returns its directory.
func lockFreeSet(repoDir string) (string, *flock.Flock, error) {
	for n := 0; ; n++ {
		dir := filepath.Join(repoDir, strconv.Itoa(n))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", nil, err
		}
		lock := flock.New(filepath.Join(dir, leaseLock))
		locked, err := lock.TryLock()
		if err != nil {
			return "", nil, fmt.Errorf("leasing a workspace: %w", err)
		}
		if locked {
			_ = os.Chtimes(lock.Path(), time.Time{}, time.Now()) // At worst, the workspaces are discarded early.
			return dir, lock, nil
		}
	}
}

func (l *Lease) all() []*Workspace { return []*Workspace{l.Read, l.Work, l.Check} }

// StopOthers stops the sandboxes of all the workspaces but one, because an idle sandbox holds memory.
func (l *Lease) StopOthers(except *Workspace) {
	for _, w := range l.all() {
		if w != except {
			w.sandbox.stop()
		}
	}
}

// BaseSetupHasOpenNetwork reports whether setup on the base can reach every host.
func (l *Lease) BaseSetupHasOpenNetwork() bool {
	return !l.Check.policy.credentials.given || l.config.setupHasOpenNetwork()
}

// KeepPrivate records that the run's files have held a credential, so that no later run gets what was built from them.
func (l *Lease) KeepPrivate() { l.config.private.Store(true) }

// Release stops the sandboxes, removes the carried files, and lets another run have the workspaces.
func (l *Lease) Release() {
	for _, w := range l.all() {
		w.sandbox.stop()
		w.tree.removeCarried()
	}
	if !l.config.private.Load() {
		l.lastRun.save()
	}
	_ = l.lock.Close() // The lock is released when the process ends, in any case.
}
