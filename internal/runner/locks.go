package runner

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"pawl/internal/run"
)

// Locks are held until they are released, or until their process dies.
type Locks interface {
	// Try takes a lock if it is free. release is nil if it is not.
	Try(name string) (release func(), err error)
	// Held reports whether a lock that was taken has not been lost since.
	Held(name string) bool
}

// FileLocks are locks that the kernel holds on files in a folder.
type FileLocks string

// Try implements [Locks].
func (dir FileLocks) Try(name string) (func(), error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(string(dir), name))
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	// The last holder may have removed the file between this process opening it and locking it.
	held, err := lock.Stat()
	if named, _ := os.Stat(lock.Path()); err == nil && !os.SameFile(held, named) {
		_ = lock.Close()
		return dir.Try(name)
	}
	return func() {
		_ = os.Remove(lock.Path()) // Or there would be a file for every run.
		_ = lock.Close()
	}, err
}

// Held implements [Locks]. The kernel takes no lock away.
func (FileLocks) Held(string) bool { return true }

// Lives reports whether a process holds a run's lock. It makes and removes no file.
func (dir FileLocks) Lives(id run.ID) bool {
	lock := flock.New(filepath.Join(string(dir), runLock(id)), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func runLock(id run.ID) string { return "run-" + string(id) }

// Reap ends the runs whose process has died. A run's process holds its lock from before it is in the ledger.
func (r *Runner) Reap(ctx context.Context) error {
	running, err := r.Ledger.Running(ctx)
	if err != nil {
		return err
	}
	for _, candidate := range running {
		release, err := r.Locks.Try(runLock(candidate.ID))
		if release != nil {
			err = r.Ledger.Abandon(ctx, candidate.ID)
			release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
