package lockfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"strings"

	"pawl/internal/toolchain"
)

type npmEntry struct {
	sections[string]
	Name, Version, Resolved string
	PeerDependencies        map[string]string
}

// npmNested is an entry of lockfile version 1.
type npmNested struct {
	Version, Resolved string
	Requires          map[string]string
	Dependencies      map[string]npmNested
}

// notRegistry matches the addresses of folders and of git repositories.
var notRegistry = regexp.MustCompile(`^(git|file:|link:|ssh:)|\.git(#|$)|/tar\.gz/`)

var npmTool = nodeTool{
	direct: func(use Use, operator string) ([]string, string) {
		style := map[string]string{"": "--save-exact", "~": "--save-prefix=~"}[operator]
		return append([]string{"npm", "install", style}, option("--workspace", use.Member)...), ""
	},
	indirect: func(b *batch, m Move) { b.add(m.Name, "npm", "update") },
	override: byVersion("overrides"), install: "npm install",
}

func readNPM(p *Project, source string, files toolchain.Files) error {
	var lock struct {
		LockfileVersion int
		Packages        map[string]npmEntry
		Dependencies    map[string]npmNested
	}
	root, err := p.startNode(files)
	if err := cmp.Or(json.Unmarshal([]byte(source), &lock), err); err != nil {
		return err
	}
	if lock.Packages == nil {
		if lock.LockfileVersion == 0 && lock.Dependencies == nil {
			return errors.New("it has no `lockfileVersion`")
		}
		lock.Packages = map[string]npmEntry{}
		flatten(lock.Packages, "", lock.Dependencies)
	}
	if top := lock.Packages[""]; top.Dependencies == nil && top.DevDependencies == nil {
		lock.Packages[""] = npmEntry{sections: root.sections}
	}

	installed := map[string]*Package{}
	for place, entry := range lock.Packages {
		if at := strings.LastIndex(place, "node_modules/"); at >= 0 && !notRegistry.MatchString(entry.Resolved) {
			if installed[place] = p.add(cmp.Or(entry.Name, place[at+len("node_modules/"):]), entry.Version); installed[place] != nil {
				installed[place].Peers = entry.PeerDependencies
			}
		}
	}
	for place, entry := range sorted(lock.Packages) {
		if !strings.Contains(place, "node_modules/") {
			p.covers = append(p.covers, place)
		}
		for name, declared := range entry.all() {
			if pkg := installed[resolve(lock.Packages, place, name)]; strings.Contains(place, "node_modules/") {
				pkg.link(installed[place], nodeUse("", name, declared).Range)
			} else {
				pkg.use(nodeUse(place, name, declared))
			}
		}
		for name := range entry.PeerDependencies {
			installed[resolve(lock.Packages, place, name)].link(installed[place], "")
		}
	}
	p.update = npmTool.update(p)
	return nil
}

func flatten(flat map[string]npmEntry, parent string, nested map[string]npmNested) {
	for as, entry := range nested {
		place := path.Join(parent, "node_modules", as)
		name, version := unalias(as, entry.Version)
		flat[place] = npmEntry{Name: name, Version: version, Resolved: entry.Resolved, sections: sections[string]{Dependencies: entry.Requires}}
		flatten(flat, place, entry.Dependencies)
	}
}

// resolve finds a package as Node does: in the nearest node_modules.
func resolve(entries map[string]npmEntry, from, name string) string {
	for {
		place := path.Join(from, "node_modules", name)
		if _, ok := entries[place]; ok || from == path.Dir(from) {
			return place
		}
		from = path.Dir(from)
	}
}
