package workspace

import (
	"io/fs"
	"os"
	"path"
)

// reclaim gives back the permissions that a command has taken from folders that it could write, so that neither
// Pawl nor a later run is locked out. Files are looked at only in folders that were locked, which keeps it cheap.
// What cannot be put right is left for the operation that needs it to report.
func reclaim(dirs ...string) {
	for _, dir := range dirs {
		unlocked := unlock(os.Lstat, os.Chmod, dir)
		root, err := os.OpenRoot(dir)
		if err != nil {
			continue
		}
		locked := map[string]bool{".": unlocked}
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
			switch {
			case name == ".":
			case entry.IsDir() && isGoModule(entry.Name()):
				return fs.SkipDir
			case entry.IsDir():
				locked[name] = unlock(root.Lstat, root.Chmod, name)
			case locked[path.Dir(name)]:
				unlock(root.Lstat, root.Chmod, name)
			}
			return nil
		})
		_ = root.Close()
	}
}

// isGoModule reports whether a folder is one that Go keeps read-only on purpose.
func isGoModule(name string) bool {
	matched, _ := path.Match("?*@v[0-9]*", name)
	return matched
}

// unlock lets the owner use a file or a folder, and reports whether they could not before.
func unlock(lstat func(string) (fs.FileInfo, error), chmod func(string, fs.FileMode) error, name string) bool {
	info, err := lstat(name)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	needed := fs.FileMode(0o600)
	if info.IsDir() {
		needed = 0o700
	}
	return info.Mode()&needed != needed && chmod(name, info.Mode().Perm()|needed) == nil
}
