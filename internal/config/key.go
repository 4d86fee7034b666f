package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/text"
)

// A key is one entry of a key table. The reader, the JSON schema and the reference page are all built from it.
type key struct {
	name string
	// value is the key's type, bound to the variable that receives what the user wrote.
	value value
	// about says what the key does, in Markdown sentences.
	about string
	// required marks the key as required in the schema and the reference. Readers check for required keys
	// themselves, so that each message can say what to write.
	required bool
	// byDefault says what applies if the key is left out.
	byDefault string
	// example is a valid value, as one line of YAML.
	example string
}

// description returns the text that editors show for the key.
func (k key) description() string {
	if k.byDefault == "" {
		return k.about
	}
	return k.about + " Default: " + k.byDefault + "."
}

// A table is a mapping with a fixed set of keys, which the user may write in any letter case.
type table struct {
	keys []key
	// forbidden lists keys that are valid only in another file. They are never suggested.
	forbidden []string
	// whyForbidden is the error message for a forbidden key.
	whyForbidden string
	// ignored lists keys that are accepted and have no effect.
	ignored []string
}

func tableOf(keys []key) table { return table{keys: keys} }

// forbidding returns a table that rejects the named keys with the given message.
func (t table) forbidding(why string, names ...string) table {
	t.forbidden, t.whyForbidden = names, why
	return t
}

// ignoring returns a table that accepts the named keys with any value.
func (t table) ignoring(names []string) table {
	t.ignored = names
	return t
}

func (t table) read(d *decoder, node ast.Node) error {
	seen := map[string]bool{}
	return d.readEntries(node, func(name string) reader {
		name = strings.ToLower(name)
		i := slices.IndexFunc(t.keys, func(k key) bool { return k.name == name })
		switch {
		case slices.Contains(t.forbidden, name):
			return reject(t.whyForbidden)
		case i < 0 && slices.Contains(t.ignored, name):
			return func(*decoder, ast.Node) error { return nil }
		case i < 0:
			return reject("unknown key. " + suggest(name, t.sortedNames()))
		case seen[name]:
			return reject("this key is given twice")
		}
		seen[name] = true
		return t.keys[i].value.read
	})
}

func (t table) sortedNames() []string {
	names := make([]string, len(t.keys))
	for i, k := range t.keys {
		names[i] = k.name
	}
	slices.Sort(names)
	return names
}

func (t table) schema() *jsonschema.Schema {
	nothing := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	s := objectSchema(nothing)
	s.Properties = map[string]*jsonschema.Schema{}
	for _, k := range t.keys {
		property := k.value.schema()
		property.Description = k.description()
		s.Properties[k.name] = property
		s.PropertyOrder = append(s.PropertyOrder, k.name)
		if k.required {
			s.Required = append(s.Required, k.name)
			notBlank(s)
		}
	}
	return s
}

func (t table) typeName() string { return "mapping" }

func (t table) nested() []key { return t.keys }

// suggest returns a sentence that offers the known word closest to word, or else lists all known words.
func suggest(word string, known []string) string {
	return cmp.Or(text.DidYouMean(word, known), "Use one of: "+strings.Join(known, ", "))
}
