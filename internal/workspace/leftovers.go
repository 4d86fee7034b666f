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

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
)

// This file removes what the commands of one run have left, before the next run gets the same workspaces.
//
// The checkout is reset in any case, and the temporary directory is emptied for each sandbox. Of the home directory,
// only what setup put there stays. Build caches stay too, because a cold build can take many minutes, but only if the
// next run can read all that they were built from. The same applies to what a setup may have built from the source.

// seenFile holds the base and the grant of a lease's last run. It is missing if that run died, or if its files held a
// credential.
const seenFile = "seen"

// lastRun is the record of what the commands of a lease's last run could read.
type lastRun struct {
	config *Config
	dir    string
	// name is the name of the file. A lease has one set of workspaces with credentials and one without.
	name string
}

func (r lastRun) grantDigest() string { return text.Digest(fmt.Sprint(r.config.Grant)) }

// save makes the current run the last run. If that fails, the next run merely starts with empty caches.
func (r lastRun) save() {
	_ = disk.WriteFiles(r.dir, map[string]string{r.name: string(r.config.start) + " " + r.grantDigest()})
}

// lastRunHadWiderAccess reports whether the last run could read something that the current run cannot, such as
// uncommitted files, another branch, or a file that is no longer carried. It removes the record, in case the current
// run dies.
func (r lastRun) lastRunHadWiderAccess(ctx context.Context) bool {
	file := filepath.Join(r.dir, r.name)
	seen, err := os.ReadFile(file)
	if err != nil {
		return true
	}
	if err := os.Remove(file); err != nil {
		return true
	}
	base, grant, _ := strings.Cut(string(seen), " ")
	return grant != r.grantDigest() || !r.config.canRead(ctx, run.Commit(base))
}

// canRead reports whether the commands of this run can read all the files of a commit.
func (c *Config) canRead(ctx context.Context, commit run.Commit) bool {
	if commit == "" {
		return false
	}
	if commit == c.start || c.Store.Descends(ctx, c.start, commit) {
		return true
	}
	// The same uncommitted changes make a different commit each time.
	changed, err := c.Store.Compare(commit, c.start).Files(ctx)
	return err == nil && len(changed) == 0
}

// cleaner removes what earlier runs have left in one workspace.
type cleaner struct {
	config    *Config
	dir       workspaceDir
	installer *installer
}

// clean prepares the workspace for a new run. sawMore is true if the last run could read more than the new run can.
func (c cleaner) clean(ctx context.Context, sawMore bool) error {
	return errors.Join(c.removeCommandOutput(sawMore), c.removeUnreadableInstall(ctx))
}

// removeCommandOutput takes the home directory back to what setup left. If sawMore is set, it also removes everything
// else that commands have written. Where that damages what setup installed, setup will run again.
func (c cleaner) removeCommandOutput(sawMore bool) error {
	home := c.dir.home()
	snapshot := home.readSnapshot()
	homeChanged, err := home.rollBack(snapshot)
	if err != nil {
		return err
	}
	// Without a snapshot, the rollback has also removed what setup left.
	damaged := snapshot.taken.IsZero() && c.config.setup.Run != ""
	if sawMore {
		_, statErr := os.Lstat(c.dir.packages())
		hadOwnDownloads := statErr == nil
		damaged = damaged || homeChanged || hadOwnDownloads
		outputs := readInstallRecord(c.dir).Outputs
		keptDirs := slices.Concat(outputs, keptBuildDirs(c.dir.tree(), outputs))
		err = errors.Join(
			disk.RemoveAll(c.dir.buildCache()),
			disk.RemoveAll(c.dir.cacheDraft()),
			disk.RemoveAll(c.dir.packages()),
			removeChangedFiles(c.dir.tree(), keptDirs, snapshot.taken),
		)
		if err == nil {
			err = os.RemoveAll(c.dir.join(builtChangeFile))
		}
	}
	if damaged {
		err = errors.Join(err, c.installer.uninstall())
	}
	return err
}

// removeUnreadableInstall discards what setup has left, if that may hold source which this run cannot read.
func (c cleaner) removeUnreadableInstall(ctx context.Context) error {
	record := readInstallRecord(c.dir)
	if c.config.Purpose == ForHiddenTests {
		return nil
	}
	if record.Key == "" || record.DependenciesOnly || record.At == c.config.base || c.config.canRead(ctx, record.At) {
		return nil
	}
	errs := []error{c.installer.uninstall()}
	// The next reset removes the outputs of setup, but it may keep these directories.
	for _, name := range keptBuildDirs(c.dir.tree(), nil) {
		errs = append(errs, disk.RemoveAll(filepath.Join(c.dir.tree(), name)))
	}
	return errors.Join(errs...)
}

// removeChangedFiles removes the files that were written after a given time in some directories of a checkout.
// It walks from the top of the checkout, because a command may have put a link in the place of a parent directory.
func removeChangedFiles(tree string, dirs []string, since time.Time) error {
	if _, err := os.Lstat(tree); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	isListed := map[string]bool{}
	leadsToListed := map[string]bool{".": true}
	for _, dir := range dirs {
		isListed[dir] = true
		for _, parent := range withParents(dir) {
			leadsToListed[parent] = true
		}
	}
	return filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(tree, path) // The walk began at tree, so this cannot fail.
		inside := slices.ContainsFunc(withParents(name), func(dir string) bool { return isListed[dir] })
		switch {
		case entry.IsDir() && !inside && !leadsToListed[name]:
			return fs.SkipDir
		case entry.IsDir():
			unlock(os.Lstat, os.Chmod, path)
		case inside && changedAfter(path, since):
			return os.Remove(path)
		}
		return nil
	})
}
