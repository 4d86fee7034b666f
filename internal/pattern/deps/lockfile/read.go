package lockfile

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/glob"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// supported has one entry for each ecosystem.
var supported = []fileSet{pythonFiles, goFiles, nodeFiles, cargoFiles}

// fileSet describes the files of one ecosystem.
type fileSet struct {
	ecosystem ecosystem.Ecosystem
	formats   []format
	// manifests maps the name of each manifest that needs a lockfile to a pattern that matches if it has dependencies.
	manifests map[string]*regexp.Regexp
	// stdlib is set if the standard library is treated as a package.
	stdlib *Stdlib
	// openRanges means that packages usually accept any later version of their dependencies, even a new major version.
	openRanges bool
}

// format is one kind of lockfile.
type format struct {
	// path matches the path of the lockfile.
	path *regexp.Regexp
	// read fills in a project from the lockfile's source. It must set the project's recipeFor.
	read func(p *Project, source string, files toolchain.Files) error
}

// named returns a pattern that matches a file name in any directory.
func named(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)(^|/)` + pattern + `$`) }

// formatOf returns the format of a lockfile. For an unknown name it returns false with the format of a requirements
// file, because a file that a requirements file includes may have any name.
func formatOf(file string) (set fileSet, f format, known bool) {
	for _, set := range supported {
		for _, f := range set.formats {
			if f.path.MatchString(file) {
				return set, f, true
			}
		}
	}
	return pythonFiles, requirementsFormat, false
}

// IsStdlib reports whether a package that a lockfile lists is the standard library.
func IsStdlib(file, name string) bool {
	for _, set := range supported {
		if set.stdlib != nil && set.stdlib.Name == name {
			return slices.ContainsFunc(set.formats, func(f format) bool { return f.path.MatchString(file) })
		}
	}
	return false
}

var (
	// ignoredDir matches the directories that contain other projects' code or test data.
	ignoredDir = regexp.MustCompile(`(^|/)(node_modules|vendor|third_party|testdata|fixtures|__fixtures__|` +
		`\.yarn|\.?venv)/`)
	conflictMarker = regexp.MustCompile(`(?m)^<{7} `)
)

// Failure is a lockfile or a manifest whose packages could not all be determined.
type Failure struct {
	File  string
	Cause error
}

// ReadAll reads every project whose lockfile matches none of the glob patterns in exclude.
// A file that cannot be read does not prevent the others from being read.
func ReadAll(files toolchain.Files, exclude []string) (projects []*Project, failures []Failure) {
	lockfiles, manifests := findFiles(files, exclude)
	covered := coverage{}
	// The list grows as included files are found.
	for i := 0; i < len(lockfiles); i++ {
		p, err := Read(files, lockfiles[i])
		if err != nil {
			failures = append(failures, Failure{p.File, err})
			covered.addBroken(p)
			continue
		}
		projects = append(projects, p)
		covered.add(p)
		for _, included := range p.includes {
			if !slices.Contains(lockfiles, included) && !glob.Match(exclude, included) {
				lockfiles = append(lockfiles, included)
			}
		}
	}
	shareIndexes(projects)
	for _, file := range manifests {
		if err := covered.check(files, file); err != nil {
			failures = append(failures, Failure{file, err})
		}
	}
	return projects, failures
}

func findFiles(files toolchain.Files, exclude []string) (lockfiles, manifests []string) {
	for _, file := range files.Paths {
		relevant := toolchain.IsManifest(strings.ToLower(file)) || toolchain.IsManifest(file)
		if !relevant || ignoredDir.MatchString(file) || glob.Match(exclude, file) {
			continue
		}
		if _, _, isLockfile := formatOf(file); isLockfile {
			lockfiles = append(lockfiles, file)
		} else {
			manifests = append(manifests, file)
		}
	}
	return lockfiles, manifests
}

// Read reads one lockfile. It returns a project even if it also returns an error.
func Read(files toolchain.Files, file string) (*Project, error) {
	set, format, _ := formatOf(file)
	p := &Project{
		Ecosystem:  set.ecosystem,
		File:       file,
		Stdlib:     set.stdlib,
		openRanges: set.openRanges,
		workDir:    path.Dir(file),
		byID:       map[packageID]*Package{},
	}
	source, err := files.Read(file)
	switch {
	case err != nil:
		return p, err
	case !files.Has(file):
		return p, errors.New("it is not committed")
	case conflictMarker.MatchString(source):
		return p, errors.New("it contains merge conflict markers")
	}
	err = format.read(p, source, files)
	slices.SortFunc(p.Packages, func(a, b *Package) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
	return p, err
}

// CanRead reports whether a commit has any project whose dependencies the sweep can read. It makes no requests.
func CanRead(files toolchain.Files) bool {
	projects, _ := ReadAll(files, nil)
	return len(projects) > 0
}
