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

// format is one kind of lockfile.
type format struct {
	ecosystem ecosystem.Ecosystem
	name      *regexp.Regexp
	read      func(p *Project, source string, files toolchain.Files) error
}

// formats starts with requirements files, since a file that one of them includes is read as one, whatever its name.
var formats = []format{
	{ecosystem.Python, named(`([^/]*[-_.])?requirements([-_./][^/]*)?\.txt`), readRequirements},
	{ecosystem.Python, named(`uv\.lock`), readUV},
	{ecosystem.Python, named(`poetry\.lock`), readPoetry},
	{ecosystem.Go, named(`go\.mod`), readGo},
	{ecosystem.NPM, named(`(package-lock|npm-shrinkwrap)\.json`), readNPM},
	{ecosystem.NPM, named(`pnpm-lock\.yaml`), readPnpm},
	{ecosystem.NPM, named(`yarn\.lock`), readYarn},
	{ecosystem.Cargo, named(`Cargo\.lock`), readCargo},
}

func named(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)(^|/)` + pattern + `$`) }

func formatOf(file string) int {
	return slices.IndexFunc(formats, func(f format) bool { return f.name.MatchString(file) })
}

var (
	// foreign are the folders whose lockfiles are other people's, or a test's.
	foreign  = regexp.MustCompile(`(^|/)(node_modules|vendor|third_party|testdata|fixtures|__fixtures__|\.yarn|\.?venv)/`)
	conflict = regexp.MustCompile(`(?m)^<{7} `)
)

// Unread is a file whose packages are not known, or not all of them.
type Unread struct {
	File  string
	Cause error
}

// ReadAll reads every project that no pattern excludes. One that cannot be read does not keep the others from it.
func ReadAll(files toolchain.Files, exclude []string) (projects []*Project, unread []Unread) {
	var lockfiles, manifests []string
	for _, file := range files.Paths {
		switch {
		case !toolchain.IsManifest(strings.ToLower(file)) && !toolchain.IsManifest(file), foreign.MatchString(file), glob.Match(exclude, file):
		case formatOf(file) >= 0:
			lockfiles = append(lockfiles, file)
		default:
			manifests = append(manifests, file)
		}
	}
	locked := map[folder]*Project{}
	for i := 0; i < len(lockfiles); i++ {
		p, err := Read(files, lockfiles[i])
		if err != nil {
			unread, locked[folder{p.Ecosystem, p.Dir()}] = append(unread, Unread{p.File, err}), nil
			continue
		}
		projects = append(projects, p)
		for _, dir := range p.covers {
			locked[folder{p.Ecosystem, path.Join(p.Dir(), dir)}] = p
		}
		for _, included := range p.includes {
			if !slices.Contains(lockfiles, included) && !glob.Match(exclude, included) {
				lockfiles = append(lockfiles, included)
			}
		}
	}
	shareIndexes(projects)
	for _, file := range manifests {
		if err := checkLocked(files, file, locked); err != nil {
			unread = append(unread, Unread{file, err})
		}
	}
	return projects, unread
}

// Read reads one lockfile. It returns a project even with an error.
func Read(files toolchain.Files, file string) (*Project, error) {
	format := formats[max(0, formatOf(file))]
	p := &Project{Ecosystem: format.ecosystem, File: file, workDir: path.Dir(file), known: map[[2]string]*Package{}}
	source, err := files.Read(file)
	switch {
	case err != nil:
	case !files.Has(file):
		err = errors.New("it is not committed")
	case conflict.MatchString(source):
		err = errors.New("it holds the marks of a merge conflict")
	default:
		err = format.read(p, source, files)
	}
	slices.SortFunc(p.Packages, func(a, b *Package) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version)) })
	return p, err
}
