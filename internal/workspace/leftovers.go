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
// were built from is open to the next run as well. The same holds for what a setup may have made from the source.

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

// readHomeList returns what listHome has recorded. The time is zero if there is no record.
func (w *Workspace) readHomeList() (paths []string, setupEnded time.Time) {
	list, err := os.ReadFile(w.path(homeList))
	if info, statErr := os.Stat(w.path(homeList)); err == nil && statErr == nil {
		setupEnded = info.ModTime()
	}
	return strings.Split(string(list), "\x00"), setupEnded
}

// KeepPrivate says that the run's files have held a credential, so no later run may have what was built from them.
func (l *Lease) KeepPrivate() { l.Read.config.private.Store(true) }

func (c *Config) grantDigest() string { return text.Digest(fmt.Sprint(c.Grant)) }

// seenName returns the name of the file for these workspaces. A lease has one set with credentials and one without.
func (l *Lease) seenName() string { return l.Read.credentials.folder(seenFile) }

// noteSeen records what the run's commands could read.
func (l *Lease) noteSeen() {
	if c := l.Read.config; !c.private.Load() {
		// If this fails, the next run only starts with empty caches.
		_ = disk.WriteFiles(l.dir, map[string]string{l.seenName(): string(c.start) + " " + c.grantDigest()})
	}
}

// sawMore reports whether the commands of the lease's last run could read something that those of this run cannot,
// such as uncommitted files, another branch, or a file that is no longer carried.
func (l *Lease) sawMore(ctx context.Context) bool {
	c, file := l.Read.config, filepath.Join(l.dir, l.seenName())
	seen, err := os.ReadFile(file)
	base, grant, _ := strings.Cut(string(seen), " ")
	if err != nil || os.Remove(file) != nil || grant != c.grantDigest() {
		return true
	}
	return !c.sees(ctx, run.Commit(base))
}

// sees reports whether the commands of this run can read all the files of a commit.
func (c *Config) sees(ctx context.Context, commit run.Commit) bool {
	if commit == "" {
		return false
	} else if commit == c.start || c.Store.Descends(ctx, c.start, commit) {
		return true
	}
	// The same uncommitted changes make another commit each time.
	changed, err := c.Store.Changed(ctx, commit, c.start)
	return err == nil && len(changed) == 0
}

// takeOver removes what the lease's last run has left.
func (l *Lease) takeOver(ctx context.Context) error {
	private := l.sawMore(ctx)
	for _, w := range l.all() {
		if err := errors.Join(w.removeLeftovers(private), w.forgetPrivateInstall(ctx)); err != nil {
			return fmt.Errorf("removing what an earlier run left in %s: %w", w.dir, err)
		}
	}
	return nil
}

// forgetPrivateInstall discards what setup has left, if that may hold source which this run cannot read.
func (w *Workspace) forgetPrivateInstall(ctx context.Context) error {
	record := w.readRecord()
	if record.Key == "" || record.DependenciesOnly || record.At == w.config.Base || w.config.sees(ctx, record.At) {
		return nil
	}
	err := w.forget()
	// The next reset removes the outputs, but it may keep these folders.
	for _, name := range toolchain.BuildOutputs(func(string) bool { return true }) {
		err = errors.Join(err, disk.RemoveAll(filepath.Join(w.Dir, name)))
	}
	return err
}

// removeLeftovers takes the home folder back to what setup left. If private is set, it also removes all else that
// commands have written. Where that spoils what setup installed, setup runs again.
func (w *Workspace) removeLeftovers(private bool) error {
	list, setupEnded := w.readHomeList()
	changed, err := w.rollBackHome(list, setupEnded)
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
