package disk

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// cacheDirs are the names of directories that tools write to in the course of normal use.
var cacheDirs = []string{"__pycache__", ".cache", ".vite", ".vite-temp", ".tmp"}

// Fingerprint returns a digest that changes whenever a file under one of the paths changes. The paths are relative to
// dir. Files in cache directories do not count.
func Fingerprint(dir string, paths ...string) string {
	digest := sha256.New()
	for _, path := range paths {
		// Errors need no handling, because a missing or unreadable file changes the digest by its absence.
		_ = filepath.WalkDir(filepath.Join(dir, path), func(file string, entry fs.DirEntry, _ error) error {
			var stat unix.Stat_t
			switch {
			case entry == nil: // The path itself is missing.
			case entry.IsDir() && slices.Contains(cacheDirs, entry.Name()):
				return fs.SkipDir
			case !entry.IsDir() && unix.Lstat(file, &stat) == nil:
				// Unlike the modification time, the change time cannot be set by a program.
				fmt.Fprintln(digest, file, stat.Size, stat.Ctim)
			}
			return nil
		})
	}
	return hex.EncodeToString(digest.Sum(nil))
}
