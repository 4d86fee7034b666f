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

type uvRef struct {
	Name, Version, Specifier, Marker string
}

type uvPackage struct {
	Name, Version string
	Source        struct{ Registry, Editable, Virtual string }
	// Markers say where this version is installed, if the lockfile has several.
	Markers      []string `toml:"resolution-markers"`
	Dependencies []uvRef
	Optional     map[string][]uvRef `toml:"optional-dependencies"`
	Dev          map[string][]uvRef `toml:"dev-dependencies"`
	// Metadata repeats the declarations in the manifest of a workspace member.
	Metadata struct {
		Dist []uvRef            `toml:"requires-dist"`
		Dev  map[string][]uvRef `toml:"requires-dev"`
	}
}

func readUV(p *Project, source string, _ toolchain.Files) error {
	var lock struct {
		Version        int
		RequiresPython string `toml:"requires-python"`
		Package        []uvPackage
	}
	if err := toml.Unmarshal([]byte(source), &lock); err != nil {
		return err
	}
	if lock.Version == 0 {
		return errors.New("it has no `version`")
	}
	p.MinLanguage = ecosystem.Python.LowerBound(lock.RequiresPython)
	// A reference includes a version only if the lockfile has several versions of the package.
	byRef := map[packageID]*Package{}
	for _, entry := range lock.Package {
		if entry.Source.Registry == "" {
			continue
		}
		if pkg := p.add(entry.Name, entry.Version); pkg != nil {
			pkg.Source = entry.Source.Registry
			pkg.marker = strings.Join(entry.Markers, " or ")
			byRef[packageID{name: entry.Name}] = pkg
			byRef[packageID{entry.Name, entry.Version}] = pkg
		}
	}
	for _, entry := range lock.Package {
		linkUVPackage(p, entry, byRef)
	}
	p.recipeFor = func(moves []Move) recipe { return uvRecipe(p, moves) }
	p.scriptPrefix = "export UV_NO_SYNC=1"
	return nil
}

// linkUVPackage records the dependencies of an entry. They are direct if the entry is a member of the workspace.
func linkUVPackage(p *Project, entry uvPackage, byRef map[packageID]*Package) {
	memberDir := cmp.Or(entry.Source.Editable, entry.Source.Virtual)
	if memberDir != "" {
		p.coveredDirs = append(p.coveredDirs, memberDir)
	}
	member := entry.Name
	if memberDir == "." {
		member = ""
	}
	link := func(refs, declared []uvRef, flags ...string) {
		for _, ref := range refs {
			pkg := byRef[packageID{ref.Name, ref.Version}]
			if memberDir == "" {
				pkg.requiredBy(byRef[packageID{entry.Name, entry.Version}], "")
				continue
			}
			d := Declaration{Member: member, Name: ref.Name, Flags: flags, dev: isDevSection(flags)}
			// A package may be declared once for each environment, with different ranges.
			applies := func(other uvRef) bool {
				return other.Name == ref.Name && (ref.Version == "" || !pythonExcludes(other.Specifier, ref.Version))
			}
			if i := slices.IndexFunc(declared, applies); i >= 0 {
				d.Range = declared[i].Specifier
				d.manual = declared[i].Marker != "" || strings.ContainsAny(d.Range, "<,")
			}
			pkg.declare(d)
		}
	}
	link(entry.Dependencies, entry.Metadata.Dist)
	for extra, refs := range sorted(entry.Optional) {
		link(refs, entry.Metadata.Dist, "--optional", extra)
	}
	for group, refs := range sorted(entry.Dev) {
		link(refs, entry.Metadata.Dev[group], "--group", group)
	}
}

// uvRecipe changes a declaration only if its range does not allow the new version.
func uvRecipe(p *Project, moves []Move) (r recipe) {
	operators := map[string]string{"": "==", "~": "~=", ">": ">="}
	var b batch
	lock := []string{"uv", "lock"}
	for _, m := range moves {
		for _, d := range m.Declarations {
			switch {
			case !pythonExcludes(d.Range, m.To):
			case d.manual:
				r.manualEdit = "pyproject.toml"
			default:
				argument := d.Name + operators[rangeOperator(ecosystem.Python, d.Range, ">")] + m.To
				b.add(argument, slices.Concat([]string{"uv", "add"}, option("--package", d.Member), d.Flags)...)
			}
		}
		lock = append(lock, p.upgradeArguments(m)...)
	}
	r.commands = append(b.commands(), shellJoin(lock...))
	return r
}
