package config

import (
	"math"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// The forms of text that the readers and the schemas share. They keep to what Go's and JavaScript's expressions have in common.
const (
	absoluteForm  = `^(/|~/)`
	branchForm    = `^[^\s~^:?*\[\\-][^\s~^:?*\[\\]*$`
	forgeHostForm = `^[^/@\s]+$`
	labelForm     = `^[^,]+$`
	modelForm     = `^[\w.-]+/[!-~]+$`
	nameForm      = `^[A-Za-z][\w-]{0,31}$`
	packageForm   = `^[\w@*][\w@*./+~!-]*$`
	toolForm      = `^[\w./-]+$`
	variableForm  = `^[A-Za-z_]\w{0,63}$`
)

type property struct {
	name   string
	schema *jsonschema.Schema
}

func key(name, description string, s *jsonschema.Schema) property {
	s.Description = description
	return property{name, s}
}

// aTable is what object reads: fixed keys, or nothing at all.
func aTable(keys ...property) *jsonschema.Schema {
	s := aMap("", &jsonschema.Schema{Not: &jsonschema.Schema{}})
	s.Properties = map[string]*jsonschema.Schema{}
	for _, k := range keys {
		s.Properties[k.name], s.PropertyOrder = k.schema, append(s.PropertyOrder, k.name)
	}
	return s
}

// aMap is what entries reads: keys of the user's own, in a form if one is given.
func aMap(form string, values *jsonschema.Schema) *jsonschema.Schema {
	s := &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: values}
	if form != "" {
		s.PropertyNames = &jsonschema.Schema{Pattern: form}
	}
	return s
}

// requiring makes a table or a map one that cannot be left blank, and that has some keys.
func requiring(s *jsonschema.Schema, keys ...string) *jsonschema.Schema {
	s.Type, s.Types, s.Required = "object", nil, keys
	return s
}

func withoutBoth(s *jsonschema.Schema, a, b string) *jsonschema.Schema {
	s.Not = requiring(&jsonschema.Schema{}, a, b)
	return s
}

func withExactlyOne(s *jsonschema.Schema, a, b string) *jsonschema.Schema {
	s.OneOf = []*jsonschema.Schema{{Required: []string{a}}, {Required: []string{b}}}
	return requiring(s)
}

// either keeps the choices in one list, from which editors give the better messages.
func either(choices ...*jsonschema.Schema) *jsonschema.Schema {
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

func anArray(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: item}
}

// aList is what items reads: a list, or one item alone. item is called for each, as a schema must be a tree.
func aList(item func() *jsonschema.Schema) *jsonschema.Schema { return either(item(), anArray(item())) }

func aFilledList(item func() *jsonschema.Schema) *jsonschema.Schema {
	array := anArray(item())
	array.MinItems = new(1)
	return either(item(), array)
}

func aWord[T ~string](choices ...T) *jsonschema.Schema {
	s := aString("")
	for _, choice := range choices {
		s.Enum = append(s.Enum, string(choice))
	}
	return s
}

func aString(form string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: form}
}

// aTextLike takes a number too, since the readers take a value as it was written.
func aTextLike(form string) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number"}, Pattern: form}
}

// unsigned is for a form that cannot start with a dash.
func unsigned(s *jsonschema.Schema) *jsonschema.Schema {
	s.Minimum = new(0.0)
	return s
}

// anEvalName names the signs of ASCII that it may not have, since not every editor knows the letters of Unicode.
func anEvalName() *jsonschema.Schema {
	return unsigned(aTextLike(`^[^\s!-/:-@\[-\x60{-~][^\s!-,/:-@\[-^\x60{-~]*$`))
}

func aText() *jsonschema.Schema { return aTextLike("") }

func aFilledText() *jsonschema.Schema { return aTextLike(`\S`) }

func aGlob() *jsonschema.Schema { return aTextLike(`^[^!]`) }

func aWebhookName() *jsonschema.Schema { return aTextLike(`^[^/]*$`) }

// aCommand may be true or false, which are programs.
func aCommand() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}, Pattern: `\S`}
}

// aProgram is what command reads.
func aProgram() *jsonschema.Schema {
	words := anArray(&jsonschema.Schema{Types: []string{"string", "number", "boolean"}})
	words.MinItems = new(1)
	return either(aCommand(), words)
}

func aModel() *jsonschema.Schema { return aString(modelForm) }

func aVariable() *jsonschema.Schema { return aString(variableForm) }

func aURL() *jsonschema.Schema { return aString(`^https?://[^@/][^@]*$`) }

func aHost() *jsonschema.Schema {
	return aString(`^(((\*\.)?([\w-]+\.)+[\w-]+|localhost|\[[\dA-Fa-f:.]+\])(:\d+)?|[\dA-Fa-f]*:[\dA-Fa-f]*:[\dA-Fa-f:.]*)$`)
}

func aSwitch() *jsonschema.Schema {
	return either(&jsonschema.Schema{Type: "boolean"}, aWord("yes", "no"))
}

func aDuration() *jsonschema.Schema { return aString(`^([\d.]+ *(ns|us|µs|ms|s|m|h) *)+$`) }

func anAge() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "integer"}, Pattern: `^\d{1,5}d?$`, Minimum: new(0.0), Maximum: new(float64(math.MaxUint16))}
}

func aCount() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"integer", "string"}, Pattern: `^0*[1-9]([\d_]*|\d*[kKmM])$`, Minimum: new(1.0), Maximum: new(float64(maxCount))}
}

func anAmount() *jsonschema.Schema {
	return &jsonschema.Schema{
		Types: []string{"number", "string"}, Pattern: `^(\$|USD)? ?(\d+(\.\d{0,9})?|\.\d{1,9}) ?(\$|USD)?$`,
		Minimum: new(0.0), Maximum: new(run.MaxMoney.Dollars()),
	}
}
