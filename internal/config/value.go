package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/google/jsonschema-go/jsonschema"
)

// A value is the type of a key, bound to the variable that it fills in. Loading a file calls only read, so schemas
// and documentation cost nothing until they are asked for.
type value interface {
	// read stores what the user wrote.
	read(d *decoder, node ast.Node) error
	// schema returns a new JSON schema for what read accepts.
	schema() *jsonschema.Schema
	// typeName names the type on the reference page.
	typeName() string
	// nested returns the keys directly below the value.
	nested() []key
}

// A scalar is a single value.
type scalar struct {
	name      string
	newSchema func() *jsonschema.Schema
	set       func(string) error
	// keepsSpaces means that the spaces at the ends of a quoted value are part of it.
	keepsSpaces bool
}

// one returns a scalar that is parsed into target.
func one[T any](target *T, t scalarType[T]) value {
	return scalar{name: t.name, newSchema: t.schema, keepsSpaces: t.keepsSpaces, set: func(s string) (err error) {
		*target, err = t.parse(s)
		return err
	}}
}

func (s scalar) read(_ *decoder, node ast.Node) error {
	if quoted, ok := node.(*ast.StringNode); ok && s.keepsSpaces {
		return s.set(quoted.Value)
	}
	written, err := scalarText(node)
	if err != nil {
		return err
	}
	return s.set(written)
}

func (s scalar) schema() *jsonschema.Schema { return s.newSchema() }

func (s scalar) typeName() string {
	if s.name == "" {
		return describeEnum(s.schema().Enum)
	}
	return s.name
}

func (s scalar) nested() []key { return nil }

// A sequence is a list. The user may write a single item without brackets.
type sequence struct {
	// item returns the value that reads the next item.
	item func() value
}

// list returns a list of scalars that are appended to target.
func list[T any](target *[]T, t scalarType[T]) value {
	return sequence{item: func() value {
		return scalar{name: t.name, newSchema: t.schema, set: func(s string) error {
			item, err := t.parse(s)
			*target = append(*target, item)
			return err
		}}
	}}
}

// nonNilList is like list, for a key where an empty list means something other than leaving the key out.
// If the key is present, target is never nil.
func nonNilList[T any](target *[]T, t scalarType[T]) value {
	return before(func() { *target = []T{} }, list(target, t))
}

func (s sequence) read(d *decoder, node ast.Node) error {
	return d.readItems(node, func(d *decoder, item ast.Node) error { return s.item().read(d, item) })
}

func (s sequence) schema() *jsonschema.Schema { return listSchema(s.item().schema) }

func (s sequence) typeName() string { return "list of " + s.item().typeName() + "s" }

func (s sequence) nested() []key { return prefixKeys("N.", s.item().nested()) }

// A namedMap is a mapping whose keys are names that the user chooses.
type namedMap struct {
	// placeholder stands for a name on the reference page.
	placeholder string
	// pattern restricts the names in the schema. It is empty if any name is allowed.
	pattern string
	// entry returns the value that reads the entry with the given name, and that checks the name.
	entry func(name string) value
}

// byName returns a mapping from names that match pattern to entries.
func byName(pattern string, entry func(name string) value) value {
	return namedMap{placeholder: "NAME", pattern: pattern, entry: entry}
}

func (m namedMap) read(d *decoder, node ast.Node) error {
	return d.readEntries(node, func(name string) reader { return m.entry(name).read })
}

func (m namedMap) schema() *jsonschema.Schema {
	s := objectSchema(m.entry("").schema())
	if m.pattern != "" {
		s.PropertyNames = &jsonschema.Schema{Pattern: m.pattern}
	}
	return s
}

func (m namedMap) typeName() string { return "mapping by " + m.placeholder }

func (m namedMap) nested() []key { return prefixKeys(m.placeholder+".", m.entry("").nested()) }

func prefixKeys(prefix string, keys []key) []key {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].name = prefix + keys[i].name
	}
	return keys
}

// A shortOrLong value has a short form, which is a scalar or a list, and a long form, which is a mapping.
type shortOrLong struct{ short, long value }

func (v shortOrLong) read(d *decoder, node ast.Node) error {
	if node.Type() == ast.MappingType {
		return v.long.read(d, node)
	}
	return v.short.read(d, node)
}

func (v shortOrLong) schema() *jsonschema.Schema {
	long := v.long.schema()
	notBlank(long)
	return anyOf(v.short.schema(), long)
}

func (v shortOrLong) typeName() string { return v.short.typeName() + ", or " + v.long.typeName() }

func (v shortOrLong) nested() []key { return v.long.nested() }

// A customReader is a value whose read method has been replaced.
type customReader struct {
	value
	reader reader
}

func (v customReader) read(d *decoder, node ast.Node) error { return v.reader(d, node) }

// before returns a value that calls prepare and then reads v.
func before(prepare func(), v value) value {
	return customReader{v, func(d *decoder, node ast.Node) error {
		prepare()
		return v.read(d, node)
	}}
}

// then returns a value that reads v and, if that found no mistake, calls finish to check or store the result.
func then(v value, finish func() error) value {
	return customReader{v, func(d *decoder, node ast.Node) error {
		known := len(d.problems)
		if err := v.read(d, node); err != nil || len(d.problems) > known {
			return err
		}
		return finish()
	}}
}

// A constrained value adds to its schema a rule that the reader checks in Go.
type constrained struct {
	value
	constrain func(*jsonschema.Schema)
}

func (v constrained) schema() *jsonschema.Schema {
	s := v.value.schema()
	v.constrain(s)
	return s
}

// A renamed value has a hand-written type name on the reference page.
type renamed struct {
	value
	name string
}

func (v renamed) typeName() string { return v.name }

// describeEnum lists the choices of an enum in Markdown: "`a`, `b` or `c`".
func describeEnum(choices []any) string {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = fmt.Sprintf("`%s`", choice)
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
