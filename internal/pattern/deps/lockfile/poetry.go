package lockfile

import (
	"cmp"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// poetryRange is a string, a table that holds one as its version, or a list of such tables.
type poetryRange = any

func rangeOf(declared poetryRange) string {
	if table, ok := declared.(map[string]any); ok {
		declared = table["version"]
	}
	wanted, _ := declared.(string)
	return wanted
}

type poetryGroup struct{ Dependencies map[string]poetryRange }

type pyproject struct {
	Project struct {
		RequiresPython string `toml:"requires-python"`
		Dependencies   []string
		Optional       map[string][]string `toml:"optional-dependencies"`
	}
	// Groups hold requirements, and tables that include other groups.
	Groups map[string][]poetryRange `toml:"dependency-groups"`
	Tool   struct {
		Poetry struct {
			Dependencies map[string]poetryRange
			Dev          map[string]poetryRange `toml:"dev-dependencies"`
			Group        map[string]poetryGroup
		}
	}
}

// uses returns what the project declares, in any of the places that Poetry reads.
func (m pyproject) uses() (uses []Use) {
	listed := func(line string, flags ...string) {
		if parts := requirement.FindStringSubmatch(line); parts != nil {
			uses = append(uses, Use{As: parts[1], Extras: parts[2], Range: strings.TrimSpace(parts[3]), Flags: flags, delicate: strings.Contains(line, ";")})
		}
	}
	keyed := func(table map[string]poetryRange, flags ...string) {
		for name, declared := range sorted(table) {
			use := Use{As: name, Range: rangeOf(declared), Flags: flags}
			_, plain := declared.(string)
			use.delicate = !plain
			uses = append(uses, use)
		}
	}
	for _, line := range m.Project.Dependencies {
		listed(line)
	}
	for extra, lines := range sorted(m.Project.Optional) {
		for _, line := range lines {
			listed(line, "--optional", extra)
		}
	}
	for group, lines := range sorted(m.Groups) {
		for _, line := range lines {
			listed(rangeOf(line), "--group", group)
		}
	}
	keyed(m.Tool.Poetry.Dependencies)
	keyed(m.Tool.Poetry.Dev, "--group", "dev")
	for group, table := range sorted(m.Tool.Poetry.Group) {
		keyed(table.Dependencies, "--group", group)
	}
	return uses
}

func readPoetry(p *Project, source string, files toolchain.Files) error {
	var lock struct {
		Metadata *struct{}
		Package  []struct {
			Name, Version string
			Source        struct{ Type, URL string }
			Dependencies  map[string]poetryRange
		}
	}
	project, err := manifest[pyproject](p, files, "pyproject.toml", toml.Unmarshal)
	if err := cmp.Or(toml.Unmarshal([]byte(source), &lock), err); err != nil {
		return err
	} else if lock.Metadata == nil && lock.Package == nil {
		return errors.New("it has no `[metadata]`")
	}
	// Poetry's own ranges are written as npm's are.
	own := rangeOf(project.Tool.Poetry.Dependencies["python"])
	p.Floor = cmp.Or(ecosystem.Python.Floor(project.Project.RequiresPython), ecosystem.Python.Floor(own), ecosystem.NPM.Floor(own))
	byName := map[string]*Package{}
	for _, entry := range lock.Package {
		if entry.Source.Type != "" && entry.Source.Type != "legacy" {
			continue
		}
		if pkg := p.add(entry.Name, entry.Version); pkg != nil {
			pkg.Source, byName[pkg.Name] = entry.Source.URL, pkg
		}
	}
	find := func(name string) *Package { return byName[ecosystem.Python.Canonical(name)] }
	for _, entry := range lock.Package {
		for name, declared := range entry.Dependencies {
			find(name).link(find(entry.Name), rangeOf(declared))
		}
	}
	for _, use := range project.uses() {
		find(use.As).use(use)
	}
	p.update, p.covers = updatePoetry, []string{"."}
	return nil
}

// updatePoetry declares the version, unless the range leads to it. Poetry takes the highest that a range allows, so an open one would go too far.
func updatePoetry(moves []Move) (p recipe) {
	var b batch
	for _, m := range moves {
		if !m.Direct() {
			b.add(m.Name, "poetry", "update", "--lock")
		}
		for _, use := range m.Uses {
			switch {
			case strings.HasPrefix(use.Range, "^") && ecosystem.Python.Breaks(m.Version, m.To) == "":
				b.add(m.Name, "poetry", "update", "--lock")
			case use.delicate || strings.Contains(use.Range, "<") && !ecosystem.Python.Allows(use.Range, m.To):
				p.byHand = "pyproject.toml"
				b.add(m.Name, "poetry", "update", "--lock")
			case strings.Contains(use.Range, "<"):
				b.add(m.Name, "poetry", "update", "--lock")
			default:
				b.add(use.As+use.Extras+"@"+operator(ecosystem.Python, use.Range, "^")+m.To, append([]string{"poetry", "add", "--lock"}, use.Flags...)...)
			}
		}
	}
	p.commands = b.commands()
	return p
}
