package disk

import (
	"errors"
	"io/fs"
	"os"
	"path"
)

// MakeDir makes a folder and its parents under a root. It replaces a file or a link that has one of their names.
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
