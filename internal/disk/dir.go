package disk

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// MakeDir creates a directory and its parents under a root. It replaces any file or link that is in the way.
func MakeDir(root *os.Root, name string) error {
	if name == "." {
		return nil
	}
	if err := MakeDir(root, path.Dir(name)); err != nil {
		return err
	}
	if info, err := root.Lstat(name); err == nil && !info.IsDir() {
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	if err := root.Mkdir(name, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// RemoveAll is like [os.RemoveAll], but also removes directories that have been made read-only.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// If restoring access fails, so does the second removal, whose error says why.
	_ = filepath.WalkDir(path, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(dir, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// ResetDirs replaces whatever is at each path with an empty directory.
func ResetDirs(paths ...string) error {
	for _, path := range paths {
		if err := errors.Join(RemoveAll(path), os.MkdirAll(path, 0o700)); err != nil {
			return err
		}
	}
	return nil
}
