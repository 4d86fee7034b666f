package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

const (
	// workspaceAge is the longest that an unused workspace is kept. It spans a weekly loop.
	workspaceAge = 8 * 24 * time.Hour
	collectEvery = 24 * time.Hour
	// longestGap is the most time since the last collection that an automatic one believes. So a clock that has
	// jumped ahead does not make every run look old at once.
	longestGap = 7 * 24 * time.Hour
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
	// Unfinished says what the disk was too full for. The next collection tries that again.
	Unfinished string `json:"unfinished,omitempty"`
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
	if err := a.makeState(); err != nil {
		return Collected{}, err
	}
	before := a.stateSize()
	done, err := a.collect(ctx, *age, true)
	if err != nil {
		return done, err
	}
	done.Kept = a.stateSize()
	done.Freed = max(0, before-done.Kept)
	return done, nil
}

// stateSize leaves out the index of SQLite's log, which exists only while the ledger is open.
func (a *App) stateSize() int64 { return disk.Usage(a.stateDir) - disk.Usage(a.ledgerFile()+"-shm") }

// collectionStamp returns the file whose time is that of the last daily collection.
func (a *App) collectionStamp() string { return filepath.Join(a.stateDir, "collected") }

// Tidy collects by the user's retention, if a day has passed since that was last done. It is for after a run.
func (a *App) Tidy(ctx context.Context) error {
	stamp := a.collectionStamp()
	info, err := os.Stat(stamp)
	if a.runner == nil || err == nil && time.Since(info.ModTime()).Abs() < collectEvery {
		return nil
	}
	// Without a stamp the state is new, and has nothing to collect.
	if err := os.WriteFile(stamp, []byte("\n"), 0o600); err != nil || info == nil {
		return err
	}
	doubtful := max(0, time.Since(info.ModTime())-longestGap)
	user, err := config.LoadUser(a.configDir)
	if err == nil {
		a.release()
		_, err = a.collect(ctx, user.Retention+doubtful, false)
	}
	return err
}

// collect goes from the steps that need no free space to those that need the most, because there may be none.
// Shrinking the ledger can hold up other runs, so it is optional.
func (a *App) collect(ctx context.Context, age time.Duration, shrink bool) (done Collected, err error) {
	repos, _ := os.ReadDir(filepath.Join(a.stateDir, "repos")) // There are none before the first run.
	var idle []string
	for _, repo := range repos {
		dir := filepath.Join(a.stateDir, "repos", repo.Name())
		lock := flock.New(a.useLock(dir))
		if free, err := lock.TryLock(); err != nil {
			return done, MachineError{err}
		} else if !free {
			done.Busy++
			continue
		}
		defer lock.Close()
		if err := workspace.Discard(dir, time.Now().Add(-min(age, workspaceAge))); err != nil {
			return done, MachineError{err}
		}
		idle = append(idle, dir)
	}
	backupDir := ledger.BackupDir(a.ledgerFile())
	backups, _ := os.ReadDir(backupDir) // There are none before the first migration. Opening the ledger may add one.
	r, err := a.open(ctx)
	if full, ok := errors.AsType[lowSpaceError](err); ok {
		return done, a.explainUnopened(full.cause)
	} else if err != nil {
		return done, err
	}
	// Backups hold transcripts too. They go only now that the ledger has opened, as they may be the way to restore it.
	for _, backup := range backups {
		if info, statErr := backup.Info(); statErr == nil && info.ModTime().Before(time.Now().Add(-age)) {
			err = errors.Join(err, os.Remove(filepath.Join(backupDir, backup.Name())))
		}
	}
	if err == nil {
		done.Runs, err = r.Ledger.Prune(ctx, time.Now().Add(-age))
	}
	if err == nil {
		done.Unfinished, err = a.reclaim(ctx, idle, shrink)
	}
	if err != nil {
		return done, MachineError{err}
	}
	return done, nil
}

// explainUnopened returns the error of a collection whose ledger did not open on a disk with little space.
// The usual advice is to run gc, which cannot help here.
func (a *App) explainUnopened(cause error) error {
	// An upgrade writes a backup, and then may write as much again to the ledger's log.
	needed := 2 * (disk.Usage(a.ledgerFile()) + disk.Usage(a.ledgerFile()+"-wal") + spareSize)
	if disk.Free(a.stateDir) >= uint64(needed) {
		return MachineError{cause}
	}
	return MachineError{fmt.Errorf("%w\nUnused workspaces are gone, and gc can free no more until the ledger opens. "+
		"Remove or move other files until the disk that holds %s has %s free, and then try again",
		cause, a.stateDir, humanize.IBytes(uint64(needed)))}
}

// reclaim gives the space of pruned runs back to the disk, from the ledger and from the folders of idle repositories.
// unfinished says what the disk was too full for.
func (a *App) reclaim(ctx context.Context, idle []string, shrink bool) (unfinished string, err error) {
	whole, err := a.runner.Ledger.Unpruned(ctx)
	if err != nil {
		return "", err
	}
	wanted, used := map[run.ID]bool{}, map[string]bool{}
	for _, r := range whole {
		wanted[r.ID], used[a.repoDir(r.Repo)] = true, true
	}
	var stores []*git.Store
	for _, dir := range idle {
		if used[dir] {
			stores = append(stores, git.OpenStore(filepath.Join(dir, "git")))
		} else if err := disk.RemoveAll(dir); err != nil {
			return "", err
		}
	}
	if shrink {
		if err := a.runner.Ledger.Shrink(ctx); errors.Is(err, ledger.ErrNoRoom) {
			unfinished = "the ledger could not shrink"
		} else if err != nil {
			return "", err
		}
	}
	for _, store := range stores {
		failure := store.Compact(ctx, func(id run.ID) bool { return wanted[id] })
		if failure != nil && disk.CheckRoom(a.stateDir, 0) != nil { // Git has no exit code for a full disk.
			unfinished = cmp.Or(unfinished, "checkpoints could not be removed: "+text.Line(failure.Error(), 200))
		} else {
			err = errors.Join(err, failure)
		}
	}
	return unfinished, err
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
