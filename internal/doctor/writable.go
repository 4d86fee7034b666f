package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

var (
	// stateWrites matches what a run writes to in the state directory.
	stateWrites = []string{
		".", "ledger.db", "ledger.db-*", "ledger.witness", "locks", "declared", "clones", "repos", "repos/*",
		"repos/*/packages", "repos/*/[0-9]*", "repos/*/git", "repos/*/git/objects", "repos/*/git/objects/*",
		"repos/*/git/refs", "repos/*/git/refs/runs",
	}
	// gitWrites matches what a run writes to in a repository's .git directory.
	gitWrites = []string{"objects", "objects/pack", "refs/heads", "refs/heads/pawl"}
)

// checkWritable returns an error for the first path under dir that matches a glob and that this user cannot write.
func checkWritable(dir string, globs []string) error {
	for _, g := range globs {
		names, err := fs.Glob(os.DirFS(dir), g)
		if err != nil {
			return err
		}
		for _, name := range names {
			file := filepath.Join(dir, name)
			if err := unix.Access(file, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s cannot be written: %w. Check its owner, its mode and its mount", file, err)
			}
		}
	}
	return nil
}
