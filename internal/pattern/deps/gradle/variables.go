package gradle

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pawl/internal/pattern/deps/literal"
)

// maxLookups limits the work for one expression, whose variables may grow exponentially.
const maxLookups = 200

var errComputed = errors.New("the script computes it, and Pawl does not run scripts")

// definition is an expression that a file assigns to a variable.
type definition struct {
	script *script
	value  nodes
}

// variables maps each name to its definitions in the files of one build. An entry of a map is named map.key.
type variables map[string][]*definition

// ownerPrefix matches the ways to say that a variable is a property of a project.
var ownerPrefix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((rootProject|project|parent|gradle|providers|ext|extra|properties)(\.|$))+`)
})

// qualify joins the parts of a variable's name, without the project that owns the variable.
func qualify(parts ...string) string {
	return ownerPrefix().ReplaceAllString(strings.TrimPrefix(strings.Join(parts, "."), "."), "")
}

// define records an assignment. For a map it records each entry.
func (all variables) define(s *script, variable string, value nodes) {
	entries := value.at(0).children
	if value.at(0).text == "mapOf" {
		entries = value.at(1).children
	} else if value.at(0).kind != brackets {
		entries = nil
	}
	if named := namedArguments(entries); len(named) > 0 && named["group"] == nil {
		for key, entry := range named {
			all.define(s, variable+"."+key, entry)
		}
		return
	}
	all[variable] = append(all[variable], &definition{s, value})
}

// namedArguments returns the entries of a map or the named arguments of a call, in Groovy's or Kotlin's syntax.
func namedArguments(list nodes) map[string]nodes {
	named := map[string]nodes{}
	for _, argument := range list.split(",") {
		if separator := argument.at(1); separator.isSymbol(":") || separator.isSymbol("=") || separator.text == "to" {
			named[argument[0].text] = argument[2:]
		}
	}
	return named
}

// propertyLine matches the name and the value in a line of a properties file.
var propertyLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*([\w.-]+)[ \t]*[=: \t][ \t]*(\S*)[ \t]*$`)
})

// defineProperties records the values in a gradle.properties file.
func (all variables) defineProperties(s *script) {
	for _, match := range propertyLine().FindAllStringSubmatchIndex(s.source, -1) {
		value := node{kind: plainString, text: s.source[match[4]:match[5]], offset: match[4]}
		all.define(s, s.source[match[2]:match[3]], nodes{value})
	}
}

// text is a string as the pieces that it is put together from.
type text []literal.Value

func (t text) String() string {
	var joined strings.Builder
	for _, piece := range t {
		joined.WriteString(piece.Text)
	}
	return joined.String()
}

// slice returns a part of the string, which is editable only if it lies within one piece.
func (t text) slice(from, to int) literal.Value {
	start, file := 0, ""
	for _, piece := range t {
		end := start + len(piece.Text)
		if start <= from && to <= end {
			return piece.Slice(from-start, to-start)
		}
		if start <= from {
			file = piece.File
		}
		start = end
	}
	return literal.Value{Text: t.String()[from:to], File: file}
}

func (t text) value() literal.Value { return t.slice(0, len(t.String())) }

// evaluator computes one expression that consists of strings, variables and plus signs.
type evaluator struct {
	variables variables
	lookups   int
	// active lists the definitions that are being evaluated. In `val a = property("a")`, the second a is another one.
	active []*definition
}

func (all variables) evaluate(s *script, expression nodes) (text, error) {
	return (&evaluator{variables: all}).sum(s, expression)
}

func (e *evaluator) sum(s *script, expression nodes) (result text, err error) {
	if len(expression) == 0 {
		return nil, errComputed
	}
	for _, term := range expression.split("+") {
		part, err := e.term(s, withoutConversion(term))
		if err != nil {
			return nil, err
		}
		result = append(result, part...)
	}
	return result, nil
}

// withoutConversion removes a cast or a call that only turns a value into a string.
func withoutConversion(term nodes) nodes {
	n := len(term)
	if n > 2 && (term[n-2].text == "as" || term[n-1].isSymbol("!") && term[n-2].isSymbol("!")) {
		return term[:n-2]
	}
	method := term.at(n - 2)
	if last := method.lastName(); last != "get" && last != "toString" || len(term[n-1].children) > 0 {
		return term
	}
	if method.text = strings.TrimSuffix(method.text, "."+method.lastName()); method.text == "" {
		return term[:n-2]
	}
	return append(slices.Clone(term[:n-2]), method)
}

