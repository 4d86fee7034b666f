package lockfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// yamlMap is a YAML mapping that decodes in linear time. For a plain map, the decoder compares each key with every
// other key.
type yamlMap[T any] map[string]T

func (t *yamlMap[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("expected keys with values")
	}
	*t = yamlMap[T]{}
	for i := 0; i < len(node.Content); i += 2 {
		var value T
		if err := node.Content[i+1].Decode(&value); err != nil {
			return err
		}
		(*t)[node.Content[i].Value] = value
	}
	return nil
}

// pnpmRef refers to a version. From lockfile version 6, it also has the specifier that requested that version.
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
	Sections   sections[pnpmRef] `yaml:",inline"`
	Specifiers map[string]string
	Peers      map[string]string `yaml:"peerDependencies"`
}

var (
	// pnpmPeers matches the list of peers that follows a version.
	pnpmPeers = regexp.MustCompile(`\(.*|(\d\.\d+[\w.+-]*?)_.*`)
	// pnpmID matches the name and version in a package's ID, in every version of the lockfile format.
	pnpmID = regexp.MustCompile(`^/?((?:@[^/]+/)?[^/@]+)[/@](\d[^/]*)$`)
)

// pnpmSettings is the file with a workspace's catalogs and, from pnpm 11, with its overrides.
const pnpmSettings = "pnpm-workspace.yaml"

// pnpmTool returns the commands for a project with some number of workspace members, including the root.
// overridesFile is the file from which the project's pnpm reads overrides.
func pnpmTool(p *Project, members int, overridesFile string) nodeTool {
	const install = "pnpm install"
	return nodeTool{
		direct: func(d Declaration, _ string) ([]string, string) {
			return append([]string{"pnpm", "update"}, option("--dir", d.Member)...), ""
		},
		indirect: func(m Move) []string {
			command := []string{"pnpm", "update", m.Name}
			// Outside a workspace, --recursive makes pnpm look only at direct dependencies.
			if members > 1 {
				command = []string{"pnpm", "update", "--recursive", m.Name}
			}
			// If the name is also that of a direct dependency, pnpm 10 looks only below those that it is given.
			if slices.ContainsFunc(p.versionsByName()[m.Name], (*Package).IsDirect) {
				for _, ancestor := range m.BroughtInBy() {
					command = append(command, ancestor.Declarations[0].Name)
				}
			}
			return []string{shellJoin(command...)}
		},
		override: func(m Move) recipe {
			key := m.Name + "@" + m.Version
			if overridesFile == "package.json" {
				return recipe{commands: []string{setFields("pnpm.overrides", []string{key}, m.To), install}}
			}
			edit := overridesFile + `, by adding "` + key + `": "` + m.To + `" to the overrides`
			return recipe{commands: []string{install}, manualEdit: edit}
		},
		install: install,
	}
}

// pnpmOverridesFile returns the file from which a project's pnpm reads overrides, or a description of both candidates.
func pnpmOverridesFile(p *Project, files toolchain.Files, root packageJSON, lockVersion string) string {
	// pnpm reports a broken file itself.
	settings, _ := readManifest[struct{ Overrides map[string]string }](p, files, pnpmSettings, yaml.Unmarshal)
	version, isPinned := strings.CutPrefix(root.PackageManager, "pnpm@")
	switch {
	case settings.Overrides != nil, isPinned && !ecosystem.RaisesMinimum(version, "11"):
		return pnpmSettings
	case isPinned, root.Pnpm != nil, ecosystem.RaisesMinimum(lockVersion, "9"):
		return "package.json"
	default:
		return pnpmSettings + " (before pnpm 11, under pnpm in package.json)"
	}
}

func readPnpm(p *Project, source string, files toolchain.Files) error {
	var lock struct {
		Version                        string    `yaml:"lockfileVersion"`
		Root                           pnpmEntry `yaml:",inline"`
		Importers, Packages, Snapshots yamlMap[pnpmEntry]
	}
	// Only the last YAML document describes the project. An earlier one locks the version of pnpm itself.
	source = source[max(0, strings.LastIndex(source, "\n---\n")):]
	if err := yaml.Unmarshal([]byte(source), &lock); err != nil {
		return err
	}
	root, err := initNodeProject(p, files)
	if err != nil {
		return err
	}
	if lock.Version == "" {
		return errors.New("it has no `lockfileVersion`")
	}
	// find returns the package for a reference. The reference is a version of the named package, or else a complete ID,
	// as it is for an alias.
	find := func(name, ref string) *Package {
		ref = pnpmPeers.ReplaceAllString(ref, "$1")
		if id := pnpmID.FindStringSubmatch(ref); id != nil {
			name, ref = id[1], id[2]
		}
		return p.add(name, ref)
	}
	for _, entries := range []yamlMap[pnpmEntry]{lock.Packages, lock.Snapshots} {
		for id, entry := range entries {
			pkg := find("", id)
			if pkg != nil && entry.Peers != nil {
				pkg.Peers = entry.Peers
			}
			for name, ref := range entry.Sections.all() {
				find(name, ref.Version).requiredBy(pkg, "")
			}
		}
	}
	if lock.Importers == nil {
		lock.Importers = yamlMap[pnpmEntry]{".": lock.Root}
	}
	for member, importer := range sorted(lock.Importers) {
		p.coveredDirs = append(p.coveredDirs, member)
		// A broken manifest is reported when it is checked itself.
		manifest, _ := readManifest[packageJSON](p, files, path.Join(member, "package.json"), json.Unmarshal)
		if member == "." {
			member = ""
		}
		for name, ref := range importer.Sections.all() {
			specifier := cmp.Or(ref.Specifier, importer.Specifiers[name])
			dev := importer.Sections.isDev(name) && manifest.isDev(name)
			find(name, ref.Version).declare(nodeDeclaration(member, name, specifier, dev))
		}
	}
	p.recipeFor = pnpmTool(p, len(lock.Importers), pnpmOverridesFile(p, files, root, lock.Version)).recipeFunc(p)
	return nil
}
