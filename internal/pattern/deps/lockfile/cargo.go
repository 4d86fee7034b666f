package lockfile

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

var cargoFiles = fileSet{
	ecosystem: ecosystem.Cargo,
	formats:   []format{{named(`Cargo\.lock`), readCargo}},
	manifests: map[string]*regexp.Regexp{
		"Cargo.toml": regexp.MustCompile(`(?m)^\[\S*dependencies(\](\s|#.*)*^\s*[\w"]|\.)`),
	},
}

type cargoSections struct {
	Dependencies map[string]tomlDependency
	Dev          map[string]tomlDependency `toml:"dev-dependencies"`
	Build        map[string]tomlDependency `toml:"build-dependencies"`
}

type cargoPackage struct {
	Name string
	// RustVersion is a version, or a table with `workspace = true`.
	RustVersion tomlDependency `toml:"rust-version"`
}

type cargoManifest struct {
	cargoSections
	Package   cargoPackage
	Target    map[string]cargoSections
	Workspace struct {
		Package      cargoPackage
		Dependencies map[string]tomlDependency
	}
}

func readCargo(p *Project, source string, files toolchain.Files) error {
	var lock struct {
		Package []struct {
			Name, Version, Source string
			Dependencies          []string
		}
	}
	if err := toml.Unmarshal([]byte(source), &lock); err != nil {
		return err
	}
	if len(lock.Package) == 0 {
		return errors.New("it has no `[[package]]`")
	}
	root, members, err := readCargoManifests(p, source, files)
	if err != nil {
		return err
	}
	p.MinLanguage = cmp.Or(rangeOf(root.Package.RustVersion), rangeOf(root.Workspace.Package.RustVersion))

	// A reference is a name. It adds a version, and then a source, only if it would otherwise be ambiguous.
	byRef := map[string]*Package{}
	for _, entry := range lock.Package {
		if !strings.HasPrefix(entry.Source, "registry+") && !strings.HasPrefix(entry.Source, "sparse+") {
			continue
		}
		if pkg := p.add(entry.Name, entry.Version); pkg != nil {
			pkg.Source = entry.Source
			byRef[entry.Name] = pkg
			byRef[entry.Name+" "+entry.Version] = pkg
		}
	}
	for _, entry := range lock.Package {
		for _, ref := range entry.Dependencies {
			ref, _, _ = strings.Cut(ref, " (")
			switch pkg := byRef[ref]; {
			case pkg == nil:
			case entry.Source != "":
				pkg.requiredBy(byRef[entry.Name+" "+entry.Version], "")
			default:
				pkg.Declarations = append(pkg.Declarations, members[entry.Name].declarations(root, pkg)...)
			}
		}
	}
	p.recipeFor = func(moves []Move) recipe { return cargoRecipe(p, moves) }
	p.scriptSuffix = "cargo fetch"
	return nil
}

// readCargoManifests returns the root manifest, and all the manifests in the project by the name of their package.
func readCargoManifests(
	p *Project, lockSource string, files toolchain.Files,
) (root cargoManifest, members map[string]cargoManifest, err error) {
	members = map[string]cargoManifest{}
	for _, file := range p.findBelow(files, "Cargo.toml") {
		m, err := readManifest[cargoManifest](p, files, file, toml.Unmarshal)
		isRoot := file == "Cargo.toml"
		if isRoot {
			// Only the root must be valid. A manifest below it may be a template rather than a member.
			if err != nil {
				return root, nil, err
			}
			root = m
		}
		members[m.Package.Name] = m
		if isRoot || strings.Contains(lockSource, `name = "`+m.Package.Name+`"`) {
			p.coveredDirs = append(p.coveredDirs, path.Dir(file))
		}
	}
	return root, members, nil
}

