package toolchain

import (
	"encoding/xml"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// This file helps toolchains tell the members of a workspace from the independent projects below it.

// pathFrom returns the directory's path from a directory above it.
func (d Directory) pathFrom(parent Directory) string {
	return strings.TrimPrefix(d.Path[len(parent.Path):], "/")
}

// listsMember reports whether a workspace's globs select a directory. A glob that starts with "!" excludes.
func listsMember(globs []string, dir string) bool {
	listed := false
	for _, glob := range globs {
		glob, excludes := strings.CutPrefix(glob, "!")
		if matched, _ := doublestar.Match(path.Clean(glob), dir); matched { // A malformed glob matches nothing.
			if excludes {
				return false
			}
			listed = true
		}
	}
	return listed
}

// maxModuleDepth ends a cycle of Maven modules.
const maxModuleDepth = 16

// withinMaven covers the modules that a pom.xml lists, directly or through other modules.
func withinMaven(parent, dir Directory) (Recipe, bool, error) {
	wanted := dir.pathFrom(parent)
	level := []string{"."}
	for range maxModuleDepth {
		var next []string
		for _, aggregator := range level {
			next = append(next, mavenModuleDirs(parent.Files, aggregator)...)
		}
		if slices.Contains(next, wanted) {
			return Recipe{}, true, nil
		}
		// Only a module above the directory is followed, so that a large build is not read once for each module.
		level = slices.DeleteFunc(next, func(module string) bool { return !isBelow(wanted, module) })
		level = slices.Compact(slices.Sorted(slices.Values(level)))
	}
	return Recipe{}, false, nil
}

// mavenModuleDirs returns the directories of the modules of the pom.xml in a directory. The modules of profiles count
// too, because they cannot be built without their parent.
func mavenModuleDirs(files Files, dir string) []string {
	type moduleList struct {
		Modules     []string `xml:"modules>module"`
		Subprojects []string `xml:"subprojects>subproject"`
	}
	var pom struct {
		moduleList

		Profiles []moduleList `xml:"profiles>profile"`
	}
	decoder := xml.NewDecoder(strings.NewReader(files.text(path.Join(dir, "pom.xml"))))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	_ = decoder.Decode(&pom) // Maven itself reports a broken file.
	var dirs []string
	for _, list := range append(pom.Profiles, pom.moduleList) {
		for _, module := range slices.Concat(list.Modules, list.Subprojects) {
			if module = strings.TrimSpace(module); path.Ext(module) == ".xml" {
				module = path.Dir(module)
			}
			dirs = append(dirs, path.Join(dir, module))
		}
	}
	return dirs
}

// withinGradle covers every directory except an independent build, which has settings of its own.
// Settings are programs, so the list of members cannot be read from them.
func withinGradle(parent, dir Directory) (Recipe, bool, error) {
	settings := []string{"settings.gradle", "settings.gradle.kts"}
	name := dir.pathFrom(parent)
	if path.Base(name) == "buildSrc" {
		return Recipe{}, true, nil
	}
	if !dir.Has(settings...) {
		return Recipe{}, parent.Has(settings...), nil
	}
	// An included build of plugins is built along with the parent, and rarely has tests.
	isBuildLogic := strings.Contains(dir.text("build.gradle", "build.gradle.kts"), "kotlin-dsl")
	return Recipe{}, isBuildLogic, nil
}
