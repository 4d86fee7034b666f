package lockfile

import (
	"cmp"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// poetryDeclarations returns the dependencies in every section of a manifest that Poetry reads.
func poetryDeclarations(m pyproject) (all []Declaration) {
	addLine := func(line string, flags ...string) {
		if r, ok := parseRequirement(line); ok {
			all = append(all, Declaration{
				Name:   r.name,
				Extras: r.extras,
				Range:  strings.TrimSpace(r.versionRange),
				Flags:  flags,
				dev:    isDevSection(flags),
				manual: strings.Contains(line, ";"),
			})
		}
	}
	addTable := func(table map[string]tomlDependency, flags ...string) {
		for name, dependency := range sorted(table) {
			_, isPlainRange := dependency.(string)
			all = append(all, Declaration{
				Name: name, Range: rangeOf(dependency), Flags: flags, dev: isDevSection(flags), manual: !isPlainRange,
			})
		}
	}
	for _, line := range m.Project.Dependencies {
		addLine(line)
	}
	for extra, lines := range sorted(m.Project.Optional) {
		for _, line := range lines {
			addLine(line, "--optional", extra)
		}
	}
	for group, lines := range sorted(m.Groups) {
		for _, line := range lines {
			addLine(rangeOf(line), "--group", group)
		}
	}
	addTable(m.Tool.Poetry.Dependencies)
	addTable(m.Tool.Poetry.Dev, "--group", "dev")
	for group, table := range sorted(m.Tool.Poetry.Group) {
		addTable(table.Dependencies, "--group", group)
	}
	return all
}

func readPoetry(p *Project, source string, files toolchain.Files) error {
	var lock struct {
		Metadata *struct{}
		Package  []struct {
			Name, Version string
			Source        struct{ Type, URL string }
			Dependencies  map[string]tomlDependency
			// Markers is one marker, or a table with a marker for each group.
			Markers any
		}
	}
	if err := toml.Unmarshal([]byte(source), &lock); err != nil {
		return err
	}
	manifest, err := readManifest[pyproject](p, files, "pyproject.toml", toml.Unmarshal)
	if err != nil {
		return err
	}
	if lock.Metadata == nil && lock.Package == nil {
		return errors.New("it has no `[metadata]`")
	}
	poetryPython := rangeOf(manifest.Tool.Poetry.Dependencies["python"])
	p.MinLanguage = cmp.Or(
		ecosystem.Python.LowerBound(manifest.Project.RequiresPython),
		ecosystem.Python.LowerBound(poetryPython),
		ecosystem.NPM.LowerBound(poetryPython), // Poetry also accepts ranges in npm's syntax.
	)
	byName := map[string]*Package{}
	for _, entry := range lock.Package {
		if entry.Source.Type != "" && entry.Source.Type != "legacy" {
			continue
		}
		if pkg := p.add(entry.Name, entry.Version); pkg != nil {
			pkg.Source = entry.Source.URL
			pkg.marker, _ = entry.Markers.(string)
			byName[pkg.Name] = pkg
		}
	}
	find := func(name string) *Package { return byName[ecosystem.Python.Canonical(name)] }
	versions := p.versionsByName()
	for _, entry := range lock.Package {
		for name, dependency := range entry.Dependencies {
			find(name).requiredBy(find(entry.Name), rangeOf(dependency))
			// The lockfile may have a version of either package for each environment.
			parent := p.byID[packageID{ecosystem.Python.Canonical(entry.Name), entry.Version}]
			mayRequire(parent, versions[ecosystem.Python.Canonical(name)])
		}
	}
	for _, d := range poetryDeclarations(manifest) {
		// The lockfile may have a version of the package for each environment.
		for _, pkg := range p.Packages {
			if pkg.Name == ecosystem.Python.Canonical(d.Name) && (pkg.marker == "" || !pythonExcludes(d.Range, pkg.Version)) {
				pkg.declare(d)
			}
		}
	}
	p.recipeFor = poetryRecipe
	p.coveredDirs = []string{"."}
	return nil
}

// poetryRecipe writes the new version into the manifest, unless the declared range has an upper bound that leads to it.
// Poetry installs the highest version that a range allows, so an open range would go too far.
func poetryRecipe(moves []Move) (r recipe) {
	var b batch
	update := func(m Move) { b.add(m.Name, "poetry", "update", "--lock") }
	for _, m := range moves {
		if !m.IsDirect() {
			update(m)
		}
		for _, d := range m.Declarations {
			bounded := strings.Contains(d.Range, "<")
			switch {
			case strings.HasPrefix(d.Range, "^") && ecosystem.Python.IsCompatible(m.Version, m.To):
				update(m)
			case d.manual || bounded && !ecosystem.Python.Allows(d.Range, m.To):
				r.manualEdit = "pyproject.toml"
				update(m)
			case bounded:
				update(m)
			default:
				argument := d.Name + d.Extras + "@" + rangeOperator(ecosystem.Python, d.Range, "^") + m.To
				b.add(argument, append([]string{"poetry", "add", "--lock"}, d.Flags...)...)
			}
		}
	}
	r.commands = b.commands()
	return r
}