// declarations returns a member's declarations of a package. It returns at least one, because the lockfile says that
// the member depends on the package.
func (m cargoManifest) declarations(root cargoManifest, pkg *Package) (found []Declaration) {
	member := m.Package.Name
	if member == root.Package.Name {
		member = ""
	}
	searchTable := func(table map[string]tomlDependency, flags ...string) {
		for name, dependency := range sorted(table) {
			d := Declaration{Member: member, Name: name, Flags: flags, dev: slices.Contains(flags, "--dev")}
			if fields, _ := dependency.(map[string]any); fields["workspace"] == true {
				dependency = root.Workspace.Dependencies[name]
				d.manual = true
			}
			fields, _ := dependency.(map[string]any)
			d.Range = rangeOf(dependency)
			if (name == pkg.Name || fields["package"] == pkg.Name) && ecosystem.Cargo.Allows(d.Range, pkg.Version) {
				found = append(found, d)
			}
		}
	}
	searchSections := func(s cargoSections, flags ...string) {
		searchTable(s.Dependencies, flags...)
		searchTable(s.Dev, append([]string{"--dev"}, flags...)...)
		searchTable(s.Build, append([]string{"--build"}, flags...)...)
	}
	searchSections(m.cargoSections)
	for target, s := range sorted(m.Target) {
		searchSections(s, "--target", target)
	}
	if len(found) == 0 {
		return []Declaration{{Member: member, Name: pkg.Name}}
	}
	return found
}

// cargoRecipe changes a declaration only if its range does not allow the new version.
func cargoRecipe(p *Project, moves []Move) (r recipe) {
	for _, m := range moves {
		blocking := slices.DeleteFunc(slices.Clone(m.Declarations), func(d Declaration) bool {
			if d.Range == "" {
				return p.Ecosystem.IsCompatible(m.Version, m.To)
			}
			return p.Ecosystem.Allows(d.Range, m.To)
		})
		var b batch
		switch {
		case p.NeedsOverride(m):
			r.commands = append(r.commands, cargoUpdateParents(p, m)...)
		case len(blocking) == 0:
			b.add(m.To, "cargo", "update", m.Name+"@"+m.Version, "--precise")
		case len(blocking) > 1, blocking[0].manual:
			// Cargo can edit neither a workspace's table nor several declarations at once.
			r.manualEdit = "Cargo.toml"
			b.add("--workspace", "cargo", "update")
		default:
			d := blocking[0]
			command := slices.Concat([]string{"cargo", "add"}, option("--package", d.Member), d.Flags)
			if d.Name != m.Name {
				command = append(command, "--rename", d.Name)
			}
			operator := strings.TrimSuffix(d.Range, strings.TrimLeft(d.Range, "=~"))
			version, _, _ := strings.Cut(m.To, "+")
			b.add(m.Name+"@"+operator+version, command...)
		}
		r.commands = append(r.commands, b.commands()...)
	}
	return r
}

// cargoUpdateParents returns the commands for a move that the package's parents do not allow. Cargo cannot force a
// version on them, so they are updated, with the packages between them and the project. That may not be enough, so the
// last command fails if the old version is still there.
func cargoUpdateParents(p *Project, m Move) []string {
	versions := p.versionsByName()
	var specs []string
	for pkg := range reachable(p.blockingParents(m), func(pkg *Package) []*Package {
		if pkg.IsDirect() {
			return nil
		}
		return pkg.Parents
	}) {
		// Without a version, the command also works after another has moved the package.
		if len(versions[pkg.Name]) == 1 {
			specs = append(specs, pkg.Name)
		} else {
			specs = append(specs, pkg.Name+"@"+pkg.Version)
		}
	}
	slices.Sort(specs)
	check := "! " + shellJoin("cargo", "pkgid", m.Name+"@"+m.Version) + " 2>/dev/null"
	if specs == nil {
		return []string{shellJoin("cargo", "update", m.Name+"@"+m.Version, "--precise", m.To)}
	}
	return []string{"cargo update " + shellJoin(specs...), check}
}
