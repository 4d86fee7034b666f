package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"pawl/internal/disk"
)

// Discard removes a repository's workspaces that have not been leased since a
// time, and its downloads once none is left. No run may be using the repository.
func Discard(dir string, unusedSince time.Time) error {
	locks, err := fs.Glob(os.DirFS(dir), "*/"+leaseLock)
	kept := 0
	for _, lock := range locks {
		lock = filepath.Join(dir, lock)
		if info, statErr := os.Stat(lock); statErr == nil && info.ModTime().After(unusedSince) {
			kept++
		} else {
			err = errors.Join(err, disk.RemoveAll(filepath.Dir(lock)))
		}
	}
	if kept == 0 {
		err = errors.Join(err, disk.RemoveAll(filepath.Join(dir, packagesDir)),
			disk.RemoveAll(filepath.Join(dir, privatePrefix+packagesDir)))
	}
	return err
}
