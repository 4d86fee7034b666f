package lockfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/text"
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

// checkLocked returns an error for a manifest with dependencies that no lockfile has. locked holds nil for a lockfile that is broken.
func checkLocked(files toolchain.Files, file string, locked map[folder]*Project) error {
	kind, ok := lockable[path.Base(file)]
	if !ok {
		return nil
	}
	source, err := files.Read(file)
	if err != nil || !kind.depends.MatchString(source) {
		return err
	}
	if p := locked[folder{kind.ecosystem, path.Dir(file)}]; p != nil && p.Ecosystem == ecosystem.NPM {
		return p.checkCurrent(files, source)
	} else if p != nil {
		return nil
	}
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		if p, found := locked[folder{kind.ecosystem, dir}]; found && p == nil {
			return nil // It may be that one's, which is named already.
		}
	}
	return errUnlocked
}

// checkCurrent returns an error if a package.json asks a registry for a package that its lockfile does not have.
func (p *Project) checkCurrent(files toolchain.Files, source string) error {
	var declared packageJSON
	if err := json.Unmarshal([]byte(source), &declared); err != nil {
		return err
	}
	for _, pkg := range p.Packages {
		delete(declared.Dependencies, pkg.Name)
		delete(declared.DevDependencies, pkg.Name)
	}
	declared.OptionalDependencies = nil
	var missing []string
	for name, wanted := range declared.all() {
		if !strings.ContainsAny(wanted, ":/") && !slices.Contains(p.members(files), name) {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return fmt.Errorf("%s does not have %s: install, and commit it", p.File, text.List(missing))
	}
	return nil
}

// members returns the names of a Node workspace's own packages.
func (p *Project) members(files toolchain.Files) []string {
	if p.memberNames == nil {
		for _, dir := range p.covers {
			member, _ := manifest[packageJSON](p, files, path.Join(dir, "package.json"), json.Unmarshal) // A broken one is named for itself.
			p.memberNames = append(p.memberNames, member.Name)
		}
	}
	return p.memberNames
}
