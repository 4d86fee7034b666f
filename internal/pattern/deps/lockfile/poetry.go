package lockfile

import (
	"cmp"
	"errors"
	"slices"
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
		Metadata *struct {
			Version string `toml:"lock-version"`
		}
		Package []struct {
			Name, Version string
			Source        struct{ Type, URL, Reference string }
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
			pkg.Source, pkg.sourceName = entry.Source.URL, entry.Source.Reference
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
	relock := "poetry lock"
	if lock.Metadata == nil || ecosystem.RaisesMinimum(lock.Metadata.Version, "2.1") {
		relock = "(poetry lock --no-update || poetry lock)" // Poetry 1 needs the flag, and Poetry 2 rejects it.
	}
	p.recipeFor = func(moves []Move) recipe { return poetryRecipe(p, moves, relock) }
	p.coveredDirs = []string{"."}
	return nil
}

// poetryRecipe changes a declaration only if its range does not allow the new version. relock is the command that
// brings the lockfile up to date without moving a package.
//
// `poetry update` locks the highest version that the ranges allow, even a new major version, and silently keeps the old
// one if a parent needs that. So the new version is pinned in a group, and stays locked when the manifest is restored.
func poetryRecipe(p *Project, moves []Move, relock string) (r recipe) {
	var declare, pin batch
	versions := p.versionsByName()
	for _, m := range moves {
		isDeclared := false
		for _, d := range m.Declarations {
			switch {
			case poetryAllows(d.Range, m):
			case d.manual || strings.Contains(d.Range, "<"):
				r.manualEdit = "pyproject.toml"
			default:
				argument := d.Name + d.Extras + "@" + rangeOperator(ecosystem.Python, d.Range, "^") + m.To
				declare.add(argument, append([]string{"poetry", "add", "--lock"}, d.Flags...)...)
				isDeclared = true
			}
		}
		switch {
		case isDeclared:
		case len(versions[m.Name]) > 1:
			declare.add(m.Name, "poetry", "update", "--lock") // One pin would not fit the other environments.
		default:
			// The pin must not move the package to another index.
			command := append([]string{"poetry", "add", "--lock", "--group", "pawl"}, option("--source", m.sourceName)...)
			pin.add(m.Name+"=="+m.To, command...)
		}
	}
	r.commands = declare.commands()
	if pins := pin.commands(); pins != nil {
		r.commands = slices.Concat(r.commands, keeping("pyproject.toml", pins...), []string{relock})
	}
	return r
}

// poetryAllows reports whether a range that allows the old version of a move is known to allow the new one.
func poetryAllows(versionRange string, m Move) bool {
	if strings.HasPrefix(versionRange, "^") {
		return ecosystem.Python.IsCompatible(m.Version, m.To)
	}
	return versionRange == "" || versionRange == "*" || ecosystem.Python.Allows(versionRange, m.To)
}