func (e *evaluator) term(s *script, term nodes) (text, error) {
	switch only := term.at(0); {
	case len(term) != 1:
	case only.kind == plainString:
		return text{s.value(only)}, nil
	case only.kind == template:
		return e.template(s, only)
	case only.kind == parentheses:
		return e.sum(s, only.children)
	}
	variable := variableName(term)
	d, err := e.find(s, variable)
	if err != nil {
		return nil, err
	}
	e.active = append(e.active, d)
	result, err := e.sum(d.script, d.value)
	e.active = e.active[:len(e.active)-1]
	if variable == "version" {
		// Editing this text would change the version of the project itself.
		result = text{result.value().Fixed()}
	}
	return result, err
}

// variableName returns the variable that an expression reads, or "" if the expression does anything else.
func variableName(term nodes) string {
	first, argument := term.at(0), term.at(1).children
	switch {
	case first.kind != name:
		return ""
	case len(term) == 1:
		return qualify(first.text)
	case len(term) > 2 || len(argument) != 1 || !argument[0].isString():
		return ""
	case term[1].kind == brackets:
		return qualify(first.text, argument[0].text)
	case slices.Contains([]string{"property", "findProperty", "getProperty", "gradleProperty", "get"}, first.lastName()):
		return qualify(strings.TrimSuffix(first.text, first.lastName()) + argument[0].text)
	default:
		return ""
	}
}

// find returns the definition of a variable that applies in a script: the script's own, or else that of the nearest
// project above it, or else that of any other file, which the script may apply.
func (e *evaluator) find(s *script, variable string) (*definition, error) {
	if e.lookups++; variable == "" || e.lookups > maxLookups {
		return nil, errComputed
	}
	var nearest []*definition
	best := 0
	for _, d := range e.variables[variable] {
		switch rank := s.closeness(d.script); {
		case slices.Contains(e.active, d), rank < best:
		case rank > best:
			nearest, best = []*definition{d}, rank
		default:
			nearest = append(nearest, d)
		}
	}
	switch len(nearest) {
	case 0:
		return nil, fmt.Errorf("no script or gradle.properties defines %s", variable)
	case 1:
		return nearest[0], nil
	default:
		return nil, fmt.Errorf("%s is assigned more than once, and Pawl does not run scripts", variable)
	}
}

// closeness ranks another file by the precedence that its variables have in the script.
func (s *script) closeness(other *script) int {
	dir := path.Dir(other.file)
	switch {
	case other == s:
		return 2*len(s.file) + 2
	case dir != "." && !strings.HasPrefix(s.file, dir+"/"):
		return 0
	case path.Base(other.file) == propertiesFile:
		return 2*strings.Count(other.file, "/") + 1 // A script overrides the properties in its directory.
	default:
		return 2*strings.Count(other.file, "/") + 2
	}
}

// template evaluates a string that may contain $name and ${expression}.
func (e *evaluator) template(s *script, n node) (result text, err error) {
	rest := s.value(n)
	for {
		dollar := strings.IndexByte(rest.Text, '$')
		if dollar < 0 {
			return append(result, rest), nil
		}
		// Positions count from the start of the script, which the template is a part of.
		inner := &scanner{source: s.source[:n.offset+len(n.text)], at: rest.Offset + dollar + 1, isKotlin: s.isKotlin()}
		expression, err := inner.reference()
		if err != nil {
			return nil, errComputed
		}
		part, err := e.sum(s, expression)
		if err != nil {
			return nil, err
		}
		result = slices.Concat(result, text{rest.Slice(0, dollar)}, part)
		rest = rest.Slice(inner.at-rest.Offset, len(rest.Text))
	}
}

// reference reads what follows a dollar sign in a string.
func (s *scanner) reference() (nodes, error) {
	if s.at >= len(s.source) {
		return nil, errComputed
	}
	if s.source[s.at] == '{' {
		s.at++
		return s.group('}', 0)
	}
	n := s.token()
	if s.isKotlin {
		n.text, _, _ = strings.Cut(n.text, ".") // Only Groovy reads a property without braces.
		s.at = n.offset + len(n.text)
	}
	return nodes{n}, nil
}
