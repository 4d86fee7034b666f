package lockfile

import (
	"fmt"
	"slices"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/maven"
	"pawl/internal/toolchain"
)

var mavenFiles = fileSet{
	ecosystem:  ecosystem.Maven,
	formats:    []format{{named(`pom\.xml`), readMaven}, gradleFormat},
	openRanges: true,
	isBuild:    true,
}

func readMaven(p *Project, _ string, _ toolchain.Files) error {
	build, err := p.reader.mavenResolver().Read(p.File, p.reader.isExcluded)
	if err != nil {
		return err
	}
	p.addBuild(build)
	p.NotCovered = "Plugins"
	p.Undescribed = build.Undescribed
	p.recipeFor = p.buildRecipe
	return nil
}

// addBuild adds the dependencies of a Maven or Gradle build.
func (p *Project) addBuild(build maven.Build) {
	p.members, p.Repositories, p.workDir = build.Files, build.Repositories, "."
	type edge struct {
		pkg     *Package
		through string
	}
	var edges []edge
	for _, d := range build.Dependencies {
		pkg, declaration, err := p.addDependency(d)
		switch {
		case err != nil:
			p.Gaps = append(p.Gaps, Gap{File: d.File, Package: d.Name, Cause: err})
		case d.Version.File == "":
			edges = append(edges, edge{pkg, d.Through})
		case !slices.ContainsFunc(pkg.Declarations, func(o Declaration) bool { return o.written == declaration.written }):
			pkg.declare(declaration)
		}
	}
	byName := map[string]*Package{}
	for _, pkg := range slices.Backward(p.Packages) {
		byName[pkg.Name] = pkg
	}
	for _, e := range edges {
		if parent := byName[e.through]; !slices.Contains(e.pkg.Parents, parent) {
			e.pkg.requiredBy(parent, "")
		}
	}
	p.linkSharedVersions()
	for _, pkg := range p.Packages {
		pkg.DevOnly = build.Uses.IsDevOnly(pkg.Name)
	}
}

// addDependency adds the package that a dependency resolves to, and returns it with the dependency's declaration.
func (p *Project) addDependency(d maven.Dependency) (pkg *Package, declaration Declaration, err error) {
	if d.Err != nil {
		return nil, declaration, d.Err
	}
	// If a property overrides a parent's, only the registry can confirm that an edit has had its effect.
	declaration = Declaration{Name: d.Name, written: d.Version, manual: d.Through != ""}
	if maven.IsDynamic(d.Version.Text) {
		declaration.Range, declaration.written = d.Version.Text, d.Version.Fixed()
	} else if exact := maven.Exact(d.Version.Text); exact != d.Version.Text {
		declaration.written = d.Version.Slice(1, 1+len(exact))
	}
	version, err := p.reader.mavenResolver().Choose(p.Repositories, d.Name, d.Version.Text)
	if err != nil {
		return nil, declaration, err
	}
	if pkg = p.add(d.Name, version); pkg == nil {
		return nil, declaration, fmt.Errorf("%.100q is not group:artifact:version", d.Name+":"+version)
	}
	return pkg, declaration, nil
}

// buildRecipe edits the versions in a build's files. A package whose version comes from elsewhere needs a new entry.
func (p *Project) buildRecipe(moves []Move) recipe {
	for _, m := range moves {
		if !m.IsDirect() {
			return recipe{manualEdit: p.File + ", by " + viaParent(m) + "giving it a version there"}
		}
	}
	return p.editRecipe(moves)
}

// viaParent returns the advice to update what brings a package in, or "" if that is not known.
func viaParent(m Move) string {
	ancestors := m.DirectAncestors()
	if len(ancestors) == 0 {
		return ""
	}
	return "updating " + ancestors[0].Name + " or by "
}
