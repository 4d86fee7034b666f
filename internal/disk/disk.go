// Package disk holds the few file operations that the standard library lacks.
package disk

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Reserve is the free space that Pawl and its commands leave alone.
const Reserve = 512 << 20

// Free returns the space left on the file system that holds path, or zero if that is not known.
func Free(path string) uint64 {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return 0
	}
	return stat.Bavail * uint64(stat.Bsize)
}

// CheckRoom returns an error unless size more bytes fit beside the reserve.
func CheckRoom(path string, size uint64) error {
	if free := Free(path); free < size+Reserve {
		return fmt.Errorf("the disk that holds %s has %s free, and Pawl keeps %s spare: free some space, as with `pawl gc --older-than 0`",
			path, humanize.IBytes(free), humanize.IBytes(Reserve))
	}
	return nil
}

// Within reports whether path is dir or lies under it. Both must be clean.
func Within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Program finds a program in a list of folders that has the form of PATH.
func Program(name, path string) (string, bool) {
	for _, dir := range filepath.SplitList(path) {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file, true
		}
	}
	return "", false
}

// Opener is os.OpenFile, or the method of that name of an os.Root.
type Opener func(name string, flag int, perm fs.FileMode) (*os.File, error)

// OpenRegular opens a regular file. It refuses anything else without waiting, as opening a pipe would.
func OpenRegular(open Opener, name string, flag int) (*os.File, error) {
	file, err := open(name, flag|unix.O_NONBLOCK, 0o644)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", name), file.Close())
	}
	return file, nil
}

// ReadFile reads a regular file of at most limit bytes.
func ReadFile(open Opener, name string, limit int64) ([]byte, error) {
	file, err := OpenRegular(open, name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", name, humanize.IBytes(uint64(limit)))
	}
	return data, err
}

// WriteFiles writes files, given by name under dir, and makes the folders they need.
func WriteFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// RemoveAll is os.RemoveAll, for folders that have been made read-only too.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(dir, 0o700) // If this fails, so does the removal, which says why.
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Empty leaves an empty folder at each path.
func Empty(paths ...string) error {
	for _, path := range paths {
		if err := errors.Join(RemoveAll(path), os.MkdirAll(path, 0o700)); err != nil {
			return err
		}
	}
	return nil
}

// Usage returns the size of the files under a folder, as far as they can be read.
func Usage(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

// Fingerprint changes whenever a file under one of the paths of a folder does. Caches do not count.
func Fingerprint(dir string, paths ...string) string {
	digest := sha256.New()
	for _, path := range paths {
		_ = filepath.WalkDir(filepath.Join(dir, path), func(file string, entry fs.DirEntry, _ error) error {
			var stat unix.Stat_t
			switch {
			case entry == nil: // What is missing or unreadable shows by its absence.
			case entry.IsDir() && cacheName.MatchString(entry.Name()):
				return fs.SkipDir
			case !entry.IsDir() && unix.Lstat(file, &stat) == nil:
				// Unlike the time of modification, no program can set this one.
				fmt.Fprintln(digest, file, stat.Size, stat.Ctim)
			}
			return nil
		})
	}
	return hex.EncodeToString(digest.Sum(nil))
}

var cacheName = regexp.MustCompile(`^(__pycache__|\.cache|\.vite|\.vite-temp|\.tmp)$`)
