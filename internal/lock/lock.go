// Package lock provides named locks that are released when their process dies.
package lock

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/run"
)

// Locker hands out named locks. A lock is held until it is released or its process dies.
type Locker interface {
	// Try takes a lock if it is free. It returns a nil release function if another holder has the lock.
	Try(name string) (release func(), err error)
	// Held reports whether a lock that this process took has not been lost since.
	Held(name string) bool
}

// RunName returns the name of the lock that a run's process holds for as long as the run is live.
func RunName(id run.ID) string { return "run-" + string(id) }

// Wait takes a lock that others hold only briefly.
func Wait(ctx context.Context, locker Locker, name string) (release func(), err error) {
	const poll = 10 * time.Millisecond
	for tick := time.Tick(poll); ; {
		if release, err := locker.Try(name); release != nil || err != nil {
			return release, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick:
		}
	}
}

// Dir is a [Locker] that uses the kernel's locks on files in a directory.
type Dir string

// Try implements [Locker].
func (dir Dir) Try(name string) (func(), error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(string(dir), name))
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	// The previous holder may have removed the file after this process opened it and before it was locked.
	held, err := lock.Stat()
	if named, _ := os.Stat(lock.Path()); err == nil && !os.SameFile(held, named) {
		_ = lock.Close()
		return dir.Try(name)
	}
	return func() {
		_ = os.Remove(lock.Path()) // Otherwise a file would remain for every run.
		_ = lock.Close()
	}, err
}

// Held implements [Locker]. The kernel never takes a lock away.
func (Dir) Held(string) bool { return true }

// IsRunning reports whether a process holds a run's lock. It does not create or remove any file.
func (dir Dir) IsRunning(id run.ID) bool {
	lock := flock.New(filepath.Join(string(dir), RunName(id)), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
