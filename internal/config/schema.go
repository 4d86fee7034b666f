package config

import (
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
)

// Kind is a kind of file that has a JSON schema.
type Kind string

// The kinds of file.
const (
	KindUser Kind = "user"
	KindRepo Kind = "repo"
	KindLoop Kind = "loop"
)

// Kinds lists the kinds of file that have a JSON schema.
func Kinds() []Kind { return []Kind{KindUser, KindRepo, KindLoop} }

// ParseKind parses the name of a kind of file.
func ParseKind(s string) (Kind, error) { return parseEnum(s, Kinds()...) }

// Schema returns the JSON schema for a kind of file. Schemas are only for editors: the readers decide what loads,
// and a test checks that the two agree.
func Schema(kind Kind) ([]byte, error) {
	var s *jsonschema.Schema
	switch kind {
	case KindUser:
		s = new(User).table().schema()
		s.Title = "Pawl: the user's configuration"
		s.Description = "config.yaml in Pawl's configuration directory. " +
			"Only this file may set endpoints, keys, prices and the sandbox."
	case KindRepo:
		s = new(Repo).table().schema()
		s.Title = "Pawl: a repository's configuration"
		s.Description = ".pawl/config.yaml in a repository."
	case KindLoop:
		s = new(Loop).table(&patternOptions{}).schema()
		s.AllOf = patternSchemas()
		s.Title = "Pawl: a loop's front matter"
		s.Description = "The settings between the two lines of --- in .pawl/loops/NAME.md."
	default:
		return nil, fmt.Errorf("there is no schema for %q", kind)
	}
	s.Schema = "http://json-schema.org/draft-07/schema#" // This is the newest draft that all YAML editors support.
	data, err := json.MarshalIndent(s, "", "  ")
	return append(data, '\n'), err
}

// stringSchema accepts a string that matches pattern. An empty pattern matches every string.
func stringSchema(pattern string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: pattern}
}

// textSchema is like stringSchema, but also accepts a number, because the readers take a value as it was written.
func textSchema(pattern string) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number"}, Pattern: pattern}
}

// unsignedTextSchema is like textSchema, for a pattern that does not allow a leading dash.
func unsignedTextSchema(pattern string) *jsonschema.Schema {
	s := textSchema(pattern)
	s.Minimum = new(0.0)
	return s
}

func enumSchema[T ~string](choices ...T) *jsonschema.Schema {
	s := stringSchema("")
	for _, choice := range choices {
		s.Enum = append(s.Enum, string(choice))
	}
	return s
}

func arraySchema(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: item}
}

// listSchema accepts one item or an array of items, with the array as its last alternative. It calls item twice,
// because a schema must be a tree.
func listSchema(item func() *jsonschema.Schema) *jsonschema.Schema {
	return anyOf(item(), arraySchema(item()))
}

// objectSchema accepts a blank value, or a mapping with the given values.
func objectSchema(values *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: values}
}

// anyOf accepts what any of the choices accepts. It flattens nested choices, which gives better messages in editors.
func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	for _, choice := range choices {
		if choice.AnyOf != nil {
			s.AnyOf = append(s.AnyOf, choice.AnyOf...)
		} else {
			s.AnyOf = append(s.AnyOf, choice)
		}
	}
	return s
}

// notBlank makes an object schema reject a blank value.
func notBlank(s *jsonschema.Schema) {
	s.Type = "object"
	s.Types = nil
}

// notEmpty makes a list schema reject an empty array.
func notEmpty(s *jsonschema.Schema) { s.AnyOf[len(s.AnyOf)-1].MinItems = new(1) }

// atMostItems returns a constraint that limits the length of a list.
func atMostItems(n int) func(*jsonschema.Schema) {
	return func(s *jsonschema.Schema) { s.AnyOf[len(s.AnyOf)-1].MaxItems = &n }
}

// notBoth returns a constraint that rejects a mapping with both keys.
func notBoth(a, b string) func(*jsonschema.Schema) {
	return func(s *jsonschema.Schema) { s.Not = &jsonschema.Schema{Type: "object", Required: []string{a, b}} }
}

// exactlyOne returns a constraint that requires one of two keys, but not both.
func exactlyOne(a, b string) func(*jsonschema.Schema) {
	return func(s *jsonschema.Schema) {
		notBlank(s)
		s.OneOf = []*jsonschema.Schema{{Required: []string{a}}, {Required: []string{b}}}
	}
}
