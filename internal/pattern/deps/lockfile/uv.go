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
		if folder != "" {
			p.covers = append(p.covers, folder)
		}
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
					use.delicate = declared[i].Marker != "" || strings.Contains(use.Range, "<") || strings.Contains(use.Range, ",")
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
func updateUV(moves []Move) (p recipe) {
	var b batch
	lock := []string{"uv", "lock"}
	for _, m := range moves {
		for _, use := range m.Uses {
			switch {
			case use.Range == "", ecosystem.Python.Allows(use.Range, m.To):
			case use.delicate:
				p.byHand = "pyproject.toml"
			default:
				operator := map[string]string{"": "==", "~": "~=", ">": ">="}[operator(ecosystem.Python, use.Range, ">")]
				b.add(use.As+operator+m.To, slices.Concat([]string{"uv", "add"}, option("--package", use.Member), use.Flags)...)
			}
		}
		lock = append(lock, "--upgrade-package", m.Name+"=="+m.To)
	}
	p.commands = append(b.commands(), words(lock...))
	return p
}
