package toolchain

import (
	"path"
	"slices"
)

var (
	manifestName = Regexp(`^%s$`, func(t *Toolchain) []string { return t.Dependencies.Manifests })
	manifestDirs = Collect(func(t *Toolchain) []string { return t.Dependencies.ManifestDirs })
	outputName   = Regexp(`^%s$`, func(t *Toolchain) []string { return t.Dependencies.Outputs })
	outputDirs   = Collect(func(t *Toolchain) []string { return t.Dependencies.OutputDirs })
	readOnlyDirs = Collect(func(t *Toolchain) []string { return t.Dependencies.ReadOnlyDirs })
)

// IsManifest reports whether a file says which dependencies setup installs.
func IsManifest(file string) bool {
	return manifestName().MatchString(path.Base(file)) || slices.Contains(manifestDirs, path.Base(path.Dir(file)))
}

// IsBuilt reports whether something that setup left in a checkout may have been built from the project's source,
// and so is more than an installed dependency.
func IsBuilt(output string) bool {
	return !IsManifest(output) && !outputName().MatchString(path.Base(output)) &&
		!slices.Contains(outputDirs, path.Base(path.Dir(output)))
}

// IsReadOnlyDownload reports whether a directory's name is that of a download which is read-only on purpose.
func IsReadOnlyDownload(name string) bool {
	return slices.ContainsFunc(readOnlyDirs, func(pattern string) bool { return matchesName(pattern, name) })
}

// maxBuildProjects limits the projects whose build directories are known, because a checkout's every file is compared
// with each of those directories.
const maxBuildProjects = 200

// BuildOutput says where the projects of a commit build. A directory that has files in the commit is not listed.
type BuildOutput struct {
	// Caches are the directories that are kept between runs, and Scratch are those that are not.
	Caches, Scratch []string
	// Markers are the names of the files that identify any other build directory.
	Markers []string
}

// FindBuildOutput returns where the projects of a commit build. paths are all its files, in sorted order.
func FindBuildOutput(paths []string) BuildOutput {
	owners := map[string]*Toolchain{}
	for _, t := range all {
		if t.Dependencies.BuildDirs != nil || t.Dependencies.ScratchDirs != nil {
			for _, marker := range t.Project.Markers {
				owners[marker] = t
			}
		}
	}
	var markers []string
	for _, file := range paths {
		if owners[path.Base(file)] != nil {
			markers = append(markers, file)
		}
	}
	slices.SortFunc(markers, byDepth)
	files := Files{Paths: paths}
	add := func(dirs []string, project string, names []string) []string {
		for _, name := range names {
			if dir := path.Join(project, name); !files.Has(dir) && !files.hasDir(dir) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
		return dirs
	}
	var output BuildOutput
	for _, marker := range markers[:min(len(markers), maxBuildProjects)] {
		rules := owners[path.Base(marker)].Dependencies
		output.Caches = add(output.Caches, parentDir(marker), rules.BuildDirs)
		output.Scratch = add(output.Scratch, parentDir(marker), rules.ScratchDirs)
		output.Markers = append(output.Markers, rules.BuildMarkers...)
	}
	isScratch := func(dir string) bool { return slices.Contains(output.Scratch, dir) }
	output.Caches = slices.DeleteFunc(output.Caches, isScratch)
	output.Markers = slices.Compact(slices.Sorted(slices.Values(output.Markers)))
	return output
}

// AllBuildDirs returns the directories that are build caches in any kind of project.
func AllBuildDirs() []string {
	return Collect(func(t *Toolchain) []string { return t.Dependencies.BuildDirs })
}

// matchesName is [path.Match], except that a malformed pattern matches nothing.
func matchesName(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}
