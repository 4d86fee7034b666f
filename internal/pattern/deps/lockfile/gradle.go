package lockfile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/gradle"
	"pawl/internal/pattern/deps/literal"
	"pawl/internal/pattern/deps/maven"
	"pawl/internal/toolchain"
)

// gradleFormat matches the files that show that a directory has a Gradle build. The first of them names the project.
var gradleFormat = format{
	named(`((build|settings)\.gradle(\.kts)?|gradle\.lockfile|gradle/[^/]+\.versions\.toml)`), readGradle,
}

// gradleBuild is a Gradle build, with the lockfiles that an update must also change.
type gradleBuild struct {
	project *Project
	dir     string
	// lockedIn maps each package to the directories of the projects that lock it.
	lockedIn map[*Package][]string
}

func readGradle(p *Project, _ string, _ toolchain.Files) error {
	g := gradleBuild{project: p, dir: p.Dir(), lockedIn: map[*Package][]string{}}
	if path.Ext(p.File) == ".toml" {
		g.dir = path.Dir(g.dir)
	}
	build, err := gradle.Read(p.reader.Files, g.dir, p.reader.isOutsideBuilds, p.reader.mavenResolver())
	if err != nil {
		return err
	}
	locked := map[string][]gradle.Locked{}
	for _, entry := range build.Locked {
		locked[entry.Name] = append(locked[entry.Name], entry)
	}
	var dependencies []maven.Dependency
	for _, d := range build.Dependencies {
		dependencies = append(dependencies, withLockedVersions(d, locked[d.Name])...)
	}
	build.Dependencies = dependencies
	p.addBuild(build.Build)
	for _, entry := range build.Locked {
		if pkg := p.add(entry.Name, entry.Version); pkg != nil && !slices.Contains(g.lockedIn[pkg], entry.Dir) {
			g.lockedIn[pkg] = append(g.lockedIn[pkg], entry.Dir)
			pkg.DevOnly = build.Uses.IsDevOnly(pkg.Name)
		}
	}
	p.NotCovered = "Plugins, what they add, and indirect dependencies that no lockfile lists"
	p.recipeFor = g.recipe
	return nil
}

// withLockedVersions returns a declaration once for each version that it is locked at. A dynamic version or a conflict
// can make that differ from the declared version, and the declaration must then be changed by hand.
func withLockedVersions(d maven.Dependency, locked []gradle.Locked) (all []maven.Dependency) {
	isShared := !strings.HasPrefix(path.Base(d.File), "build.gradle")
	for _, entry := range locked {
		if !isShared && entry.Dir != path.Dir(d.File) {
			continue
		}
		resolved := d
		if entry.Version != d.Version.Text {
			resolved.Version = literal.Value{Text: entry.Version, File: cmp.Or(d.Version.File, d.File)}
		}
		all = append(all, resolved)
	}
	if all == nil {
		return []maven.Dependency{d}
	}
	return all
}

// recipe edits the build's files, and then has Gradle bring each affected lockfile up to date.
func (g gradleBuild) recipe(moves []Move) recipe {
	files := g.project.reader.Files
	r := g.project.buildRecipe(moves)
	names := map[string][]string{}
	for _, m := range moves {
		for _, dir := range g.lockedIn[m.Package] {
			names[dir] = append(names[dir], m.Name)
		}
	}
	program := "gradle"
	if wrapper := path.Join(g.dir, "gradlew"); files.Has(wrapper) {
		program = "./" + wrapper
	}
	for dir, locked := range sorted(names) {
		r.commands = append(r.commands, shellJoin(program, "--quiet", "--project-dir", pathArgument(dir),
			"dependencies", "--update-locks", strings.Join(locked, ",")))
	}
	// Only the user can vouch for the checksums of a new release.
	if checksums := path.Join(g.dir, "gradle/verification-metadata.xml"); files.Has(checksums) {
		r.manualEdit = cmp.Or(r.manualEdit, checksums)
	}
	return r
}
