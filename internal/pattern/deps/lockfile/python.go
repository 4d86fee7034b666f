package lockfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// requirement matches the name, the extras and the range of one of Python's requirements.
var requirement = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*\(?([^;)]*)`)

type uvRef struct {
	Name, Version, Specifier string
}

type uvLock struct {
	Version        int
	RequiresPython string `toml:"requires-python"`
	Package        []struct {
		Name, Version string
		Source        struct{ Registry, Editable, Virtual string }
		Dependencies  []uvRef
		Optional      map[string][]uvRef `toml:"optional-dependencies"`
		Dev           map[string][]uvRef `toml:"dev-dependencies"`
		Metadata      struct {
			Dist []uvRef            `toml:"requires-dist"`
			Dev  map[string][]uvRef `toml:"requires-dev"`
		}
	}
}

func readUV(p *Project, source string, _ toolchain.Files) error {
	var lock uvLock
	if err := toml.Unmarshal([]byte(source), &lock); err != nil {
		return err
	} else if lock.Version == 0 {
		return errors.New("it has no `version`")
	}
	p.Floor = ecosystem.Python.Floor(lock.RequiresPython)
	// A reference has a version only where the name has several.
	byName := map[string]*Package{}
	for _, entry := range lock.Package {
		if entry.Source.Registry == "" {
			continue
		}
		if pkg := p.add(entry.Name, entry.Version); pkg != nil {
			pkg.Source, byName[entry.Name+" "], byName[entry.Name+" "+entry.Version] = entry.Source.Registry, pkg, pkg
		}
	}
	for _, entry := range lock.Package {
		folder, member := cmp.Or(entry.Source.Editable, entry.Source.Virtual), entry.Name
		if folder == "." {
			member = ""
		}
		visit := func(refs, declared []uvRef, flags ...string) {
			for _, ref := range refs {
				pkg := byName[ref.Name+" "+ref.Version]
				if folder == "" {
					pkg.link(byName[entry.Name+" "+entry.Version], "")
					continue
				}
				use := Use{Member: member, As: ref.Name, Flags: flags}
				if i := slices.IndexFunc(declared, func(d uvRef) bool { return d.Name == ref.Name }); i >= 0 {
					use.Range = declared[i].Specifier
				}
				pkg.use(use)
			}
		}
		visit(entry.Dependencies, entry.Metadata.Dist)
		for extra, refs := range sorted(entry.Optional) {
			visit(refs, entry.Metadata.Dist, "--optional", extra)
		}
		for group, refs := range sorted(entry.Dev) {
			visit(refs, entry.Metadata.Dev[group], "--group", group)
		}
	}
	p.update, p.before = updateUV, "export UV_NO_SYNC=1"
	return nil
}

// updateUV changes a declaration only where its range is in the way.
func updateUV(moves []Move) []string {
	var b batch
	lock := []string{"uv", "lock"}
	for _, m := range moves {
		for _, use := range m.Uses {
			if use.Range != "" && !ecosystem.Python.Allows(use.Range, m.To) {
				operator := map[string]string{"": "==", "~": "~=", ">": ">="}[operator(ecosystem.Python, use.Range, ">")]
				b.add(use.As+operator+m.To, slices.Concat([]string{"uv", "add"}, option("--package", use.Member), use.Flags)...)
			}
		}
		lock = append(lock, "--upgrade-package", m.Name+"=="+m.To)
	}
	return append(b.commands(), words(lock...))
}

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
			uses = append(uses, Use{As: parts[1], Extras: parts[2], Range: strings.TrimSpace(parts[3]), Flags: flags})
		}
	}
	keyed := func(table map[string]poetryRange, flags ...string) {
		for name, declared := range sorted(table) {
			use := Use{As: name, Range: rangeOf(declared), Flags: flags}
			if fields, _ := declared.(map[string]any); fields["extras"] != nil {
				use.Extras = strings.ReplaceAll(fmt.Sprint(fields["extras"]), " ", ",")
			}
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
	p.update = updatePoetry
	return nil
}

// updatePoetry declares the version, unless the range leads to it. Poetry takes the highest that a range allows, so an open one would go too far.
func updatePoetry(moves []Move) []string {
	var b batch
	for _, m := range moves {
		if !m.Direct() {
			b.add(m.Name, "poetry", "update", "--lock")
		}
		for _, use := range m.Uses {
			if strings.HasPrefix(use.Range, "^") && ecosystem.Python.Breaks(m.Version, m.To) == "" {
				b.add(m.Name, "poetry", "update", "--lock")
			} else {
				b.add(use.As+use.Extras+"@"+operator(ecosystem.Python, use.Range, "^")+m.To, append([]string{"poetry", "add", "--lock"}, use.Flags...)...)
			}
		}
	}
	return b.commands()
}
