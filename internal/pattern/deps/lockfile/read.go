package lockfile

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pawl/internal/glob"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/maven"
	"pawl/internal/toolchain"
)

// supported has one entry for each ecosystem.
var supported = []fileSet{pythonFiles, goFiles, nodeFiles, cargoFiles, mavenFiles}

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
	// isBuild means that the formats are build files, so a project consists of the files below its first one.
	isBuild bool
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

// exampleDir matches the directories of examples, of projects that tests build, and of copies of other projects.
var exampleDir = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|/)(_*(examples?|samples?|templates?|(test[-_]?)?fixtures?|` +
		`test[-_]?(data|projects))_*|third[-_]?party|3rdparty|vendored|_vendor|externals?|bower_components|Pods|` +
		`src/(it|\w*test\w*|[^/]+/resources)|(tests?|spec)/(resources|data|files|cases))/`)
})

// isExample reports whether a file belongs to something other than the repository's own projects.
// A lockfile there is still read, but a build file is often only a template.
func isExample(file string) bool { return exampleDir().MatchString(file) }

// Failure is a lockfile or a manifest whose packages could not all be determined.
type Failure struct {
	File  string
	Cause error
}

// Reader reads the projects of one commit. It is not safe for concurrent use, but the projects that it returns are.
type Reader struct {
	Files toolchain.Files
	// Exclude has glob patterns for the files to leave out.
	Exclude []string
	// Remote reads the parents, BOMs and ranges of Maven and Gradle builds. If it is nil, those are gaps.
	Remote *maven.Remote
	// IsPlainText, if set, reports whether a file is one that sed can edit.
	IsPlainText func(file string) bool

	poms *maven.Resolver
	// editable caches the text of each file that an update edits. It is empty for a file that sed cannot edit.
	editable fetch.Memo[string]
}

// ReadAll reads every project that matches none of the glob patterns in exclude, without making requests.
func ReadAll(files toolchain.Files, exclude []string) ([]*Project, []Failure) {
	return (&Reader{Files: files, Exclude: exclude}).ReadAll()
}

// ReadAll reads every project. A file that cannot be read does not prevent the others from being read.
func (r *Reader) ReadAll() (projects []*Project, failures []Failure) {
	lockfiles, manifests := r.findFiles()
	covered, isMember := coverage{}, map[string]bool{}
	// The list grows as included files are found.
	for i := 0; i < len(lockfiles); i++ {
		if isMember[lockfiles[i]] {
			continue
		}
		p, err := r.Read(lockfiles[i])
		for _, member := range p.members {
			isMember[member] = isMember[member] || member != p.File
		}
		if err != nil {
			failures = append(failures, Failure{p.File, err})
			covered.addBroken(p)
			continue
		}
		projects = append(projects, p)
		covered.add(p)
		for _, included := range p.includes {
			if !slices.Contains(lockfiles, included) && !r.isExcluded(included) {
				lockfiles = append(lockfiles, included)
			}
		}
	}
	// A build may list a module that is not below it, and that was read first.
	projects = slices.DeleteFunc(projects, func(p *Project) bool { return isMember[p.File] })
	shareIndexes(projects)
	markIncludedForProduction(projects)
	for _, file := range manifests {
		if err := covered.check(r.Files, file); err != nil {
			failures = append(failures, Failure{file, err})
		}
	}
	return projects, failures
}

func (r *Reader) isExcluded(file string) bool { return glob.Match(r.Exclude, file) }

// isOutsideBuilds reports whether a build file is left out, unless a build lists it as a module.
func (r *Reader) isOutsideBuilds(file string) bool {
	return ignoredDir.MatchString(file) || isExample(file) || r.isExcluded(file)
}

// findFiles returns the lockfiles, followed by the build files from the top down, and the manifests.
func (r *Reader) findFiles() (lockfiles, manifests []string) {
	var builds []string
	for _, file := range r.Files.Paths {
		lower := strings.ToLower(file)
		relevant := toolchain.IsManifest(lower) || toolchain.IsManifest(file) || strings.Contains(lower, "gradle")
		if !relevant || ignoredDir.MatchString(file) || r.isExcluded(file) {
			continue
		}
		switch set, _, known := formatOf(file); {
		case !known:
			manifests = append(manifests, file)
		case !set.isBuild:
			lockfiles = append(lockfiles, file)
		case !isExample(file):
			builds = append(builds, file)
		}
	}
	slices.SortStableFunc(builds, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return append(lockfiles, builds...), manifests
}

func (r *Reader) mavenResolver() *maven.Resolver {
	if r.poms == nil {
		// An excluded POM still describes one of the repository's own packages.
		poms := slices.DeleteFunc(slices.Clone(r.Files.Paths), func(file string) bool {
			return path.Base(file) != "pom.xml" || ignoredDir.MatchString(file) || isExample(file)
		})
		r.poms = maven.NewResolver(r.Files, poms, r.Remote)
	}
	return r.poms
}

// Read reads one project. It returns a project even if it also returns an error.
func (r *Reader) Read(file string) (*Project, error) {
	files := r.Files
	set, format, _ := formatOf(file)
	p := &Project{
		Ecosystem:  set.ecosystem,
		File:       file,
		reader:     r,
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
	if !set.isBuild {
		p.markDevOnly()
	}
	if p.Ecosystem == ecosystem.Python {
		p.setPythonRuntimes()
	}
	slices.SortFunc(p.Packages, func(a, b *Package) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
	return p, err
}

// Examples returns the builds and the unsupported manifests that were left out as examples.
func (r *Reader) Examples(projects []*Project) (files []string) {
	for _, file := range r.Files.Paths {
		base := path.Base(file)
		isManifest := base == "pom.xml" || strings.HasPrefix(base, "build.gradle") || unsupportedTool(file) != ""
		isMember := func(p *Project) bool { return slices.Contains(p.members, file) }
		if isManifest && isExample(file) && !ignoredDir.MatchString(file) && !r.isExcluded(file) &&
			!slices.ContainsFunc(projects, isMember) {
			files = append(files, file)
		}
	}
	return files
}

// CanRead reports whether a commit has any project whose dependencies the sweep can read. It makes no requests.
func CanRead(files toolchain.Files) bool {
	projects, _ := ReadAll(files, nil)
	return len(projects) > 0
}
