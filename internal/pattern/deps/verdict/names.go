package verdict

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
)

// maxNames limits the names that one release contributes.
const maxNames = 20

// GuessNames returns the names by which code probably imports a package.
func GuessNames(e ecosystem.Ecosystem, name string) []string {
	switch e {
	case ecosystem.Python:
		module := strings.ReplaceAll(name, "-", "_")
		bare := strings.TrimPrefix(strings.TrimPrefix(module, "python_"), "py")
		return slices.DeleteFunc([]string{name, module, bare}, func(s string) bool { return len(s) < 2 })
	case ecosystem.Cargo:
		return []string{strings.ReplaceAll(name, "-", "_")}
	case ecosystem.Maven:
		group, _, _ := strings.Cut(name, ":")
		return []string{group}
	default:
		return []string{name}
	}
}

// ReadNames returns the names that the source of a release shows it to have. In Python and Java they may have nothing
// in common with the name of the package: pillow is imported as PIL.
func ReadNames(source fs.FS) (names []string) {
	_ = fs.WalkDir(source, ".", func(file string, entry fs.DirEntry, err error) error { // The callback returns no errors.
		if err != nil || !entry.IsDir() || file == "." {
			return nil //nolint:nilerr // What cannot be read has no names.
		}
		if len(names) >= maxNames || testFile.MatchString(file) {
			return fs.SkipDir
		}
		if _, err := fs.Stat(source, file+"/__init__.py"); err == nil {
			names = append(names, path.Base(file))
			return fs.SkipDir
		}
		if java, _ := fs.Glob(source, file+"/*.java"); java != nil {
			names = append(names, strings.ReplaceAll(file, "/", "."))
			return fs.SkipDir
		}
		return nil
	})
	return slices.DeleteFunc(names, func(name string) bool { return strings.ContainsAny(name, " \n") })
}
