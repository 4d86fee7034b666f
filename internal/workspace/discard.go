package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"pawl/internal/disk"
)

// Discard removes a repository's workspaces that have not been leased since the given time. Once no workspace is left,
// it also removes the repository's downloads and test results. No run may be using the repository.
func Discard(dir string, unusedSince time.Time) error {
	locks, err := fs.Glob(os.DirFS(dir), "*/"+leaseLock)
	if err != nil {
		return err
	}
	var unused []string
	for _, name := range locks {
		lock := filepath.Join(dir, name)
		if info, err := os.Stat(lock); err != nil || !info.ModTime().After(unusedSince) {
			unused = append(unused, filepath.Dir(lock))
		}
	}
	if len(unused) == len(locks) {
		unused = append(unused, filepath.Join(dir, ResultsDir))
		for _, name := range []string{packagesDir, sourcesDir} {
			unused = append(unused, filepath.Join(dir, name), filepath.Join(dir, privatePrefix+name))
		}
	}
	errs := []error{discardBenchmarks(dir, unusedSince)}
	for _, path := range unused {
		errs = append(errs, disk.RemoveAll(path))
	}
	return errors.Join(errs...)
}
