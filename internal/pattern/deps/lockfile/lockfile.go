// Package lockfile reads what a commit's projects have installed, and words the commands that update them.
package lockfile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// Project is one lockfile.
type Project struct {
	Ecosystem ecosystem.Ecosystem
	File      string
	// Floor is the lowest version of its language that the project supports, if it says.
	Floor    string
	Packages []*Package
	// Unpinned are the requirements that name no one version.
	Unpinned []string

	// Indexes are those that a requirements file names: the main one, which may be empty, and then the extra ones.
	Indexes []string
	// Excluded holds the versions that the project rules out, as name@version.
	Excluded []string

	// update words the commands for some moves, to be run in the folder workDir.
	update  func(moves []Move) recipe
	workDir string
	// covers are the folders whose manifests the file locks, and includes the requirements files that it takes in.
	covers, includes []string
	// before and after keep the project's other files in order around an update that nobody attends.
	before, after string
	memberNames   []string
	// known finds a package again while the file is read.
	known map[[2]string]*Package
}

// Package is one version of a package from a registry.
type Package struct {
	Name, Version string
	// Source is the registry that the project names for it, if any.
	Source string
	// Uses are where the project itself asks for it. An indirect dependency has none.
	Uses []Use
	// Parents are the packages that ask for it, and Ranges what they ask for, where the lockfile says.
	Parents []*Package
	Ranges  []string
	// Peers are the ranges that it needs other packages to be in.
	Peers map[string]string
}

// Use is one declaration of a direct dependency.
type Use struct {
	// Member is the workspace member that declares it, as the project's tool names that. It is empty for the root.
	Member string
	// As is the name that it is declared under.
	As string
	// Extras are those of a Python package, in their brackets.
	Extras string
	Range  string
	// Flags put it in the right group of the manifest.
	Flags []string
	// delicate means that the project's tool would lose a part of the declaration in rewriting it.
	delicate bool
}

// Direct reports whether the project itself asks for the package.
func (p *Package) Direct() bool { return len(p.Uses) > 0 }

// Through returns the nearest direct dependencies that lead to an indirect one.
func (p *Package) Through() (roots []*Package) {
	seen := map[*Package]bool{p: true}
	for queue := slices.Clone(p.Parents); len(queue) > 0 && len(roots) == 0; {
		var next []*Package
		for _, parent := range queue {
			if seen[parent] {
				continue
			}
			seen[parent], next = true, append(next, parent.Parents...)
			if parent.Direct() {
				roots = append(roots, parent)
			}
		}
		queue = next
	}
	slices.SortFunc(roots, func(a, b *Package) int { return strings.Compare(a.Name, b.Name) })
	return roots
}

// add returns the package with a name and a version, or nil if those are not a registry's.
func (p *Project) add(name, version string) *Package {
	key := [2]string{p.Ecosystem.Canonical(name), version}
	// Python spells a leading underscore as a dash, which a command would take for a flag.
	if p.known[key] == nil && ecosystem.IsName(name) && ecosystem.IsName(key[0]) && p.Ecosystem.IsVersion(version) {
		p.known[key] = &Package{Name: key[0], Version: version}
		p.Packages = append(p.Packages, p.known[key])
	}
	return p.known[key]
}

// use and link pass over nil, which stands for a package that is not from a registry.
func (p *Package) use(use Use) {
	if p != nil {
		p.Uses = append(p.Uses, use)
	}
}

func (p *Package) link(parent *Package, wanted string) {
	if p != nil && parent != nil {
		p.Parents = append(p.Parents, parent)
	}
	if p != nil && wanted != "" {
		p.Ranges = append(p.Ranges, wanted)
	}
}

// Dir is the project's folder.
func (p *Project) Dir() string { return path.Dir(p.File) }

// manifest decodes a file of the project, if it has that.
func manifest[T any](p *Project, files toolchain.Files, name string, unmarshal func([]byte, any) error) (decoded T, err error) {
	source, err := files.Read(path.Join(p.Dir(), name))
	if err == nil && source != "" {
		err = unmarshal([]byte(source), &decoded)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return decoded, err
}

// below lists the files of a name in the project's folder and under it, by their paths from that folder.
func (p *Project) below(files toolchain.Files, name string) (found []string) {
	for _, file := range files.Paths {
		if rest, ok := strings.CutPrefix(file, strings.TrimPrefix(p.Dir()+"/", "./")); ok && path.Base(rest) == name && !foreign.MatchString(rest) {
			found = append(found, rest)
		}
	}
	return found
}
