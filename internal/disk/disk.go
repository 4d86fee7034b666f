// Package disk provides a few file operations that the standard library does not have.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Within reports whether path is dir or is under dir. Both paths must be clean.
func Within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// LookPath searches for an executable in a list of directories that has the form of PATH.
// It ignores relative directories.
func LookPath(name, pathList string) (path string, found bool) {
	for _, dir := range filepath.SplitList(pathList) {
		if !filepath.IsAbs(dir) {
			continue
		}
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file, true
		}
	}
	return "", false
}

// Opener is [os.OpenFile], or [os.Root.OpenFile].
type Opener func(name string, flag int, perm fs.FileMode) (*os.File, error)

// OpenRegular opens a regular file, and returns an error for anything else. It never blocks, not even on a named pipe.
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

// ReadFile reads a regular file. It returns an error if the file has more than limit bytes.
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

// WriteFiles writes private files under dir, and creates the directories that they need.
// The map has the content of each file by its relative path.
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
