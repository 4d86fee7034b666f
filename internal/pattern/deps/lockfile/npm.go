package lockfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"strings"

	"pawl/internal/toolchain"
)

const nodeModules = "node_modules/"

// npmEntry is a package in lockfile version 2 or 3, where the entries are indexed by directory.
type npmEntry struct {
	sections[string]
	Name, Version, Resolved string
	PeerDependencies        map[string]string
}

// npmV1Entry is a package in lockfile version 1, where the entries are nested.
type npmV1Entry struct {
	Version, Resolved string
	Requires          map[string]string
	Dependencies      map[string]npmV1Entry
}

var npmTool = nodeTool{
	direct: func(d Declaration, operator string) ([]string, string) {
		style := map[string]string{"": "--save-exact", "~": "--save-prefix=~"}[operator]
		return append([]string{"npm", "install", style}, option("--workspace", d.Member)...), ""
	},
	indirect: func(m Move) []string { return []string{shellJoin("npm", "update", m.Name)} },
	// In a workspace, `npm install` keeps a locked version that a new override rules out.
	override: func(m Move) recipe {
		set := setFields("overrides", []string{m.Name + "@" + m.Version}, m.To)
		return recipe{commands: []string{set, shellJoin("npm", "update", m.Name)}}
	},
	install: "npm install",
}

func readNPM(p *Project, source string, files toolchain.Files) error {
	entries, err := parseNPM(source)
	if err != nil {
		return err
	}
	root, err := initNodeProject(p, files)
	if err != nil {
		return err
	}
	if top := entries[""]; top.Dependencies == nil && top.DevDependencies == nil {
		entries[""] = npmEntry{sections: root.sections, PeerDependencies: root.PeerDependencies}
	}

	installed := map[string]*Package{}
	for dir, entry := range entries {
		at := strings.LastIndex(dir, nodeModules)
		if at < 0 || notRegistry.MatchString(entry.Resolved) {
			continue
		}
		if pkg := p.add(cmp.Or(entry.Name, dir[at+len(nodeModules):]), entry.Version); pkg != nil {
			pkg.Peers = entry.PeerDependencies
			installed[dir] = pkg
		}
	}
	for dir, entry := range sorted(entries) {
		isMember := !strings.Contains(dir, nodeModules)
		if isMember {
			p.coveredDirs = append(p.coveredDirs, dir)
		}
		for name, specifier := range entry.all() {
			pkg := installed[resolveModule(entries, dir, name)]
			if isMember {
				pkg.declare(nodeDeclaration(dir, name, specifier, entry.isDev(name)))
			} else {
				pkg.requiredBy(installed[dir], nodeRange(specifier))
			}
		}
		for name := range entry.PeerDependencies {
			installed[resolveModule(entries, dir, name)].requiredBy(installed[dir], "")
		}
	}
	p.recipeFor = npmTool.recipeFunc(p)
	return nil
}

// parseNPM returns the entries of a lockfile of any version, indexed by directory.
func parseNPM(source string) (map[string]npmEntry, error) {
	var lock struct {
		LockfileVersion int
		Packages        map[string]npmEntry
		Dependencies    map[string]npmV1Entry
	}
	switch err := json.Unmarshal([]byte(source), &lock); {
	case err != nil:
		return nil, err
	case lock.Packages != nil:
		return lock.Packages, nil
	case lock.LockfileVersion == 0 && lock.Dependencies == nil:
		return nil, errors.New("it has no `lockfileVersion`")
	}
	entries := map[string]npmEntry{}
	flattenV1(entries, "", lock.Dependencies)
	return entries, nil
}

func flattenV1(flat map[string]npmEntry, parentDir string, nested map[string]npmV1Entry) {
	for declaredName, entry := range nested {
		dir := path.Join(parentDir, nodeModules, declaredName)
		name, version := resolveAlias(declaredName, entry.Version)
		flat[dir] = npmEntry{
			sections: sections[string]{Dependencies: entry.Requires},
			Name:     name,
			Version:  version,
			Resolved: entry.Resolved,
		}
		flattenV1(flat, dir, entry.Dependencies)
	}
}

// resolveModule returns the directory in which Node finds a package: the nearest node_modules that contains it.
func resolveModule(entries map[string]npmEntry, from, name string) string {
	for {
		dir := path.Join(from, nodeModules, name)
		if _, ok := entries[dir]; ok || from == path.Dir(from) {
			return dir
		}
		from = path.Dir(from)
	}
}
