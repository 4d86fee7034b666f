package lockfile

import (
	"errors"
	"path"
	"regexp"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

type folder struct {
	ecosystem ecosystem.Ecosystem
	dir       string
}

// lockable are the manifests that need a lockfile, each with the sign that it has dependencies.
var lockable = map[string]struct {
	ecosystem ecosystem.Ecosystem
	depends   *regexp.Regexp
}{
	"package.json":   {ecosystem.NPM, regexp.MustCompile(`"(d|devD|optionalD)ependencies"\s*:\s*\{\s*"`)},
	"Cargo.toml":     {ecosystem.Cargo, regexp.MustCompile(`(?m)^\[\S*dependencies(\]\s*\w|\.)`)},
	"pyproject.toml": {ecosystem.Python, regexp.MustCompile(`(?m)^dependencies\s*=\s*\[\s*[^\]\s]|^\[tool\.poetry\.dependencies`)},
	"Pipfile":        {ecosystem.Python, regexp.MustCompile(`(?m)^\[packages\]\s*\w`)},
}

var errUnlocked = errors.New("no lockfile that Pawl reads says which versions are installed. Commit one, or list this file under `with: {exclude: […]}`")

// checkLocked returns an error for a manifest that has dependencies, and no lockfile in its folder or above.
func checkLocked(files toolchain.Files, file string, locked map[folder]bool) error {
	kind, ok := lockable[path.Base(file)]
	if !ok {
		return nil
	}
	for dir := file; dir != "."; {
		if dir = path.Dir(dir); locked[folder{kind.ecosystem, dir}] || locked[folder{kind.ecosystem, path.Join(dir, "requirements")}] {
			return nil
		}
	}
	source, err := files.Read(file)
	if err == nil && kind.depends.MatchString(source) {
		return errUnlocked
	}
	return err
}
