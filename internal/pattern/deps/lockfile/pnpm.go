package lockfile

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"pawl/internal/toolchain"
)

// table is a YAML mapping that is decoded in linear time. A plain map has each of its keys compared with every other.
type table[T any] map[string]T

func (t *table[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("expected keys with values")
	}
	*t = table[T]{}
	for i := 0; i < len(node.Content); i += 2 {
		var value T
		if err := node.Content[i+1].Decode(&value); err != nil {
			return err
		}
		(*t)[node.Content[i].Value] = value
	}
	return nil
}

// pnpmRef is a version, from lockfile version 6 on with the range that it was asked for by.
type pnpmRef struct{ Specifier, Version string }

func (r *pnpmRef) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		r.Version = node.Value
		return nil
	}
	type plain pnpmRef
	return node.Decode((*plain)(r))
}

type pnpmEntry struct {
	Needs      sections[pnpmRef] `yaml:",inline"`
	Specifiers map[string]string
	Peers      map[string]string `yaml:"peerDependencies"`
}

var (
	// pnpmPeers matches what follows a version, and pnpmID a package in any version of the format.
	pnpmPeers = regexp.MustCompile(`\(.*|(\d\.\d+[\w.+-]*?)_.*`)
	pnpmID    = regexp.MustCompile(`^/?((?:@[^/]+/)?[^/@]+)[/@](\d[^/]*)$`)
)

var pnpmTool = nodeTool{
	direct: func(use Use, _ string) ([]string, string) {
		return append([]string{"pnpm", "update"}, option("--dir", use.Member)...), ""
	},
	indirect: func(b *batch, m Move) { b.add(m.Name, "pnpm", "update", "--recursive") },
	override: byVersion("pnpm.overrides"), install: "pnpm install",
}

func readPnpm(p *Project, source string, files toolchain.Files) error {
	var lock struct {
		Version                        string    `yaml:"lockfileVersion"`
		Root                           pnpmEntry `yaml:",inline"`
		Importers, Packages, Snapshots table[pnpmEntry]
	}
	_, err := p.startNode(files)
	// A document before the last one locks pnpm itself.
	source = source[max(0, strings.LastIndex(source, "\n---\n")):]
	if err := cmp.Or(yaml.Unmarshal([]byte(source), &lock), err); err != nil {
		return err
	} else if lock.Version == "" {
		return errors.New("it has no `lockfileVersion`")
	}
	// find takes a package's id, or its name with a reference to a version or, for an alias, to an id.
	find := func(name, ref string) *Package {
		ref = pnpmPeers.ReplaceAllString(ref, "$1")
		if id := pnpmID.FindStringSubmatch(ref); id != nil {
			name, ref = id[1], id[2]
		}
		return p.add(name, ref)
	}
	for _, entries := range []table[pnpmEntry]{lock.Packages, lock.Snapshots} {
		for id, entry := range entries {
			pkg := find("", id)
			if pkg != nil && entry.Peers != nil {
				pkg.Peers = entry.Peers
			}
			for name, ref := range entry.Needs.all() {
				find(name, ref.Version).link(pkg, "")
			}
		}
	}
	if lock.Importers == nil {
		lock.Importers = table[pnpmEntry]{".": lock.Root}
	}
	for member, importer := range sorted(lock.Importers) {
		p.covers = append(p.covers, member)
		if member == "." {
			member = ""
		}
		for name, ref := range importer.Needs.all() {
			find(name, ref.Version).use(nodeUse(member, name, cmp.Or(ref.Specifier, importer.Specifiers[name])))
		}
	}
	p.update = pnpmTool.update(p)
	return nil
}
