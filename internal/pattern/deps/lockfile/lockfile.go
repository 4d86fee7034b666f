// Package lockfile reads which packages a commit's projects depend on, and writes the commands that update them.
//
// Each ecosystem describes its files in a [fileSet], and is listed in [supported].
package lockfile

import (
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/literal"
	"pawl/internal/pattern/deps/maven"
	"pawl/internal/toolchain"
)

// Project is one lockfile, with the manifests that it covers, or one Maven or Gradle build.
type Project struct {
	Ecosystem ecosystem.Ecosystem
	// File is the path of the lockfile or of the build's first file, from the root of the repository.
	File string
	// MinLanguage is the lowest version of the language that the project supports, if the project specifies one.
	MinLanguage string
	Packages    []*Package
	// Stdlib is nil unless the ecosystem treats its standard library as a package.
	Stdlib *Stdlib
	// Unpinned lists the requirements that do not specify a single version.
	Unpinned []string
	// MainIndex is the URL of the package index that the lockfile specifies, if any.
	MainIndex string
	// ExtraIndexes lists the URLs of the other indexes that the lockfile specifies.
	ExtraIndexes []string
	// Excluded lists the versions that the project rules out, as name@version.
	Excluded []string
	// Repositories lists the Maven repositories that the build declares.
	Repositories []maven.Repository
	// Gaps lists the declarations whose versions could not be determined.
	Gaps []Gap
	// NotCovered names, as the subject of a sentence, what the project uses but Packages leaves out by design.
	NotCovered string
	// Undescribed lists the packages whose own dependencies the registry does not give.
	Undescribed []string

	reader *Reader
	// members lists the files of a build, which are not projects of their own.
	members []string
	// coveredDirs lists the directories whose manifests the lockfile covers, relative to the project's directory.
	coveredDirs []string
	// includes lists the other lockfiles that this one includes.
	includes []string
	// sharesIndexes means that the lockfile uses the same indexes as the files that include it.
	sharesIndexes bool
	// checkManifest, if set, returns an error if the lockfile is out of date for the source of a manifest.
	checkManifest func(source string) error
	// openRanges is copied from the ecosystem's [fileSet].
	openRanges bool

	// recipeFor returns the commands that make some moves.
	recipeFor func(moves []Move) recipe
	// workDir is the directory in which those commands run.
	workDir string
	// scriptPrefix is a command that runs before an unattended update.
	scriptPrefix string
	// scriptSuffix is a command that runs after an unattended update, to bring the project's other files up to date.
	scriptSuffix string

	// byID indexes Packages while the lockfile is being read.
	byID map[packageID]*Package
}

// Gap is a part of a project that could not be read.
type Gap struct {
	File string
	// Package is empty if it is not known which packages are affected.
	Package string
	Cause   error
}

type packageID struct{ name, version string }

// Package is one version of a package from a registry.
type Package struct {
	Name, Version string
	// Source is the registry that the project specifies for the package, if any.
	Source string
	// Replaces is the name of another package that this one is built in place of, as a fork of a Go module may be.
	Replaces string
	// Declarations lists where the project itself requires the package. An indirect dependency has none.
	Declarations []Declaration
	// Parents lists the packages that require this one, if the lockfile records them.
	Parents []*Package
	// Ranges lists the version ranges that the parents require, if they are known.
	Ranges []Range
	// Peers maps the names of other packages to the version ranges that this package needs them in.
	Peers map[string]string
	// SharesVersion lists the other packages whose version is written in the same place as this one's.
	SharesVersion []*Package
	// Runtimes lists the versions of the language that the package is installed for, in ascending order.
	// It is empty if the project does not say.
	Runtimes []string
	// DevOnly means that only tests and tools use the package: the project declares it for them, or only such packages
	// bring it in. It is false if that is not known, as for every Go module, whose use only the code shows.
	DevOnly bool

	// sourceName is the project's name for Source, if the lockfile has it.
	sourceName string
	// possibleParents lists further packages that may use this one. The lockfile does not say which version they get.
	possibleParents []*Package
	// hasUnknownParent means that something other than a package from a registry uses this one.
	hasUnknownParent bool
	// marker is the condition under which a Python package is installed. It is empty if there is none.
	marker string
}

// Range is the versions of a package that one of its parents allows.
type Range struct {
	// Parent is nil if it is not from a registry.
	Parent   *Package
	Versions string
}

