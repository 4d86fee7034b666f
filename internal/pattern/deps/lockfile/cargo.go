package lockfile

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// cargoRange is a string, or a table with a version or with `workspace = true`.
type cargoRange = any

type cargoSections struct {
	Dependencies map[string]cargoRange
	Dev          map[string]cargoRange `toml:"dev-dependencies"`
	Build        map[string]cargoRange `toml:"build-dependencies"`
}

type cargoPackage struct {
	Name        string
	RustVersion cargoRange `toml:"rust-version"`
}

type cargoManifest struct {
	cargoSections
	Package   cargoPackage
	Target    map[string]cargoSections
	Workspace struct {
		Package      cargoPackage
		Dependencies map[string]cargoRange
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
	} else if len(lock.Package) == 0 {
		return errors.New("it has no `[[package]]`")
	}
	var root cargoManifest
	members := map[string]cargoManifest{}
	for _, file := range p.below(files, "Cargo.toml") {
		m, err := manifest[cargoManifest](p, files, file, toml.Unmarshal)
		// Under the root there may be templates, which are no members.
		if file == "Cargo.toml" && err != nil {
			return err
		} else if file == "Cargo.toml" {
			root = m
		}
		members[m.Package.Name] = m
		if file == "Cargo.toml" || strings.Contains(source, `name = "`+m.Package.Name+`"`) {
			p.covers = append(p.covers, path.Dir(file))
		}
	}
	if p.Floor = rangeOf(root.Package.RustVersion); p.Floor == "" {
		p.Floor = rangeOf(root.Workspace.Package.RustVersion)
	}

	// A reference has a version, and then a source, only where it takes those to tell.
	byRef := map[string]*Package{}
	for _, entry := range lock.Package {
		if !strings.HasPrefix(entry.Source, "registry+") && !strings.HasPrefix(entry.Source, "sparse+") {
			continue
		}
		if pkg := p.add(entry.Name, entry.Version); pkg != nil {
			pkg.Source, byRef[entry.Name], byRef[entry.Name+" "+entry.Version] = entry.Source, pkg, pkg
		}
	}
	for _, entry := range lock.Package {
		for _, ref := range entry.Dependencies {
			ref, _, _ = strings.Cut(ref, " (")
			if pkg := byRef[ref]; entry.Source != "" {
				pkg.link(byRef[entry.Name+" "+entry.Version], "")
			} else if pkg != nil {
				pkg.Uses = append(pkg.Uses, members[entry.Name].uses(root, pkg)...)
			}
		}
	}
	p.update, p.after = func(moves []Move) recipe { return updateCargo(p, moves) }, "cargo fetch"
	return nil
}

// uses finds a member's declarations of a package. It has one at least, since the lockfile says so.
func (m cargoManifest) uses(root cargoManifest, pkg *Package) (uses []Use) {
	member := m.Package.Name
	if member == root.Package.Name {
		member = ""
	}
	visit := func(table map[string]cargoRange, flags ...string) {
		for as, declared := range sorted(table) {
			use := Use{Member: member, As: as, Flags: flags}
			if fields, _ := declared.(map[string]any); fields["workspace"] == true {
				declared, use.delicate = root.Workspace.Dependencies[as], true
			}
			fields, _ := declared.(map[string]any)
			use.Range = rangeOf(declared)
			if (as == pkg.Name || fields["package"] == pkg.Name) && ecosystem.Cargo.Allows(use.Range, pkg.Version) {
				uses = append(uses, use)
			}
		}
	}
	sections := func(s cargoSections, flags ...string) {
		visit(s.Dependencies, flags...)
		visit(s.Dev, append([]string{"--dev"}, flags...)...)
		visit(s.Build, append([]string{"--build"}, flags...)...)
	}
	sections(m.cargoSections)
	for target, s := range sorted(m.Target) {
		sections(s, "--target", target)
	}
	if len(uses) == 0 {
		return []Use{{Member: member, As: pkg.Name}}
	}
	return uses
}

// updateCargo changes a declaration only where its range is in the way.
func updateCargo(p *Project, moves []Move) (result recipe) {
	for _, m := range moves {
		inTheWay := slices.DeleteFunc(slices.Clone(m.Uses), func(use Use) bool {
			return use.Range == "" && p.Ecosystem.Breaks(m.Version, m.To) == "" || use.Range != "" && p.Ecosystem.Allows(use.Range, m.To)
		})
		var b batch
		switch {
		case p.Held(m):
			// Cargo cannot force a version on a parent, so the parents must move.
			for _, root := range m.Through() {
				b.add(root.Name+"@"+root.Version, "cargo", "update", "--recursive")
			}
		case len(inTheWay) == 0:
			b.add(m.To, "cargo", "update", m.Name+"@"+m.Version, "--precise")
		case len(inTheWay) > 1, inTheWay[0].delicate:
			// Cargo edits neither a workspace's table, nor several declarations at once.
			result.byHand = "Cargo.toml"
			b.add("--workspace", "cargo", "update")
		default:
			use := inTheWay[0]
			version, _, _ := strings.Cut(m.To, "+")
			command := slices.Concat([]string{"cargo", "add"}, option("--package", use.Member), use.Flags)
			if use.As != m.Name {
				command = append(command, "--rename", use.As)
			}
			b.add(m.Name+"@"+use.Range[:len(use.Range)-len(strings.TrimLeft(use.Range, "=~"))]+version, command...)
		}
		result.commands = append(result.commands, b.commands()...)
	}
	return result
}
