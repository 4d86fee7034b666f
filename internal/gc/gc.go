// Package gc removes old events, checkpoints and workspaces from the state directory.
// It keeps every run's summary and the history of spend.
package gc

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

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

const (
	// maxWorkspaceAge is the longest that an unused workspace is kept. It spans the gap between a weekly loop's runs.
	maxWorkspaceAge = 8 * 24 * time.Hour
	// interval is the time between automatic collections.
	interval = 24 * time.Hour
	// maxTrustedGap is the longest time since the last collection that an automatic collection believes.
	// It keeps a clock that has jumped ahead from making every run look old at once.
	maxTrustedGap = 7 * 24 * time.Hour
)

// Result is what a collection did.
type Result struct {
	// Runs is the number of runs whose events and checkpoints were removed.
	Runs int `json:"runs"`
	// Busy is the number of repositories that were in use, and were left for the next collection.
	Busy  int   `json:"busy"`
	Freed int64 `json:"freed_bytes"`
	Kept  int64 `json:"kept_bytes"`
	// Unfinished says what the disk was too full for. The next collection tries that again.
	Unfinished string `json:"unfinished,omitempty"`
}

// Collect removes what is older than age. If age is nil, it uses the retention in the user's configuration.
func Collect(ctx context.Context, h *home.Home, age *time.Duration) (Result, error) {
	user, err := h.LoadUser()
	if err != nil {
		return Result{}, err
	}
	if age == nil {
		age = &user.Retention
	}
	if err := h.MakeStateDir(); err != nil {
		return Result{}, err
	}
	before := diskUsage(h.State())
	result, err := collect(ctx, h, *age, true)
	if err != nil {
		return result, err
	}
	result.Kept = diskUsage(h.State())
	result.Freed = max(0, before-result.Kept)
	return result, nil
}

// diskUsage leaves out the index of SQLite's log, which exists only while the ledger is open.
func diskUsage(state home.StateDir) int64 {
	return disk.Usage(state.Path()) - disk.Usage(state.LedgerFile()+"-shm")
}

// CollectIfDue applies the user's retention if a day has passed since it last did. It is meant to follow a run.
// Before it collects, it releases the session, so that the session's repository can be collected too.
func CollectIfDue(ctx context.Context, s *home.Session) error {
	if !s.Home.LedgerIsOpen() {
		return nil
	}
	stamp := s.Home.State().CollectionStamp()
	last, err := os.Stat(stamp)
	if err == nil && time.Since(last.ModTime()).Abs() < interval {
		return nil
	}
	if err := os.WriteFile(stamp, []byte("\n"), 0o600); err != nil {
		return err
	}
	if last == nil {
		return nil // Without a stamp, the state is new and has nothing to collect.
	}
	user, err := s.Home.LoadUser()
	if err != nil {
		return err
	}
	s.Release()
	untrusted := max(0, time.Since(last.ModTime())-maxTrustedGap)
	_, err = collect(ctx, s.Home, user.Retention+untrusted, false)
	return err
}

