// Package gradle reads which dependencies a Gradle build declares, and where their versions are written.
//
// A build script is a program, and this package does not run it. It reads version catalogs, lockfiles, and the
// declarations that consist of strings and simple variables. It returns an error for each other declaration.
package gradle

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/literal"
	"pawl/internal/pattern/deps/maven"
	"pawl/internal/toolchain"
)

const propertiesFile = "gradle.properties"

// Build is what a Gradle build declares and locks.
type Build struct {
	maven.Build
	Locked []Locked
}

// Locked is an entry of a lockfile.
type Locked struct {
	Name, Version string
	// Dir is the directory of the project that the lockfile belongs to.
	Dir string
}

// reader has the state of one call of [Read].
type reader struct {
	build     Build
	variables variables
	// libraries has the libraries of the version catalogs, by the names that scripts use for them.
	libraries map[string]maven.Dependency
	boms      []maven.Dependency
}

// Read returns the build in a directory, without the files for which skip is true. It reads BOMs with poms.
// It returns an error if none of the build's files can be read.
func Read(files toolchain.Files, dir string, skip func(file string) bool, poms *maven.Resolver) (Build, error) {
	r := &reader{variables: variables{}, libraries: map[string]maven.Dependency{}}
	var (
		scripts []*script
		broken  []maven.Dependency
	)
	for _, file := range filesOf(files, dir, skip) {
		r.build.Files = append(r.build.Files, file)
		source, err := files.Read(file)
		s := &script{file: file, source: source}
		if err = cmp.Or(err, r.readFile(s)); err != nil {
			broken = append(broken, maven.Dependency{File: file, Err: err})
		} else {
			scripts = append(scripts, s)
		}
	}
	if len(scripts) == 0 && len(broken) > 0 {
		return r.build, broken[0].Err
	}
	// A script may use the variables of any other file, so its statements are evaluated only after all are read.
	for _, s := range scripts {
		for _, statement := range s.repositories {
			r.addRepository(s, statement)
		}
		for _, statement := range s.plugins {
			r.applyPlugin(s, statement)
		}
		for _, statement := range s.declarations {
			r.declare(s, statement)
		}
	}
	if len(broken) > 0 {
		r.build.Uses.Add("", true)
	}
	r.completeVersions(poms)
	r.build.Dependencies = append(r.build.Dependencies, broken...)
	return r.build, nil
}

// filesOf lists the files of the build in a directory. A directory with its own settings file is another build.
func filesOf(files toolchain.Files, dir string, skip func(file string) bool) (found []string) {
	inOtherBuild := func(file string) bool {
		for d := path.Dir(file); d != dir; d = path.Dir(d) {
			hasSettings := files.Has(path.Join(d, "settings.gradle"), path.Join(d, "settings.gradle.kts"))
			if hasSettings && path.Base(d) != "buildSrc" {
				return true
			}
		}
		return false
	}
	prefix := strings.TrimPrefix(dir+"/", "./")
	for _, file := range files.Paths {
		if strings.HasPrefix(file, prefix) && isBuildFile(file) && !skip(file) && !inOtherBuild(file) {
			found = append(found, file)
		}
	}
	return found
}

func isBuildFile(file string) bool {
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(file, suffix) }
	return slices.ContainsFunc([]string{".gradle", ".gradle.kts", catalogSuffix}, hasSuffix) ||
		path.Base(file) == propertiesFile || lockedDir(file) != "" ||
		hasSuffix(".kt") && strings.Contains("/"+file, "/buildSrc/src/main/")
}

// lockedDir returns the directory of the project that a lockfile belongs to, or "" if the file is not a lockfile.
func lockedDir(file string) string {
	dir, base := path.Split(file)
	// Before Gradle 7, each configuration had its own lockfile.
	if project, ok := strings.CutSuffix(dir, "gradle/dependency-locks/"); ok && path.Ext(base) == ".lockfile" {
		return path.Clean(project)
	}
	if base == "gradle.lockfile" || base == "buildscript-gradle.lockfile" {
		return path.Clean(dir)
	}
	return ""
}

func (r *reader) readFile(s *script) error {
	switch {
	case path.Base(s.file) == propertiesFile:
		r.variables.defineProperties(s)
		return nil
	case strings.HasSuffix(s.file, catalogSuffix):
		return r.addCatalog(s)
	case lockedDir(s.file) != "":
		return r.addLockfile(s)
	}
	block, err := parse(s.source, s.isKotlin())
	s.walk(block, scope{}, r.variables)
	if path.Ext(s.file) == ".kt" {
		// Only the constants of buildSrc's classes matter. A statement in a plugin's code is rarely a plain declaration.
		s.declarations, s.repositories, s.plugins = nil, nil, nil
		return nil
	}
	return err
}

func (r *reader) addLockfile(s *script) error {
	for line := range strings.Lines(s.source) {
		coordinates, configurations, _ := strings.Cut(strings.TrimSpace(line), "=")
		if coordinates == "" || coordinates == "empty" || coordinates[0] == '#' {
			continue
		}
		packageName, version := splitCoordinates(text{{Text: coordinates}})
		if version.Text == "" {
			return fmt.Errorf("%.60q is not group:name:version", coordinates)
		}
		r.build.Locked = append(r.build.Locked, Locked{Name: packageName, Version: version.Text, Dir: lockedDir(s.file)})
		// Before Gradle 7, the file is named after its configuration.
		for configuration := range strings.SplitSeq(cmp.Or(configurations, path.Base(s.file)), ",") {
			r.build.Uses.Add(packageName, !isDevConfiguration(configuration))
		}
	}
	return nil
}

// completeVersions finds the versions of the declarations that have none. It drops a declaration if the package has a
// version elsewhere in the build, such as in a constraint.
func (r *reader) completeVersions(poms *maven.Resolver) {
	versioned, locked := map[string]bool{}, map[string]bool{}
	for _, d := range r.build.Dependencies {
		versioned[d.Name] = versioned[d.Name] || d.Version.Text != ""
	}
	for _, entry := range r.build.Locked {
		locked[entry.Name] = true
	}
	lacksVersion := func(d maven.Dependency) bool { return d.Err == nil && d.Version.Text == "" }
	r.build.Dependencies = slices.DeleteFunc(r.build.Dependencies, func(d maven.Dependency) bool {
		// Kotlin's plugin gives its own version to these libraries.
		fromPlugin := strings.HasPrefix(d.Name, "org.jetbrains.kotlin:")
		return lacksVersion(d) && (versioned[d.Name] || fromPlugin) || d.Version.Text == "" && locked[d.Name]
	})
	for i, d := range r.build.Dependencies {
		if lacksVersion(d) {
			r.build.Dependencies[i] = r.fromBOMs(poms, d)
		}
	}
}

// fromBOMs gives a dependency the version from the first BOM that has one.
func (r *reader) fromBOMs(poms *maven.Resolver, d maven.Dependency) maven.Dependency {
	for _, bom := range r.boms {
		if bom.Version.Text == "" {
			continue
		}
		version, err := poms.Managed(r.build.Repositories, bom, d.Name)
		if version != "" && err == nil {
			return maven.Dependency{Name: d.Name, Version: literal.Value{Text: version}, File: d.File, Through: bom.Name}
		}
		d.Err = cmp.Or(d.Err, err)
	}
	d.Err = cmp.Or(d.Err, errors.New("it has no version, and no platform or lockfile gives it one"))
	return d
}
