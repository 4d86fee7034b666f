package maven

import (
	"errors"
	"strings"

	"pawl/internal/pattern/deps/literal"
)

// maxSubstitutions limits the work for one value, whose properties may form a cycle or grow exponentially.
const maxSubstitutions = 100

// properties maps names to values, which may refer to other properties as ${name}.
type properties map[string]literal.Value

// undefinedError is a version that the POMs do not define under one choice of profiles.
type undefinedError string

func (e undefinedError) Error() string { return string(e) }

// expand replaces the references in a value. A value that is only one reference gets the place of that property.
func (all properties) expand(v literal.Value) (literal.Value, error) {
	for range maxSubstitutions {
		before, rest, _ := strings.Cut(v.Text, "${")
		name, after, found := strings.Cut(rest, "}")
		if !found {
			return v, nil
		}
		property, defined := all[name]
		switch {
		case !defined:
			return v, undefinedError("no POM defines the property " + name)
		case before == "" && after == "":
			v = property
		default:
			v = literal.Value{Text: before + property.Text + after, File: v.File}
		}
	}
	return v, errors.New("its properties refer to each other without end")
}

// addArguments sets the properties that a file of command-line arguments defines with -D.
func (all properties) addArguments(file, source string) {
	offset := 0
	for argument := range strings.FieldsSeq(source) {
		offset += strings.Index(source[offset:], argument) + len(argument)
		definition, isProperty := strings.CutPrefix(argument, "-D")
		if name, value, ok := strings.Cut(definition, "="); isProperty && ok {
			all[name] = literal.Value{Text: value, File: file, Offset: offset - len(value)}
		}
	}
}
