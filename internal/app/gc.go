package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/workspace"
)

const (
	// workspaceAge is the longest that an unused workspace is kept. It spans a weekly loop.
	workspaceAge = 8 * 24 * time.Hour
	collectEvery = 24 * time.Hour
	// spareSize is enough for the ledger to open, and for a collection to start, on a disk that is full.
	spareSize = 1 << 20
)

// Collected is what a collection did.
type Collected struct {
	// Runs is the number of runs whose events and checkpoints were removed.
	Runs int `json:"runs"`
	// Busy is the number of repositories that were in use, and so left for another time.
	Busy  int   `json:"busy"`
	Freed int64 `json:"freed_bytes"`
	Kept  int64 `json:"kept_bytes"`
}

// Collect removes what is older than an age, or with nil, than the user's retention. The history of money stays.
func (a *App) Collect(ctx context.Context, age *time.Duration) (Collected, error) {
	user, err := config.LoadUser(a.configDir)
	if err != nil {
		return Collected{}, err
	}
	if age == nil {
		age = &user.Retention
	}
	if _, err := a.open(ctx); err != nil {
		return Collected{}, err
	}
	before := disk.Usage(a.stateDir)
	done, err := a.collect(ctx, *age)
	if err == nil && done.Runs > 0 {
		err = a.runner.Ledger.Shrink(ctx)
	}
	if err != nil {
		return done, MachineError{err}
	}
	done.Kept = disk.Usage(a.stateDir)
	done.Freed = max(0, before-done.Kept)
	return done, nil
}

// Tidy collects by the user's retention, if a day has passed since that was last done. It is for after a run.
func (a *App) Tidy(ctx context.Context) error {
	stamp := filepath.Join(a.stateDir, "collected")
	info, err := os.Stat(stamp)
	if a.runner == nil || err == nil && time.Since(info.ModTime()) < collectEvery {
		return nil
	}
	// Without a stamp the state is new, and has nothing to collect.
	if err := os.WriteFile(stamp, []byte("\n"), 0o600); err != nil || info == nil {
		return err
	}
	user, err := config.LoadUser(a.configDir)
	if err == nil {
		a.release()
		_, err = a.collect(ctx, user.Retention)
	}
	return err
}

func (a *App) collect(ctx context.Context, age time.Duration) (done Collected, err error) {
	repos, _ := os.ReadDir(filepath.Join(a.stateDir, "repos")) // There are none before the first run.
	var idle []string
	for _, repo := range repos {
		dir := filepath.Join(a.stateDir, "repos", repo.Name())
		lock := flock.New(a.useLock(dir))
		if free, err := lock.TryLock(); err != nil {
			return done, err
		} else if !free {
			done.Busy++
			continue
		}
		defer lock.Close()
		// Workspaces go first: removing them takes no space, and there may be none.
		if err := workspace.Discard(dir, time.Now().Add(-min(age, workspaceAge))); err != nil {
			return done, err
		}
		idle = append(idle, dir)
	}
	if done.Runs, err = a.runner.Ledger.Prune(ctx, time.Now().Add(-age)); err != nil {
		return done, err
	}
	whole, err := a.runner.Ledger.Whole(ctx)
	if err != nil {
		return done, err
	}
	wanted, used := map[run.ID]bool{}, map[string]bool{}
	for _, r := range whole {
		wanted[r.ID], used[a.repoDir(r.Repo)] = true, true
	}
	for _, dir := range idle {
		if used[dir] {
			err = errors.Join(err, git.OpenStore(filepath.Join(dir, "git")).Compact(ctx, func(id run.ID) bool { return wanted[id] }))
		} else {
			err = errors.Join(err, disk.RemoveAll(dir))
		}
	}
	return done, err
}

func (a *App) useLock(repoDir string) string {
	return filepath.Join(a.stateDir, "repo-"+filepath.Base(repoDir)+".lock")
}

// use keeps a repository's store and workspaces from being collected until the app is closed.
func (a *App) use(ctx context.Context, key string) error {
	if _, err := a.open(ctx); err != nil {
		return err
	}
	return a.hold(ctx, key)
}

func (a *App) hold(ctx context.Context, key string) error {
	if a.inUse != nil {
		return nil
	}
	a.inUse = flock.New(a.useLock(a.repoDir(key)))
	_, err := a.inUse.TryRLockContext(ctx, 20*time.Millisecond)
	return err
}

func (a *App) release() {
	a.early.Wait()
	if a.inUse != nil {
		_ = a.inUse.Close() // The lock goes with the process in any case.
		a.inUse = nil
	}
}

// keepSpare holds some space back while there is plenty, and gives it up when there is none.
func (a *App) keepSpare() {
	spare := filepath.Join(a.stateDir, "spare")
	_, err := os.Stat(spare)
	if free := disk.Free(a.stateDir); free < spareSize {
		_ = os.Remove(spare)
	} else if err != nil && free > 16*spareSize {
		_ = os.WriteFile(spare, make([]byte, spareSize), 0o600) // Without it, all but a full disk works as well.
	}
}
