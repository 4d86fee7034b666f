package workspace

import (
	"io/fs"
	"os"
	"path"

	"pawl/internal/toolchain"
)

// restorePermissions gives back the permissions that a command has removed below a directory, so that neither Pawl nor
// a later run is locked out. To stay fast, it looks at files only in directories that were locked. It ignores errors,
// which the operation that needs the file will report.
func restorePermissions(dir string) {
	wasLocked := map[string]bool{".": unlock(os.Lstat, os.Chmod, dir)}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case name == ".":
		case entry.IsDir() && toolchain.IsReadOnlyDownload(entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			wasLocked[name] = unlock(root.Lstat, root.Chmod, name)
		case wasLocked[path.Dir(name)]:
			unlock(root.Lstat, root.Chmod, name)
		}
		return nil
	})
}

// unlock lets the owner use a regular file or a directory, and reports whether that changed its mode.
func unlock(lstat func(string) (fs.FileInfo, error), chmod func(string, fs.FileMode) error, name string) bool {
	info, err := lstat(name)
	if err != nil {
		return false
	}
	var needed fs.FileMode
	switch {
	case info.IsDir():
		needed = 0o700
	case info.Mode().IsRegular():
		needed = 0o600
	default:
		return false
	}
	if info.Mode()&needed == needed {
		return false
	}
	return chmod(name, info.Mode().Perm()|needed) == nil
}
