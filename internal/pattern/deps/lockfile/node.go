package lockfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// This file contains what npm, pnpm and Yarn have in common.

var nodeFiles = fileSet{
	ecosystem: ecosystem.NPM,
	formats: []format{
		{named(`(package-lock|npm-shrinkwrap)\.json`), readNPM},
		{named(`pnpm-lock\.yaml`), readPnpm},
		{named(`yarn\.lock`), readYarn},
	},
	manifests: map[string]*regexp.Regexp{
		"package.json": regexp.MustCompile(`"(d|devD|optionalD)ependencies"\s*:\s*\{\s*"`),
	},
}

// notRegistry matches the URLs of local directories and git repositories.
var notRegistry = regexp.MustCompile(`^(git|file:|link:|ssh:)|\.git(#|$)|/tar\.gz/`)

// sections are the kinds of dependency that get installed, each indexed by name.
type sections[T any] struct {
	Dependencies         map[string]T `json:"dependencies" yaml:"dependencies"`
	DevDependencies      map[string]T `json:"devDependencies" yaml:"devDependencies"`
	OptionalDependencies map[string]T `json:"optionalDependencies" yaml:"optionalDependencies"`
}

// all iterates over every dependency, in order of name.
func (s sections[T]) all() iter.Seq2[string, T] {
	merged := map[string]T{}
	for _, section := range []map[string]T{s.DevDependencies, s.Dependencies, s.OptionalDependencies} {
		maps.Copy(merged, section)
	}
	return sorted(merged)
}

// isDev reports whether a name is among the dev dependencies, and in no other section.
func (s sections[T]) isDev(name string) bool {
	_, required := s.Dependencies[name]
	_, optional := s.OptionalDependencies[name]
	return !required && !optional
}

type packageJSON struct {
	sections[string]
	PeerDependencies map[string]string
	Name             string
	// PackageManager has the form name@version.
	PackageManager string
	// Pnpm has the settings of pnpm before version 11.
	Pnpm json.RawMessage
	// Engines is an object, or in old packages a list.
	Engines json.RawMessage
	// Workspaces is a list, or an object that contains one.
	Workspaces json.RawMessage
}

// initNodeProject sets the fields that all Node projects share, and returns the root's package.json.
func initNodeProject(p *Project, files toolchain.Files) (packageJSON, error) {
	root, err := readManifest[packageJSON](p, files, "package.json", json.Unmarshal)
	var engines struct{ Node string }
	_ = json.Unmarshal(root.Engines, &engines) // npm also ignores a list.
	p.MinLanguage = ecosystem.NPM.LowerBound(engines.Node)
	p.coveredDirs = []string{"."}
	p.scriptPrefix = "export npm_config_ignore_scripts=true pnpm_config_ignore_scripts=true " +
		"YARN_ENABLE_SCRIPTS=false YARN_IGNORE_SCRIPTS=true YARN_ENABLE_IMMUTABLE_INSTALLS=false"
	members := sync.OnceValue(func() []string { return nodeMemberNames(p, files) })
	p.checkManifest = func(source string) error { return checkPackageJSON(p, source, members) }
	return root, err
}