// collect starts with the steps that need no free space and ends with those that need the most, because the disk may
// be full. Shrinking the ledger can hold up other runs, so it is optional.
func collect(ctx context.Context, h *home.Home, age time.Duration, shrink bool) (Result, error) {
	var (
		result   Result
		idleDirs []string
	)
	state := h.State()
	entries, _ := os.ReadDir(state.ReposDir()) // There are none before the first run.
	for _, entry := range entries {
		dir := filepath.Join(state.ReposDir(), entry.Name())
		repoLock := flock.New(state.RepoLock(dir))
		locked, err := repoLock.TryLock()
		if err != nil {
			return result, home.MachineError{Err: err}
		}
		if !locked {
			result.Busy++
			continue
		}
		defer repoLock.Close()
		if err := workspace.Discard(dir, time.Now().Add(-min(age, maxWorkspaceAge))); err != nil {
			return result, home.MachineError{Err: err}
		}
		idleDirs = append(idleDirs, dir)
	}

	if err := removeDeclarations(state, age); err != nil {
		return result, home.MachineError{Err: err}
	}

	responses, _ := os.ReadDir(state.ForgeCacheDir()) // There are none without a forge.
	if err := removeOlder(state.ForgeCacheDir(), responses, time.Now().Add(-min(age, maxWorkspaceAge))); err != nil {
		return result, home.MachineError{Err: err}
	}

	// Backups hold transcripts too. They are listed first, because opening the ledger may add one that must stay.
	// They are removed only once the ledger has opened, because they may be the way to restore it.
	backupDir := ledger.BackupDir(state.LedgerFile())
	backups, _ := os.ReadDir(backupDir) // There are none before the first migration.
	l, err := h.Ledger(ctx)
	if lowSpace, ok := errors.AsType[home.LowSpaceError](err); ok {
		return result, explainUnopened(state, lowSpace.Cause)
	} else if err != nil {
		return result, err
	}
	if err := removeOlder(backupDir, backups, time.Now().Add(-age)); err != nil {
		return result, home.MachineError{Err: err}
	}
	if result.Runs, err = l.Maintenance().Prune(ctx, time.Now().Add(-age)); err != nil {
		return result, home.MachineError{Err: err}
	}
	if result.Unfinished, err = reclaim(ctx, l, state, idleDirs, shrink); err != nil {
		return result, home.MachineError{Err: err}
	}
	return result, nil
}

// removeOlder removes those of a directory's entries that were last modified before cutoff.
func removeOlder(dir string, entries []os.DirEntry, cutoff time.Time) error {
	var errs []error
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(cutoff) {
			errs = append(errs, disk.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(errs...)
}

// explainUnopened returns the error of a collection whose ledger did not open on a disk with little space.
// The usual advice is to run gc, which cannot help here.
func explainUnopened(state home.StateDir, cause error) error {
	// An upgrade writes a backup, and then may write as much again to the ledger's log.
	needed := uint64(2 * (disk.Usage(state.LedgerFile()) + disk.Usage(state.LedgerFile()+"-wal") + home.SpareSize))
	if disk.Free(state.Path()) < needed {
		cause = fmt.Errorf("%w\nUnused workspaces are gone, and gc can free no more until the ledger opens. "+
			"Remove or move other files until the disk that holds %s has %s free, and then try again",
			cause, state.Path(), humanize.IBytes(needed))
	}
	return home.MachineError{Err: cause}
}

// reclaim returns the space of pruned runs to the disk, from the ledger and from the directories of idle repositories.
// unfinished says what the disk was too full for.
func reclaim(
	ctx context.Context, l *ledger.Ledger, state home.StateDir, idleDirs []string, shrink bool,
) (unfinished string, err error) {
	runs, err := l.Maintenance().Unpruned(ctx)
	if err != nil {
		return "", err
	}
	keptRuns := map[run.ID]bool{}
	keptDirs := map[string]bool{}
	for _, r := range runs {
		keptRuns[r.ID] = true
		keptDirs[state.RepoDir(r.Repo)] = true
	}
	var stores []*git.Store
	for _, dir := range idleDirs {
		if keptDirs[dir] {
			stores = append(stores, git.OpenStore(state.StoreDir(dir)))
		} else if err := disk.RemoveAll(dir); err != nil {
			return "", err
		}
	}
	if shrink {
		if err := l.Maintenance().Shrink(ctx); errors.Is(err, ledger.ErrDiskFull) {
			unfinished = "the ledger could not shrink"
		} else if err != nil {
			return "", err
		}
	}
	var errs []error
	for _, store := range stores {
		err := store.Compact(ctx, func(id run.ID) bool { return keptRuns[id] })
		if err != nil && disk.CheckSpace(state.Path(), 0) != nil { // Git has no exit code for a full disk.
			unfinished = cmp.Or(unfinished, "checkpoints could not be removed: "+text.FirstLine(err.Error(), 200))
		} else {
			errs = append(errs, err)
		}
	}
	return unfinished, errors.Join(errs...)
}
