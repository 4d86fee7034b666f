package lockfile

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// This file holds what npm, pnpm and Yarn have in common.

// sections are the kinds of dependency that are installed, each by name.
type sections[T any] struct {
	Dependencies         map[string]T `json:"dependencies" yaml:"dependencies"`
	DevDependencies      map[string]T `json:"devDependencies" yaml:"devDependencies"`
	OptionalDependencies map[string]T `json:"optionalDependencies" yaml:"optionalDependencies"`
}

// all yields every dependency, in order of name.
func (s sections[T]) all() iter.Seq2[string, T] {
	merged := map[string]T{}
	for _, section := range []map[string]T{s.DevDependencies, s.Dependencies, s.OptionalDependencies} {
		maps.Copy(merged, section)
	}
	return sorted(merged)
}

// sorted yields a map in order of key, so that the same lockfile always gives the same report.
func sorted[T any](m map[string]T) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

type packageJSON struct {
	sections[string]
	Name string
	// These have more than one shape.
	Engines, Workspaces json.RawMessage
}

// startNode reads the root's package.json.
func (p *Project) startNode(files toolchain.Files) (packageJSON, error) {
	root, err := manifest[packageJSON](p, files, "package.json", json.Unmarshal)
	var engines struct{ Node string }
	_ = json.Unmarshal(root.Engines, &engines) // An old form is a list, which npm passes over too.
	p.Floor = ecosystem.NPM.Floor(engines.Node)
	p.covers, p.before = []string{"."}, "export npm_config_ignore_scripts=true YARN_ENABLE_SCRIPTS=false YARN_IGNORE_SCRIPTS=true YARN_ENABLE_IMMUTABLE_INSTALLS=false"
	return root, err
}

// splitAt divides name@rest. A scope's own @ does not count.
func splitAt(s string) (name, rest string) {
	if at := strings.Index(s[min(1, len(s)):], "@"); at >= 0 {
		return s[:at+1], s[at+2:]
	}
	return s, ""
}

// unalias returns the package and the range behind a dependency, which may be written npm:name@range.
func unalias(as, declared string) (name, wanted string) {
	rest, prefixed := strings.CutPrefix(declared, "npm:")
	if name, wanted := splitAt(rest); prefixed && wanted != "" {
		return name, wanted
	}
	return as, rest
}

func nodeUse(member, as, declared string) Use {
	_, wanted := unalias(as, declared)
	return Use{Member: member, As: as, Range: wanted, delicate: strings.HasPrefix(declared, "catalog:")}
}

// nodeTool is how one of the three is told of an update.
type nodeTool struct {
	// direct returns the command that changes one declaration, and what goes before the version.
	direct func(use Use, operator string) (command []string, prefix string)
	// indirect updates a package within the ranges that others ask for.
	indirect func(b *batch, m Move)
	// override is the key of package.json that forces a version on the one copy of a package, and install applies that.
	override func(m Move) string
	install  string
}

func (t nodeTool) update(p *Project) func([]Move) recipe {
	return func(moves []Move) recipe {
		var (
			b     batch
			after recipe
		)
		for _, m := range moves {
			switch {
			case p.Held(m):
				b.add(t.override(m)+"="+m.To, "npm", "pkg", "set")
				after.commands = []string{t.install}
			case !m.Direct():
				t.indirect(&b, m)
			}
			for _, use := range m.Uses {
				if use.delicate {
					after = recipe{commands: []string{t.install}, byHand: "pnpm-workspace.yaml"}
					continue
				}
				command, prefix := t.direct(use, operator(ecosystem.NPM, use.Range, "^"))
				if use.As != m.Name {
					prefix = "npm:" + m.Name + "@" + prefix
				}
				b.add(use.As+"@"+prefix+m.To, command...)
			}
		}
		return recipe{append(b.commands(), after.commands...), after.byHand}
	}
}

// byVersion returns an override that picks the copy by its version.
func byVersion(key string) func(Move) string {
	return func(m Move) string { return key + "[" + m.Name + "@" + m.Version + "]" }
}

// byParent returns an override that picks it by what asks for it.
func byParent(prefix string) func(Move) string {
	return func(m Move) string {
		parent := ""
		if len(m.Parents) > 0 {
			parent = slices.MinFunc(m.Parents, func(a, b *Package) int { return strings.Compare(a.Name, b.Name) }).Name + "/"
		}
		return "resolutions[" + prefix + parent + m.Name + "]"
	}
}