// Declaration is one entry for a direct dependency in a manifest.
type Declaration struct {
	// Member is the workspace member that has the entry, as the package manager names it. It is empty for the root.
	Member string
	// Name is the name in the manifest, which may be an alias.
	Name string
	// Extras are the optional features of a Python package, with their brackets.
	Extras string
	Range  string
	// Flags make the package manager write to the right section of the manifest.
	Flags []string
	// dev means that the entry is in a section for tests and tools.
	dev bool
	// manual means that the package manager would lose a part of the entry if it rewrote it.
	manual bool
	// written is the version, for a file that is updated by replacing text.
	written literal.Value
}

// Stdlib describes a standard library that is listed among a project's packages, so that its advisories are found.
type Stdlib struct {
	Name string
	// Display converts a version to the form that users know.
	Display func(version string) string
	// Caveat explains why updating the project's files is not enough to fix a vulnerability.
	Caveat string
}

// IsDirect reports whether the project itself requires the package.
func (p *Package) IsDirect() bool { return len(p.Declarations) > 0 }

// DirectAncestors returns the nearest direct dependencies that lead to an indirect one, in order of name.
func (p *Package) DirectAncestors() (ancestors []*Package) {
	seen := map[*Package]bool{p: true}
	level := p.Parents
	for len(level) > 0 && len(ancestors) == 0 {
		var next []*Package
		for _, parent := range level {
			if seen[parent] {
				continue
			}
			seen[parent] = true
			next = append(next, parent.Parents...)
			if parent.IsDirect() {
				ancestors = append(ancestors, parent)
			}
		}
		level = next
	}
	slices.SortFunc(ancestors, compareNames)
	return ancestors
}

func compareNames(a, b *Package) int { return strings.Compare(a.Name, b.Name) }

// declare marks the package as a direct dependency. A nil package, which is not from a registry, is ignored.
func (p *Package) declare(d Declaration) {
	if p != nil {
		p.Declarations = append(p.Declarations, d)
	}
}

// requiredBy records that parent requires the package in a range, which may be empty.
// Either package may be nil, which means that it is not from a registry.
func (p *Package) requiredBy(parent *Package, versionRange string) {
	if p == nil {
		return
	}
	if parent != nil {
		p.Parents = append(p.Parents, parent)
	} else {
		p.hasUnknownParent = true
	}
	if versionRange != "" {
		p.Ranges = append(p.Ranges, Range{parent, versionRange})
	}
}

// Dir returns the project's directory.
func (p *Project) Dir() string { return path.Dir(p.File) }

// IsStdlib reports whether a package is the project's standard library.
func (p *Project) IsStdlib(pkg *Package) bool { return p.Stdlib != nil && pkg.Name == p.Stdlib.Name }

// add returns the project's package with a name and a version, and creates it if necessary.
// It returns nil if the name or the version cannot come from a registry.
func (p *Project) add(name, version string) *Package {
	id := packageID{p.Ecosystem.Canonical(name), version}
	if pkg := p.byID[id]; pkg != nil {
		return pkg
	}
	// Python normalizes a leading underscore to a dash, which a command would read as a flag.
	if !p.Ecosystem.IsName(name) || !p.Ecosystem.IsName(id.name) || !p.Ecosystem.IsVersion(version) {
		return nil
	}
	pkg := &Package{Name: id.name, Version: version}
	p.byID[id] = pkg
	p.Packages = append(p.Packages, pkg)
	return pkg
}

// findBelow returns the files with a base name in the project's directory tree, relative to that directory.
func (p *Project) findBelow(files toolchain.Files, name string) (found []string) {
	prefix := strings.TrimPrefix(p.Dir()+"/", "./")
	for _, file := range files.Paths {
		rest, ok := strings.CutPrefix(file, prefix)
		if ok && path.Base(rest) == name && !ignoredDir.MatchString(rest) {
			found = append(found, rest)
		}
	}
	return found
}

// readManifest decodes a file in the project's directory. It returns the zero value if the file does not exist.
func readManifest[T any](
	p *Project, files toolchain.Files, name string, unmarshal func([]byte, any) error,
) (manifest T, err error) {
	source, err := files.Read(path.Join(p.Dir(), name))
	if err == nil && source != "" {
		err = unmarshal([]byte(source), &manifest)
	}
	if err != nil {
		return manifest, fmt.Errorf("%s: %w", name, err)
	}
	return manifest, nil
}

// sorted iterates over a map in order of key, so that the same lockfile always gives the same report.
func sorted[T any](m map[string]T) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// tomlDependency is a dependency in a TOML manifest. It is a range, a table with a version, or a list of such tables.
// The TOML decoder has no more precise type for that.
type tomlDependency = any

// rangeOf returns the version range of a dependency, or "" if it does not have exactly one.
func rangeOf(dependency tomlDependency) string {
	if table, ok := dependency.(map[string]any); ok {
		dependency = table["version"]
	}
	versionRange, _ := dependency.(string)
	return versionRange
}
