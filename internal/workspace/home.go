package workspace

import (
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
	"pawl/internal/text"
)

const (
	// homeCacheDir is where tools keep their caches, below the home directory.
	homeCacheDir = ".cache"
	// homeSnapshotFile lists what setup left in the home directory. Its modification time is when setup ended.
	homeSnapshotFile = "home.list"
	// maxTakenFile limits the size of a file that is read back from the home directory.
	maxTakenFile = 1 << 20
)

// homeDir is the home directory of a workspace's commands. They can write anything there, including symbolic links
// that lead out of it, and can remove permissions.
type homeDir struct {
	path string
	// parent holds the snapshot, where no command can reach it.
	parent string
}

// linkHome makes [workspaceDir.homeLink] lead to this workspace's home directory. The workspaces of a lease take turns
// to run commands, and no sandbox can reach another workspace through the link.
func (d workspaceDir) linkHome() error {
	link, target := d.homeLink(), d.home().path
	if current, err := os.Readlink(link); err == nil && current == target {
		return nil
	}
	return errors.Join(os.RemoveAll(link), os.Symlink(target, link))
}

// open returns the directory as a root that no link leads out of.
func (h homeDir) open() (*os.Root, error) {
	restorePermissions(h.path)
	return os.OpenRoot(h.path)
}

// names returns the names at the top of the directory.
func (h homeDir) names() ([]string, error) {
	entries, err := os.ReadDir(h.path)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// remove removes the named files.
func (h homeDir) remove(names []string) error {
	root, err := h.open()
	if err != nil {
		return err
	}
	defer root.Close()
	var errs []error
	for _, name := range names {
		errs = append(errs, root.RemoveAll(name))
	}
	return errors.Join(errs...)
}

// take removes the named files, and returns the content of those that could be read.
func (h homeDir) take(names []string) (map[string]string, error) {
	root, err := h.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	files := map[string]string{}
	for _, name := range names {
		if data, err := disk.ReadFile(root.OpenFile, name, maxTakenFile); err == nil {
			files[name] = string(data)
		}
		_ = root.RemoveAll(name) // The next reset removes a file that a command has put out of reach.
	}
	return files, nil
}

// removeAllExcept removes everything at the top of the directory but ~/.cache and the given names.
func (h homeDir) removeAllExcept(keep []string) error {
	restorePermissions(h.path)
	names, _ := h.names() // A new workspace has no home directory.
	for _, name := range names {
		if name == homeCacheDir || slices.Contains(keep, name) {
			continue
		}
		if err := disk.RemoveAll(filepath.Join(h.path, name)); err != nil {
			return err
		}
	}
	return nil
}

// homeSnapshot describes the home directory as setup left it.
type homeSnapshot struct {
	// paths are sorted.
	paths []string
	// taken is when setup ended. It is zero if there is no snapshot.
	taken time.Time
}

// saveSnapshot lists what setup has just left, so that the next run gets only that.
func (h homeDir) saveSnapshot() error {
	var paths []string
	// A directory that cannot be read is listed without its content.
	_ = filepath.WalkDir(h.path, func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	return disk.WriteFiles(h.parent, map[string]string{homeSnapshotFile: strings.Join(paths, "\x00")})
}

// readSnapshot returns what saveSnapshot has listed, or an empty snapshot.
func (h homeDir) readSnapshot() homeSnapshot {
	file := filepath.Join(h.parent, homeSnapshotFile)
	list, err := os.ReadFile(file)
	if err != nil {
		return homeSnapshot{}
	}
	info, err := os.Stat(file)
	if err != nil {
		return homeSnapshot{}
	}
	return homeSnapshot{paths: slices.Sorted(strings.SplitSeq(string(list), "\x00")), taken: info.ModTime()}
}

// rollBack removes everything that is not in a snapshot. It reports whether a file that is in the snapshot may have
// changed since.
func (h homeDir) rollBack(snapshot homeSnapshot) (changed bool, err error) {
	if _, err := os.Lstat(h.path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	restorePermissions(h.path)
	err = filepath.WalkDir(h.path, func(path string, entry fs.DirEntry, walkErr error) error {
		_, listed := slices.BinarySearch(snapshot.paths, path)
		switch {
		case walkErr != nil:
			changed = true
		case !listed && path != h.path:
			if err := disk.RemoveAll(path); err != nil {
				return err
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular() && changedAfter(path, snapshot.taken):
			changed = true
		}
		return nil
	})
	return changed, err
}

func (h homeDir) cache() string { return filepath.Join(h.path, homeCacheDir) }

// cacheDigest changes whenever a file or a link in ~/.cache is added, changed or removed.
func (h homeDir) cacheDigest() string {
	var entries []string
	// A file that cannot be read changes the digest by its absence.
	_ = filepath.WalkDir(h.cache(), func(path string, entry fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		if entry != nil && !entry.IsDir() && unix.Lstat(path, &stat) == nil {
			entries = append(entries, fmt.Sprint(path, " ", stat.Size, stat.Ctim))
		}
		return nil
	})
	return text.Digest(entries...)
}

// moveCache moves ~/.cache to another path. If ~/.cache is missing or is a link, that path becomes an empty directory.
func (h homeDir) moveCache(to string) error {
	if info, err := os.Lstat(h.cache()); err == nil && info.IsDir() {
		return os.Rename(h.cache(), to)
	}
	return os.Mkdir(to, 0o700)
}

// fillCache makes ~/.cache, which must not exist, a copy of a directory.
func (h homeDir) fillCache(from string) error {
	if err := os.CopyFS(h.cache(), os.DirFS(from)); err != nil {
		// Setup can do without the cache, but a tool might trust an incomplete one.
		return disk.RemoveAll(h.cache())
	}
	return nil
}

// changedAfter compares t with the time of the last change to a file's inode, which no program can set.
func changedAfter(path string, t time.Time) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) != nil || time.Unix(stat.Ctim.Unix()).After(t)
}
