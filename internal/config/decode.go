package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	// maxProblems is the number of mistakes that are reported for one file.
	maxProblems = 20
	// maxTokens rejects YAML that is nested so deeply that parsing it would take minutes.
	maxTokens = 20_000
)

// A decoder walks one YAML document. It continues after a mistake, so that the user sees all mistakes at once.
type decoder struct {
	file     string
	anchors  map[string]ast.Node
	problems []error
}

// A reader stores the value of a YAML node. The decoder prefixes the reader's error with the file, line and key.
type reader func(d *decoder, node ast.Node) error

// decode parses source, which starts on the first line of file, and passes the document to root.
func decode(file, source string, root reader) error {
	tokens := lexer.Tokenize(source)
	if len(tokens) > maxTokens {
		return fmt.Errorf("%s: it has more than %d YAML tokens", file, maxTokens)
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		return syntaxError(file, source, err)
	}
	d := &decoder{file: file, anchors: map[string]ast.Node{}}
	documents := slices.DeleteFunc(parsed.Docs, func(doc *ast.DocumentNode) bool { return doc.Body == nil })
	if len(documents) > 0 {
		d.read("", documents[0].Body, documents[0].Body, root)
	}
	if len(documents) > 1 {
		d.report(documents[1].Body, errors.New("a second YAML document starts here: remove the --- above it"))
	}
	return errors.Join(d.problems[:min(len(d.problems), maxProblems)]...)
}

// syntaxError adds the position and a likely cause to an error from the parser.
func syntaxError(file, source string, err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return fmt.Errorf("%s: this is not YAML: %w", file, err)
	}
	at := syntax.GetToken()
	return fmt.Errorf("%s:%d: this is not YAML: %s (%s)",
		file, at.Position.Line, syntax.GetMessage(), syntaxHint(at, source))
}

// syntaxHint guesses the cause of a syntax error from the line that contains it.
func syntaxHint(at *token.Token, source string) string {
	lines := strings.Split(source, "\n")
	line := lines[min(len(lines), max(1, at.Position.Line))-1]
	switch {
	case strings.HasPrefix(line, "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the lines of backticks"
	case strings.Contains(source, "\u00a0"):
		return "on or above this line there may be a no-break space: type a plain one"
	case strings.HasPrefix(line, " "):
		return `check its indentation, and put single quotes around a whole value that holds ": " or starts with *, [ or "`
	default:
		return `put quotes around a value that holds ": " or starts with * or [, and check the indentation of the next line`
	}
}

// report records a mistake on the line of the given node.
func (d *decoder) report(at ast.Node, err error) {
	d.problems = append(d.problems, fmt.Errorf("%s:%d: %w", d.file, at.GetToken().Position.Line, err))
}

// read passes node to r. It reports a mistake on the line of at, prefixed with the key if there is one.
func (d *decoder) read(key string, at, node ast.Node, r reader) {
	node, err := d.resolve(node)
	if err == nil {
		err = r(d, node)
	}
	if err == nil {
		return
	}
	if key != "" {
		err = fmt.Errorf("%s: %w", key, err)
	}
	d.report(at, err)
}

// readEntries reads each entry of a mapping with the reader that readerFor returns for the entry's key.
// A blank value counts as an empty mapping.
func (d *decoder) readEntries(node ast.Node, readerFor func(key string) reader) error {
	if node.Type() == ast.NullType {
		return nil
	}
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return errors.New("expected keys with values, like `key: value`, with a space after each colon")
	}
	for _, entry := range mapping.Values {
		key := entry.Key.GetToken().Value
		d.read(key, entry.Key, entry.Value, readerFor(key))
	}
	return nil
}

// readItems reads each item of a list with r. Any other node counts as a list of one item.
func (d *decoder) readItems(node ast.Node, r reader) error {
	sequence, ok := node.(*ast.SequenceNode)
	if !ok {
		return r(d, node)
	}
	for _, item := range sequence.Values {
		d.read("", item, item, r)
	}
	return nil
}

// resolve follows anchors and aliases, and rejects tags.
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

// scalarText returns a single value as the user wrote it, whatever type YAML would give it.
func scalarText(node ast.Node) (string, error) {
	switch node := node.(type) {
	case *ast.NullNode:
		return "", errors.New("the value is missing: give one, or remove the key")
	case *ast.LiteralNode:
		return strings.TrimSpace(node.Value.Value), nil
	case ast.ScalarNode:
		return strings.TrimSpace(node.GetToken().Value), nil
	default:
		return "", errors.New("expected a single value. If it starts with [ or {, put quotes around it")
	}
}

// reject returns a reader that always fails with the given message.
func reject(message string) reader {
	return func(*decoder, ast.Node) error { return errors.New(message) }
}
