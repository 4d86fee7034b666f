package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// stateWrites and gitWrites match what a run writes to, in the state folder and in a repository's .git folder.
var (
	stateWrites = []string{
		".", "ledger.db", "ledger.db-*", "ledger.witness", "locks", "declared", "clones", "repos", "repos/*",
		"repos/*/packages", "repos/*/[0-9]*", "repos/*/git", "repos/*/git/objects", "repos/*/git/objects/*",
		"repos/*/git/refs", "repos/*/git/refs/runs",
	}
	gitWrites = []string{"objects", "objects/pack", "refs/heads", "refs/heads/pawl"}
)

// checkWritable returns an error for the first path under dir that matches a pattern and that this user cannot write.
func checkWritable(dir string, patterns []string) error {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			path := filepath.Join(dir, name)
			if err := unix.Access(path, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s cannot be written: %w. Check its owner, its mode and its mount", path, err)
			}
		}
	}
	return nil
}
