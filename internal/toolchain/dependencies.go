package toolchain

import (
	"path"
	"slices"
)

var (
	manifestName = Regexp(`^%s$`, func(t *Toolchain) []string { return t.Dependencies.Manifests })
	manifestDirs = Collect(func(t *Toolchain) []string { return t.Dependencies.ManifestDirs })
	outputName   = Regexp(`^%s$`, func(t *Toolchain) []string { return t.Dependencies.Outputs })
	readOnlyDirs = Collect(func(t *Toolchain) []string { return t.Dependencies.ReadOnlyDirs })
)

// IsManifest reports whether a file says which dependencies setup installs.
func IsManifest(file string) bool {
	return manifestName().MatchString(path.Base(file)) || slices.Contains(manifestDirs, path.Base(path.Dir(file)))
}

// IsBuilt reports whether something that setup left in a checkout may have been built from the project's source,
// and so is more than an installed dependency.
func IsBuilt(output string) bool {
	return !IsManifest(output) && !outputName().MatchString(path.Base(output))
}

// IsReadOnlyDownload reports whether a directory's name is that of a download which is read-only on purpose.
func IsReadOnlyDownload(name string) bool {
	return slices.ContainsFunc(readOnlyDirs, func(pattern string) bool { return matchesName(pattern, name) })
}

// BuildDirs returns the directories of a project that are build caches. has reports whether the project has a file.
func BuildDirs(has func(file string) bool) []string {
	return Collect(func(t *Toolchain) []string {
		if !slices.ContainsFunc(t.Project.Markers, has) {
			return nil
		}
		return t.Dependencies.BuildDirs
	})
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
