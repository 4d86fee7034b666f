package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"pawl/internal/text"
)

const (
	maxProblems = 20
	// maxTokens refuses, before it is parsed, YAML whose nesting would take the parser minutes.
	maxTokens = 20_000
)

// decoder reads one YAML document against a schema that is made of readers.
// It goes on after a mistake, so that the user hears of them all at once.
type decoder struct {
	file     string
	anchors  map[string]ast.Node
	problems []error
}

// A reader takes the value of one key. Its error gets the file, line and key put in front.
type reader func(d *decoder, node ast.Node) error

// fields maps each key of a mapping to its reader.
type fields map[string]reader

// decode reads source, which starts at the first line of file.
func decode(file, source string, root reader) error {
	tokens := lexer.Tokenize(source)
	if len(tokens) > maxTokens {
		return fmt.Errorf("%s: it has more than %d YAML tokens", file, maxTokens)
	}
	parsed, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return fmt.Errorf("%s:%d: this is not YAML: %s%s", file, syntax.GetToken().Position.Line, syntax.GetMessage(), syntaxHint(syntax.GetToken(), source))
	} else if err != nil {
		return fmt.Errorf("%s: this is not YAML: %w", file, err)
	}
	d := &decoder{file: file, anchors: map[string]ast.Node{}}
	documents := slices.DeleteFunc(parsed.Docs, func(doc *ast.DocumentNode) bool { return doc.Body == nil })
	for i, document := range documents {
		if i > 0 {
			d.problem(document.Body, errors.New("a second YAML document starts here: remove the --- above it"))
			break
		}
		d.read("", document.Body, document.Body, root)
	}
	return errors.Join(d.problems[:min(len(d.problems), maxProblems)]...)
}

// syntaxHint guesses at the cause of a syntax error from the line that it is on.
func syntaxHint(at *token.Token, source string) string {
	lines := strings.Split(source, "\n")
	switch line := lines[min(len(lines), max(1, at.Position.Line))-1]; {
	case strings.HasPrefix(line, "\t"):
		return " (indent with spaces, not tabs)"
	case strings.HasPrefix(line, "```"):
		return " (remove the lines of backticks)"
	case strings.Contains(source, "\u00a0"):
		return " (on or above this line there may be a no-break space: type a plain one)"
	case strings.HasPrefix(line, " "):
		return ` (check its indentation, and put single quotes around a whole value that holds ": " or starts with *, [ or ")`
	default:
		return ` (put quotes around a value that holds ": " or starts with * or [, and check the indentation of the next line)`
	}
}

func (d *decoder) problem(at ast.Node, err error) {
	d.problems = append(d.problems, fmt.Errorf("%s:%d: %w", d.file, at.GetToken().Position.Line, err))
}

// read gives a value to its reader, and reports a mistake at the node at.
func (d *decoder) read(key string, at, value ast.Node, r reader) {
	value, err := d.resolve(value)
	if err == nil {
		err = r(d, value)
	}
	if err != nil && key != "" {
		err = fmt.Errorf("%s: %w", key, err)
	}
	if err != nil {
		d.problem(at, err)
	}
}

func (d *decoder) resolve(node ast.Node) (ast.Node, error) {
	switch node := node.(type) {
	case *ast.AnchorNode:
		d.anchors[node.Name.GetToken().Value] = node.Value
		return node.Value, nil
	case *ast.AliasNode:
		name := node.Value.GetToken().Value
		if target, ok := d.anchors[name]; ok {
			return target, nil
		}
		return nil, fmt.Errorf("a value that starts with * needs quotes around it: \"*%s\"", name)
	case *ast.TagNode:
		return nil, errors.New("a value that starts with ! needs quotes around it")
	default:
		return node, nil
	}
}

// entries reads a mapping whose keys are the user's own. each returns the reader for a key.
func entries(each func(key string) reader) reader {
	return func(d *decoder, node ast.Node) error {
		if node.Type() == ast.NullType {
			return nil
		}
		mapping, ok := node.(*ast.MappingNode)
		if !ok {
			return errors.New("expected keys with values, like `key: value`, with a space after each colon")
		}
		for _, entry := range mapping.Values {
			key := entry.Key.GetToken().Value
			d.read(key, entry.Key, entry.Value, each(key))
		}
		return nil
	}
}

// object reads a mapping with fixed keys, in any letter case. The keys of
// refused get their own explanation, and are never suggested.
func object(known fields, refused ...fields) reader {
	return func(d *decoder, node ast.Node) error {
		seen := map[string]bool{}
		return entries(func(key string) reader {
			key = strings.ToLower(key)
			if i := slices.IndexFunc(refused, func(f fields) bool { return f[key] != nil }); i >= 0 {
				return refused[i][key]
			}
			r, ok := known[key]
			switch {
			case !ok:
				return refuse("unknown key. " + suggest(key, slices.Sorted(maps.Keys(known))))
			case seen[key]:
				return refuse("this key is given twice")
			}
			seen[key] = true
			return r
		})(d, node)
	}
}

func refuse(why string) reader {
	return func(*decoder, ast.Node) error { return errors.New(why) }
}

func refuseAll(why string, keys ...string) fields {
	refused := fields{}
	for _, key := range keys {
		refused[key] = refuse(why)
	}
	return refused
}

// then runs after once r has read a value without a mistake.
func then(r reader, after func() error) reader {
	return func(d *decoder, node ast.Node) error {
		before := len(d.problems)
		if err := r(d, node); err != nil || len(d.problems) > before {
			return err
		}
		return after()
	}
}

// scalar reads a single value as the text that was written, whatever type YAML would give it.
func scalar(use func(string) error) reader {
	return func(_ *decoder, node ast.Node) error {
		switch node := node.(type) {
		case *ast.NullNode:
			return errors.New("the value is missing: give one, or remove the key")
		case *ast.LiteralNode:
			return use(strings.TrimSpace(node.Value.Value))
		case ast.ScalarNode:
			return use(strings.TrimSpace(node.GetToken().Value))
		default:
			return errors.New("expected a single value. If it starts with [ or {, put quotes around it")
		}
	}
}

// value reads a single value into target.
func value[T any](target *T, parse func(string) (T, error)) reader {
	return scalar(func(s string) (err error) {
		*target, err = parse(s)
		return err
	})
}

// list reads a list into target. A single value is a list of one.
func list[T any](target *[]T, parse func(string) (T, error)) reader {
	return items(scalar(func(s string) error {
		item, err := parse(s)
		*target = append(*target, item)
		return err
	}))
}

// items has add read each item of a list, or else the single value.
func items(add reader) reader {
	return func(d *decoder, node ast.Node) error {
		sequence, ok := node.(*ast.SequenceNode)
		if !ok {
			return add(d, node)
		}
		for _, item := range sequence.Values {
			d.read("", item, item, add)
		}
		return nil
	}
}

// oneOf parses a word from a fixed set, in any letter case.
func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(s string) (T, error) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			if names[i] = string(choice); strings.EqualFold(s, names[i]) {
				return choice, nil
			}
		}
		return "", fmt.Errorf("%q is not one of: %s", s, strings.Join(names, ", "))
	}
}

// matching parses text that must have a certain form.
func matching(pattern, what string) func(string) (string, error) {
	return func(s string) (string, error) {
		if !regexp.MustCompile(pattern).MatchString(s) {
			return "", fmt.Errorf("%q is not %s", s, what)
		}
		return s, nil
	}
}

func suggest(word string, known []string) string {
	return cmp.Or(text.DidYouMean(word, known), "Use one of: "+strings.Join(known, ", "))
}
