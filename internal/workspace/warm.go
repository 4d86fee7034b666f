package workspace

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"pawl/internal/disk"
	"pawl/internal/run"
)

// This file gives an agent a copy of what the gates have built on the base, so that its first build is not a cold one.
// Nothing is ever copied the other way, and no file is shared.

// builtChangeFile marks a workspace of the gates whose caches may hold what was built from a change. The change may
// belong to a run whose files the next agent cannot read.
const builtChangeFile = "built-change"

// maxScannedFile limits the size of a file that is searched for the path of its checkout.
const maxScannedFile = 16 << 20

// WarmCaches copies each build cache of the gates that an agent's workspace does not have yet.
// The workspace must have been reset. A cache that cannot be copied stays cold, which costs only time.
func (l *Lease) WarmCaches(ctx context.Context, w *Workspace) {
	gates := l.Check
	if _, err := os.Lstat(gates.dir.join(builtChangeFile)); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	gates.sandbox.stop()
	draft := w.dir.cacheDraft()

	caches := cacheCopier{from: gates.dir.buildCache(), to: w.dir.buildCache(), draft: draft}
	entries, _ := os.ReadDir(caches.from) // There are none before the gates have run.
	for _, entry := range entries {
		if caches.isNeeded(entry.Name()) {
			_ = caches.copy(entry.Name(), 0)
		}
	}
	if w.policy.readOnly {
		return // Nothing can be built in this checkout.
	}

	// Setup's outputs and the carried files are in the checkout already, which leaves the build directories.
	builds := cacheCopier{from: gates.Dir, to: w.Dir, draft: draft}
	for _, name := range w.tree.excluded {
		if !builds.isNeeded(name) || builds.namesItsCheckout(name) {
			continue
		}
		// A build tool compares times. The copy is made older than every source, so that only dependencies are reused:
		// the project's own programs may contain the path of the gates' checkout, which the agent cannot read.
		if age, err := w.ageOfOldestFile(ctx); err == nil {
			_ = builds.copy(name, age+time.Minute)
		}
	}
}

// ageOfOldestFile returns the longest time for which a tracked file has not been modified.
func (w *Workspace) ageOfOldestFile(ctx context.Context) (time.Duration, error) {
	tree, err := w.policy.config.Store.Tree(ctx, w.Head())
	var age time.Duration
	for name := range tree {
		if info, err := os.Lstat(filepath.Join(w.Dir, name)); err == nil {
			age = max(age, time.Since(info.ModTime()))
		}
	}
	return age, err
}

// markChange records that the gates are about to build a commit, unless that commit is the run's own starting point.
func (in *installer) markChange(commit run.Commit) error {
	if in.role != checkRole || commit == in.config.start || commit == in.config.base {
		return nil
	}
	return disk.WriteFiles(string(in.dir), map[string]string{builtChangeFile: ""})
}

// cacheCopier copies directories from one parent to another. Commands have written to both parents,
// so it follows no link out of either.
type cacheCopier struct {
	from, to string
	// draft is where a copy is made, so that no tool sees an incomplete one.
	draft string
}

// isNeeded reports whether a directory has files in the source and none in the destination.
func (c cacheCopier) isNeeded(name string) bool { return !hasFile(c.to, name) && hasFile(c.from, name) }

// namesItsCheckout reports whether a file at the top of a directory contains the source's path.
// That is how CMake and Meson tie a build directory to one checkout.
func (c cacheCopier) namesItsCheckout(name string) bool {
	dir, err := openInside(c.from, name)
	if err != nil {
		return false
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".") // A directory that cannot be read cannot be copied either.
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		data, err := disk.ReadFile(dir.OpenFile, entry.Name(), maxScannedFile)
		return err == nil && bytes.Contains(data, []byte(c.from))
	})
}

// copy replaces a directory in the destination with that of the source, and makes each file older by age.
func (c cacheCopier) copy(name string, age time.Duration) error {
	source, err := openInside(c.from, name)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := errors.Join(os.MkdirAll(c.to, 0o700), disk.RemoveAll(c.draft)); err != nil {
		return err
	}
	if err := disk.CheckSpace(c.to, uint64(disk.Usage(filepath.Join(c.from, name)))); err != nil {
		return err
	}
	if err := copyWithTimes(c.draft, source.FS(), age); err != nil {
		return errors.Join(err, disk.RemoveAll(c.draft))
	}

	to, err := os.OpenRoot(c.to)
	if err != nil {
		return err
	}
	defer to.Close()
	// MakeDir replaces any link on the way, so the path can then be used without the root.
	if err := errors.Join(disk.MakeDir(to, filepath.Dir(name)), to.RemoveAll(name)); err != nil {
		return err
	}
	return os.Rename(c.draft, filepath.Join(c.to, name))
}

// copyWithTimes is [os.CopyFS], but gives each file the modification time of its source, less age.
func copyWithTimes(dir string, source fs.FS, age time.Duration) error {
	if err := os.CopyFS(dir, source); err != nil {
		return err
	}
	return fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return os.Chtimes(filepath.Join(dir, name), time.Time{}, info.ModTime().Add(-age))
	})
}

// hasFile reports whether a path below a directory is a regular file or has one below it.
func hasFile(dir, name string) (found bool) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	// Whatever cannot be read counts as missing.
	_ = fs.WalkDir(root.FS(), name, func(_ string, entry fs.DirEntry, err error) error {
		if found = err == nil && entry.Type().IsRegular(); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// openInside opens a directory below another one. It follows no link out of the outer directory.
func openInside(dir, name string) (*os.Root, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenRoot(name)
}