// checkPackageJSON returns an error if a package.json requires a registry package that the lockfile does not have.
// members returns the names of the workspace's own packages.
func checkPackageJSON(p *Project, source string, members func() []string) error {
	var manifest packageJSON
	if err := json.Unmarshal([]byte(source), &manifest); err != nil {
		return err
	}
	for _, pkg := range p.Packages {
		delete(manifest.Dependencies, pkg.Name)
		delete(manifest.DevDependencies, pkg.Name)
	}
	manifest.OptionalDependencies = nil
	var missing []string
	for name, specifier := range manifest.all() {
		if !strings.ContainsAny(specifier, ":/") && !slices.Contains(members(), name) {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return fmt.Errorf("%s does not have %s: install, and commit it", p.File, text.List(missing))
	}
	return nil
}

func nodeMemberNames(p *Project, files toolchain.Files) (names []string) {
	for _, dir := range p.coveredDirs {
		// A broken manifest is reported when it is checked itself.
		member, _ := readManifest[packageJSON](p, files, path.Join(dir, "package.json"), json.Unmarshal)
		names = append(names, member.Name)
	}
	return names
}

// cutName splits name@rest. The @ that starts a scope is part of the name.
func cutName(s string) (name, rest string) {
	if at := strings.Index(s[min(1, len(s)):], "@"); at >= 0 {
		return s[:at+1], s[at+2:]
	}
	return s, ""
}

// resolveAlias returns the real name and the range of a dependency, whose specifier may be npm:name@range.
func resolveAlias(declaredName, specifier string) (name, versionRange string) {
	rest, prefixed := strings.CutPrefix(specifier, "npm:")
	if name, versionRange := cutName(rest); prefixed && versionRange != "" {
		return name, versionRange
	}
	return declaredName, rest
}

// nodeRange returns the version range in a dependency's specifier.
func nodeRange(specifier string) string {
	_, versionRange := resolveAlias("", specifier)
	return versionRange
}

func nodeDeclaration(member, name, specifier string, dev bool) Declaration {
	inCatalog := strings.HasPrefix(specifier, "catalog:")
	return Declaration{Member: member, Name: name, Range: nodeRange(specifier), dev: dev, manual: inCatalog}
}

// isDev reports whether only a member's tests and tools use one of its dependencies. A library lists its peers among
// its dev dependencies too, but its own code uses them.
func (m packageJSON) isDev(name string) bool {
	_, isPeer := m.PeerDependencies[name]
	return !isPeer && m.sections.isDev(name)
}

// nodeTool describes the commands of one package manager.
type nodeTool struct {
	// direct returns the command that changes a declaration, and the prefix for the version in its argument.
	direct func(d Declaration, operator string) (command []string, prefix string)
	// indirect returns the commands that update a package within the ranges that its parents allow.
	indirect func(m Move) []string
	// leavesCopies means that the direct command does not move the parents that share the old version of a package.
	leavesCopies bool
	// ignoresRoot means that the direct command for a workspace member undoes the root's overrides until install runs.
	ignoresRoot bool
	// override returns the recipe that forces a version on one copy of a package.
	override func(m Move) recipe
	// install is the command that applies a manual edit.
	install string
}

// recipeFunc returns the recipeFor function of a project that uses the tool.
func (t nodeTool) recipeFunc(p *Project) func([]Move) recipe {
	return func(moves []Move) (r recipe) {
		var b batch
		for _, m := range moves {
			canFollow := func(r Range) bool { return !p.blocks(r, m) }
			switch {
			case p.NeedsOverride(m):
				forced := t.override(m)
				r.commands, r.manualEdit = append(r.commands, forced.commands...), cmp.Or(r.manualEdit, forced.manualEdit)
			case !m.IsDirect(), t.leavesCopies && slices.ContainsFunc(m.Ranges, canFollow):
				r.commands = append(r.commands, t.indirect(m)...)
			}
			for _, d := range m.Declarations {
				if d.manual {
					r.manualEdit = pnpmSettings
					r.commands = append(r.commands, t.install)
					continue
				}
				if t.ignoresRoot && d.Member != "" {
					r.commands = append(r.commands, t.install)
				}
				command, prefix := t.direct(d, rangeOperator(ecosystem.NPM, d.Range, "^"))
				if d.Name != m.Name {
					prefix = "npm:" + m.Name + "@" + prefix
				}
				b.add(d.Name+"@"+prefix+m.To, command...)
			}
		}
		r.commands = append(b.commands(), r.commands...)
		return r
	}
}

// setFields returns the command that sets some fields of one object in package.json to the same value.
func setFields(object string, keys []string, value string) string {
	command := []string{"npm", "pkg", "set"}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		command = append(command, object+"["+key+"]="+value)
	}
	return shellJoin(command...)
}
