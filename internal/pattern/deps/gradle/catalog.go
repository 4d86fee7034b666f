package gradle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"pawl/internal/pattern/deps/maven"
)

const catalogSuffix = ".versions.toml"

// catalogEntry has the strings of a version, library or plugin, by their dotted keys. An entry that is only a string
// has the empty key.
type catalogEntry map[string]node

// catalog has the entries of a version catalog, by table and then by alias.
type catalog map[string]map[string]catalogEntry

// parseCatalog uses the parser of the TOML library, because its decoder does not give the positions of values.
func parseCatalog(source string) (catalog, error) {
	var (
		parser unstable.Parser
		table  []string
	)
	c := catalog{}
	for parser.Reset([]byte(source)); parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			c.add(slices.Concat(table, keyOf(expression)), expression.Value())
		} else {
			table = keyOf(expression)
		}
	}
	return c, parser.Error()
}

func keyOf(n *unstable.Node) (key []string) {
	for parts := n.Key(); parts.Next(); {
		key = append(key, string(parts.Node().Data))
	}
	return key
}

func (c catalog) add(key []string, value *unstable.Node) {
	if value.Kind == unstable.InlineTable {
		for fields := value.Children(); fields.Next(); {
			if field := fields.Node(); field.Kind == unstable.KeyValue {
				c.add(slices.Concat(key, keyOf(field)), field.Value())
			}
		}
	}
	if value.Kind != unstable.String || len(key) < 2 {
		return
	}
	table, alias := key[0], key[1]
	if c[table] == nil {
		c[table] = map[string]catalogEntry{}
	}
	if c[table][alias] == nil {
		c[table][alias] = catalogEntry{}
	}
	// The raw range includes the quotes.
	offset := int(value.Raw.Offset) + (int(value.Raw.Length)-len(value.Data))/2
	c[table][alias][strings.Join(key[2:], ".")] = node{kind: plainString, text: string(value.Data), offset: offset}
}

// constraint returns the version under a key, which may be a string or a rich version.
func (e catalogEntry) constraint(key string) node {
	field := func(name string) node { return e[strings.TrimPrefix(key+"."+name, ".")] }
	for _, n := range []node{e[key], field("prefer"), field("strictly"), field("require")} {
		if n.text != "" {
			return n
		}
	}
	return node{}
}

// version returns the version of a library or a plugin, which is empty if the entry has none.
func (c catalog) version(e catalogEntry) (node, error) {
	ref, isRef := e["version.ref"]
	if !isRef {
		return e.constraint("version"), nil
	}
	if c["versions"][ref.text] == nil {
		return node{}, fmt.Errorf("[versions] does not define %s", ref.text)
	}
	return c["versions"][ref.text].constraint(""), nil
}

// accessor returns the name by which scripts refer to an entry of the catalog in a file.
func accessor(file, alias string) string {
	catalogName := strings.TrimSuffix(path.Base(file), catalogSuffix)
	return catalogName + "." + strings.NewReplacer("-", ".", "_", ".").Replace(alias)
}

// addCatalog adds every library of a version catalog, and defines its versions as variables.
func (r *reader) addCatalog(s *script) error {
	c, err := parseCatalog(s.source)
	if err != nil {
		return err
	}
	for alias, entry := range c["versions"] {
		r.variables.define(s, accessor(s.file, "versions."+alias), nodes{entry.constraint("")})
	}
	for _, alias := range slices.Sorted(maps.Keys(c["libraries"])) {
		entry := c["libraries"][alias]
		d := maven.Dependency{File: s.file}
		if d.Name, d.Version = splitCoordinates(text{s.value(entry[""])}); d.Name == "" {
			version, err := c.version(entry)
			d.Name = cmp.Or(entry["module"].text, entry["group"].text+":"+entry["name"].text)
			d.Version, d.Err = s.value(version), err
		}
		if d.Name == ":" {
			d.Name, d.Err = "", errors.New("the library "+alias+" has no module")
		}
		r.libraries[accessor(s.file, alias)] = d
		r.build.Dependencies = append(r.build.Dependencies, d)
	}
	for _, alias := range slices.Sorted(maps.Keys(c["plugins"])) {
		entry := c["plugins"][alias]
		if version, err := c.version(entry); err == nil && version.text != "" && entry["id"].text == springBootPlugin {
			r.add(site{script: s, isBOM: true}, springBootBOM, s.value(version))
		}
	}
	return nil
}

// useCatalog reports whether a name refers to a catalog that was read, whose libraries are all known already.
func (r *reader) useCatalog(at site, reference string) bool {
	library, isLibrary := r.libraries[strings.TrimSuffix(strings.TrimSuffix(reference, ".get"), ".asProvider")]
	if !isLibrary && (len(r.libraries) == 0 || !strings.Contains(reference, ".bundles.")) {
		return false
	}
	if isLibrary && at.isBOM {
		r.boms = append(r.boms, library)
	}
	r.build.Uses.Add(library.Name, at.forProduction) // A bundle has no name, and may contain any library.
	return true
}
