package lockfile

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

type yarnEntry struct {
	Sections sections[string] `yaml:",inline"`
	Version  string
	Resolved string
	// Resolution has the form name@protocol:reference. Yarn 1 does not write it.
	Resolution string
	Peers      map[string]string `yaml:"peerDependencies"`

	// pkg is nil unless the entry is a package from a registry.
	pkg *Package
}

// isFromRegistry reports whether the entry is a package from an npm registry.
func (e *yarnEntry) isFromRegistry() bool {
	if e == nil || notRegistry.MatchString(e.Resolved) {
		return false
	}
	_, reference := cutName(e.Resolution)
	return reference == "" || strings.HasPrefix(reference, "npm:")
}

const yarnInstall = "yarn install"

var (
	yarnClassic = nodeTool{
		direct: func(d Declaration, operator string) ([]string, string) { return yarnUpgrade(d), operator },
		// Yarn 1 has no command for an indirect dependency, but keeps the version that a resolution has locked.
		indirect: func(m Move) []string {
			resolve := setFields("resolutions", yarnClassicKeys(m), m.To)
			return append(keeping("package.json", resolve, yarnInstall), yarnInstall)
		},
		leavesCopies: true,
		ignoresRoot:  true,
		override: func(m Move) recipe {
			return recipe{commands: []string{setFields("resolutions", yarnClassicKeys(m), m.To), yarnInstall}}
		},
		install: yarnInstall,
	}
	yarnModern = nodeTool{
		direct:       func(_ Declaration, operator string) ([]string, string) { return []string{"yarn", "up"}, operator },
		indirect:     func(m Move) []string { return []string{shellJoin("yarn", "up", "--recursive", m.Name)} },
		leavesCopies: true,
		override: func(m Move) recipe {
			var keys []string
			for _, r := range m.Ranges {
				keys = append(keys, m.Name+"@npm:"+r.Versions)
			}
			if keys == nil {
				keys = []string{m.Name}
			}
			return recipe{commands: []string{setFields("resolutions", keys, m.To), yarnInstall}}
		},
		install: yarnInstall,
	}
)

