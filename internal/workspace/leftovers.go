package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// This file removes what the commands of one run have left, before the next run gets the same workspaces.
//
// The checkout is reset in any case, and the temporary folder is emptied for each sandbox. Of the home folder, only what
// setup put there stays. Build caches stay too, because a cold build can take many minutes, but only if all that they
// were built from is open to the next run as well.

const (
	// homeList is the file that lists what setup left in the home folder. Its time is when setup ended.
	homeList = "home.list"
	// seenFile names the base and the grant of a lease's last run. It is missing if that run has died, or has seen more.
	seenFile = "seen"
)

// listHome records what setup has just left in the home folder, so that the next run gets only that.
func (w *Workspace) listHome() error {
	var paths []string
	// A folder that cannot be read is listed without its content.
	_ = filepath.WalkDir(w.path("home"), func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	return disk.WriteFiles(w.dir, map[string]string{homeList: strings.Join(paths, "\x00")})
}

// KeepPrivate says that the run's files have held a credential, so no later run may have what was built from them.
func (l *Lease) KeepPrivate() { l.Read.config.private.Store(true) }

func (c *Config) grantDigest() string { return text.Digest(fmt.Sprint(c.Grant)) }

// noteSeen records what the run's commands could read.
func (l *Lease) noteSeen() {
	if c := l.Read.config; !c.private.Load() {
		// If this fails, the next run only starts with empty caches.
		_ = disk.WriteFiles(l.dir, map[string]string{seenFile: string(c.start) + " " + c.grantDigest()})
	}
}

// sawMore reports whether the commands of the lease's last run could read something that those of this run cannot,
// such as uncommitted files, another branch, or a file that is no longer carried.
func (l *Lease) sawMore(ctx context.Context) bool {
	c, file := l.Read.config, filepath.Join(l.dir, seenFile)
	seen, err := os.ReadFile(file)
	base, grant, _ := strings.Cut(string(seen), " ")
	if err != nil || os.Remove(file) != nil || grant != c.grantDigest() {
		return true
	}
	last := run.Commit(base)
	if last == c.start || c.Store.Descends(ctx, c.start, last) {
		return false
	}
	// The same uncommitted changes make another commit each time.
	changed, err := c.Store.Changed(ctx, last, c.start)
	return err != nil || len(changed) > 0
}

// takeOver removes what the lease's last run has left.
func (l *Lease) takeOver(ctx context.Context) error {
	private := l.sawMore(ctx)
	for _, w := range l.all() {
		if err := w.removeLeftovers(private); err != nil {
			return fmt.Errorf("removing what an earlier run left in %s: %w", w.dir, err)
		}
	}
	return nil
}

// removeLeftovers takes the home folder back to what setup left. If private is set, it also removes all else that
// commands have written. Where that spoils what setup installed, setup runs again.
func (w *Workspace) removeLeftovers(private bool) error {
	var setupEnded time.Time
	list, err := os.ReadFile(w.path(homeList))
	if info, statErr := os.Stat(w.path(homeList)); err == nil && statErr == nil {
		setupEnded = info.ModTime()
	}
	changed, err := w.rollBackHome(strings.Split(string(list), "\x00"), setupEnded)
	if err != nil {
		return err
	}
	spoiled := setupEnded.IsZero() && w.config.Setup.Run != ""
	if private {
		_, absent := os.Lstat(w.path(packagesDir))
		spoiled = spoiled || changed || absent == nil
		err = errors.Join(disk.RemoveAll(w.path("cache")), disk.RemoveAll(w.path(packagesDir)), w.rollBackOutputs(setupEnded))
	}
	if spoiled {
		err = errors.Join(err, w.forget())
	}
	return err
}

// rollBackHome removes from the home folder all that is not listed, and reports whether a listed file has changed.
func (w *Workspace) rollBackHome(list []string, since time.Time) (changed bool, err error) {
	home := w.path("home")
	if _, err := os.Lstat(home); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	slices.Sort(list)
	reclaim(home)
	err = filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if _, listed := slices.BinarySearch(list, path); err == nil && !listed && path != home {
			if err = disk.RemoveAll(path); err == nil && entry.IsDir() {
				return fs.SkipDir
			}
		} else if err != nil || entry.Type().IsRegular() && changedAfter(path, since) {
			changed, err = true, nil
		}
		return err
	})
	return changed, err
}

// rollBackOutputs removes the files that were written after some time to the folders that a reset of the checkout keeps.
// It walks from the top, since a command may have put a link in the place of a folder on the way.
func (w *Workspace) rollBackOutputs(since time.Time) error {
	if _, err := os.Lstat(w.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	w.load()
	outputs := w.installed.Outputs
	w.installed = installed{} // Prepare loads the record again, and then sees what is gone.
	kept, onTheWay := map[string]bool{}, map[string]bool{".": true}
	for _, output := range slices.Concat(outputs, toolchain.BuildOutputs(func(string) bool { return true })) {
		kept[output] = true
		for _, dir := range parents(output) {
			onTheWay[dir] = true
		}
	}
	return filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(w.Dir, path) // The walk began there.
		inside := slices.ContainsFunc(parents(name), func(dir string) bool { return kept[dir] })
		switch {
		case entry.IsDir() && !inside && !onTheWay[name]:
			return fs.SkipDir
		case entry.IsDir():
			unlock(os.Lstat, os.Chmod, path)
			return nil
		case inside && changedAfter(path, since):
			return os.Remove(path)
		default:
			return nil
		}
	})
}

// changedAfter goes by the time of the last change to the inode, which no program can set.
func changedAfter(path string, t time.Time) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) != nil || time.Unix(stat.Ctim.Unix()).After(t)
}
