package config

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/google/jsonschema-go/jsonschema"
	"mvdan.cc/sh/v3/syntax"
)

func parseCommand(s string) (string, error) {
	if s == "" {
		return "", errors.New("the command is empty")
	}
	return s, nil
}

// commandType is a shell command. Its schema accepts booleans, because true and false are programs.
var commandType = scalarType[string]{
	name:  "command",
	parse: parseCommand,
	schema: func() *jsonschema.Schema {
		return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}, Pattern: notBlankPattern}
	},
}

// argumentType is one word of a command. Parsing quotes it for the shell.
var argumentType = scalarType[string]{
	parse:  func(word string) (string, error) { return syntax.Quote(word, syntax.LangPOSIX) },
	schema: func() *jsonschema.Schema { return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}} },
}

// A program is a shell command, or a list of a program and its arguments. Both are stored as a shell command.
type program struct{ target *string }

func (p program) read(d *decoder, node ast.Node) error {
	if node.Type() != ast.SequenceType {
		return one(p.target, commandType).read(d, node)
	}
	var words []string
	err := list(&words, argumentType).read(d, node)
	if err != nil {
		return err
	}
	*p.target, err = parseCommand(strings.Join(words, " "))
	return err
}

func (program) schema() *jsonschema.Schema {
	words := arraySchema(argumentType.schema())
	words.MinItems = new(1)
	return anyOf(commandType.schema(), words)
}

func (program) typeName() string { return "program" }

func (program) nested() []key { return nil }