// yarnClassicKeys returns the resolutions that select one copy of a package by its parents. For a direct dependency,
// they leave out the parents that do not allow the new version.
func yarnClassicKeys(m Move) (keys []string) {
	for _, r := range m.Ranges {
		if r.Parent != nil && (!m.IsDirect() || ecosystem.NPM.Allows(r.Versions, m.To)) {
			keys = append(keys, "**/"+r.Parent.Name+"/"+m.Name)
		}
	}
	if keys == nil {
		return []string{"**/" + m.Name}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// yarnUpgrade returns Yarn 1's command for upgrading a declaration.
func yarnUpgrade(d Declaration) []string {
	return slices.Concat([]string{"yarn"}, option("workspace", d.Member), []string{"upgrade"})
}

func readYarn(p *Project, source string, files toolchain.Files) error {
	root, err := initNodeProject(p, files)
	if err != nil {
		return err
	}
	var entries yamlMap[*yarnEntry]
	if strings.Contains("\n"+source, "\n__metadata:") {
		p.recipeFor = yarnModern.recipeFunc(p)
		err = yaml.Unmarshal([]byte(source), &entries)
	} else {
		p.recipeFor = yarnClassic.recipeFunc(p)
		entries, err = parseYarnClassic(source)
	}
	if err != nil {
		return err
	}
	members, err := readYarnMembers(p, files, root)
	byDescriptor := addYarnPackages(p, entries)
	byName := p.versionsByName()
	linkYarnPackages(p, entries, byDescriptor, byName)
	root.Name = "" // The root's declarations have no member.
	for _, member := range append([]packageJSON{root}, members...) {
		for name, specifier := range member.all() {
			pkg := byDescriptor[yarnDescriptor(name, specifier)]
			pkg.declare(nodeDeclaration(member.Name, name, specifier, member.isDev(name)))
			if pkg == nil && !member.isDev(name) {
				mayRequire(nil, byName[name])
			}
		}
	}
	return err
}

// yarnDescriptor returns name@range in a form that is the same for all versions of Yarn.
func yarnDescriptor(name, specifier string) string {
	return name + "@" + strings.TrimPrefix(specifier, "npm:")
}

// addYarnPackages adds the packages of a lockfile, and returns them indexed by each descriptor that they satisfy.
func addYarnPackages(p *Project, entries yamlMap[*yarnEntry]) map[string]*Package {
	byDescriptor := map[string]*Package{}
	for descriptors, entry := range entries {
		if !entry.isFromRegistry() {
			continue
		}
		for descriptor := range strings.SplitSeq(descriptors, ",") {
			declaredName, specifier := cutName(strings.Trim(descriptor, `" `))
			if declaredName == "__metadata" || notRegistry.MatchString(specifier) {
				continue
			}
			name, _ := resolveAlias(declaredName, specifier)
			entry.pkg = p.add(name, entry.Version)
			byDescriptor[yarnDescriptor(declaredName, specifier)] = entry.pkg
		}
	}
	return byDescriptor
}

// linkYarnPackages records what each entry of a lockfile requires.
func linkYarnPackages(
	p *Project, entries yamlMap[*yarnEntry], byDescriptor map[string]*Package, byName map[string][]*Package,
) {
	for _, entry := range entries {
		if entry == nil {
			continue
		}
		name, reference := cutName(entry.Resolution)
		parent := entry.pkg
		if dir, ok := strings.CutPrefix(reference, "workspace:"); ok && slices.Contains(p.coveredDirs, dir) {
			continue // Unlike this entry, the member's manifest tells dev dependencies from the others.
		} else if strings.HasPrefix(reference, "patch:") {
			parent = p.byID[packageID{name, entry.Version}]
		}
		for name, specifier := range entry.Sections.all() {
			pkg := byDescriptor[yarnDescriptor(name, specifier)]
			pkg.requiredBy(parent, nodeRange(specifier))
			if pkg == nil {
				mayRequire(parent, byName[name]) // A resolution has replaced the descriptor.
			}
		}
		if entry.pkg != nil {
			entry.pkg.Peers = entry.Peers
		}
		for name := range entry.Peers {
			mayRequire(parent, byName[name])
		}
	}
}

// readYarnMembers reads the manifests of the workspace's members.
func readYarnMembers(p *Project, files toolchain.Files, root packageJSON) (members []packageJSON, err error) {
	// The field is a list, an object that contains a list, or absent, so at least one of these calls fails.
	var workspaces struct{ Packages []string }
	_ = json.Unmarshal(root.Workspaces, &workspaces.Packages)
	_ = json.Unmarshal(root.Workspaces, &workspaces)
	for _, file := range p.findBelow(files, "package.json") {
		isMember := slices.ContainsFunc(workspaces.Packages, func(pattern string) bool {
			return doublestar.MatchUnvalidated(path.Join(pattern, "package.json"), file)
		})
		if !isMember {
			continue
		}
		member, err := readManifest[packageJSON](p, files, file, json.Unmarshal)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
		p.coveredDirs = append(p.coveredDirs, path.Dir(file))
	}
	return members, nil
}

// yarnField matches the indentation, the key and the value of a field in Yarn 1's format.
var yarnField = regexp.MustCompile(`^( +)"?([^" ]+?)"?(?::| "?(.*?)"?)$`)

// parseYarnClassic reads Yarn 1's own format, which only looks like YAML.
func parseYarnClassic(source string) (yamlMap[*yarnEntry], error) {
	var (
		entries = yamlMap[*yarnEntry]{}
		entry   *yarnEntry
	)
	for i, line := range strings.Split(source, "\n") {
		line = strings.TrimRight(line, " \t")
		field := yarnField.FindStringSubmatch(line)
		switch {
		case line == "", line[0] == '#':
		case line[0] != ' ' && strings.HasSuffix(line, ":") && strings.Contains(line, "@"):
			entry = &yarnEntry{Sections: sections[string]{Dependencies: map[string]string{}}}
			entries[strings.TrimSuffix(line, ":")] = entry
		case field == nil || entry == nil:
			return nil, fmt.Errorf("line %d is not in Yarn's format", i+1)
		case len(field[1]) > 2:
			entry.Sections.Dependencies[field[2]] = field[3]
		case field[2] == "version":
			entry.Version = field[3]
		case field[2] == "resolved":
			entry.Resolved = field[3]
		}
	}
	return entries, nil
}
