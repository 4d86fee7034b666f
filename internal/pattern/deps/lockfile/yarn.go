package lockfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"pawl/internal/toolchain"
)

type yarnEntry struct {
	Needs    sections[string] `yaml:",inline"`
	Version  string
	Resolved string
	// Resolution is name@protocol:reference. Yarn 1 has none.
	Resolution string
	Peers      map[string]string `yaml:"peerDependencies"`
}

var (
	yarnClassic = nodeTool{
		direct: func(use Use, operator string) ([]string, string) {
			return slices.Concat([]string{"yarn"}, option("workspace", use.Member), []string{"upgrade"}), operator
		},
		// It updates an indirect dependency only with one that leads to it.
		indirect: func(b *batch, m Move) {
			for _, root := range m.Through() {
				b.add(root.Uses[0].As, slices.Concat([]string{"yarn"}, option("workspace", root.Uses[0].Member), []string{"upgrade"})...)
			}
		},
		override: byParent("**/"), install: "yarn install",
	}
	yarnModern = nodeTool{
		direct:   func(_ Use, operator string) ([]string, string) { return []string{"yarn", "up"}, operator },
		indirect: func(b *batch, m Move) { b.add(m.Name, "yarn", "up", "--recursive") },
		override: byParent(""), install: "yarn install",
	}
)

func readYarn(p *Project, source string, files toolchain.Files) error {
	root, err := p.startNode(files)
	if err != nil {
		return err
	}
	var entries table[*yarnEntry]
	if strings.Contains("\n"+source, "\n__metadata:") {
		p.update, err = yarnModern.update(p), yaml.Unmarshal([]byte(source), &entries)
	} else {
		p.update = yarnClassic.update(p)
		entries, err = parseYarnClassic(source)
	}
	if err != nil {
		return err
	}

	// asked holds each package under every name@range that it answers.
	asked, installed := map[string]*Package{}, map[*yarnEntry]*Package{}
	key := func(name, wanted string) string { return name + "@" + strings.TrimPrefix(wanted, "npm:") }
	for descriptors, entry := range entries {
		if _, from := splitAt(cmp.Or(entry, &yarnEntry{}).Resolution); entry == nil || from != "" && !strings.HasPrefix(from, "npm:") || notRegistry.MatchString(entry.Resolved) {
			continue
		}
		for descriptor := range strings.SplitSeq(descriptors, ",") {
			as, declared := splitAt(strings.Trim(descriptor, `" `))
			if name, _ := unalias(as, declared); as != "__metadata" && !notRegistry.MatchString(declared) {
				installed[entry] = p.add(name, entry.Version)
				asked[key(as, declared)] = installed[entry]
			}
		}
	}
	for entry, pkg := range installed {
		if pkg != nil {
			pkg.Peers = entry.Peers
		}
		for name, declared := range entry.Needs.all() {
			asked[key(name, declared)].link(pkg, nodeUse("", name, declared).Range)
		}
	}
	members, err := p.yarnMembers(files, root)
	root.Name = ""
	for _, member := range append([]packageJSON{root}, members...) {
		for name, declared := range member.all() {
			asked[key(name, declared)].use(nodeUse(member.Name, name, declared))
		}
	}
	return err
}

// yarnMembers reads the manifests of the workspace's members.
func (p *Project) yarnMembers(files toolchain.Files, root packageJSON) (members []packageJSON, err error) {
	var workspaces struct{ Packages []string }
	// It is a list, a table that holds one, or absent.
	_, _ = json.Unmarshal(root.Workspaces, &workspaces.Packages), json.Unmarshal(root.Workspaces, &workspaces)
	for _, file := range p.below(files, "package.json") {
		if !slices.ContainsFunc(workspaces.Packages, func(pattern string) bool {
			return doublestar.MatchUnvalidated(path.Join(pattern, "package.json"), file)
		}) {
			continue
		}
		member, err := manifest[packageJSON](p, files, file, json.Unmarshal)
		if err != nil {
			return nil, err
		}
		members, p.covers = append(members, member), append(p.covers, path.Dir(file))
	}
	return members, nil
}

var yarnField = regexp.MustCompile(`^( +)"?([^" ]+?)"?(?::| "?(.*?)"?)$`)

// parseYarnClassic reads Yarn 1's own format, which only looks like YAML.
func parseYarnClassic(source string) (table[*yarnEntry], error) {
	var (
		entries = table[*yarnEntry]{}
		entry   *yarnEntry
	)
	for i, line := range strings.Split(source, "\n") {
		line = strings.TrimRight(line, " \t")
		field := yarnField.FindStringSubmatch(line)
		switch {
		case line == "", line[0] == '#':
		case line[0] != ' ' && strings.HasSuffix(line, ":") && strings.Contains(line, "@"):
			entry = &yarnEntry{Needs: sections[string]{Dependencies: map[string]string{}}}
			entries[strings.TrimSuffix(line, ":")] = entry
		case field == nil || entry == nil:
			return nil, fmt.Errorf("line %d is not in Yarn's format", i+1)
		case len(field[1]) > 2:
			entry.Needs.Dependencies[field[2]] = field[3]
		case field[2] == "version":
			entry.Version = field[3]
		case field[2] == "resolved":
			entry.Resolved = field[3]
		}
	}
	return entries, nil
}
