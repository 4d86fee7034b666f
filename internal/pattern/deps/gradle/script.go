package gradle

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/literal"
)

// script is a file of a build, with the statements in it that matter.
type script struct {
	file, source string
	// declarations are the statements in dependencies blocks.
	declarations []nodes
	// repositories are the statements in repositories blocks.
	repositories []nodes
	// plugins are the statements in plugins blocks.
	plugins []nodes
}

func (s *script) isKotlin() bool {
	return strings.HasSuffix(s.file, ".kts") || strings.HasSuffix(s.file, ".kt")
}

func (s *script) value(n node) literal.Value {
	return literal.Value{Text: n.text, File: s.file, Offset: n.offset}
}

// scope is the position of a block in a script.
type scope struct {
	// list collects the block's statements. It is nil in a block whose statements do not matter.
	list *[]nodes
	// object is the name of the Kotlin object that the block is in.
	object string
}

// unrelatedBlocks have nested blocks of dependencies or repositories that the build does not resolve from.
var unrelatedBlocks = []string{
	"publishing", "uploadArchives", "pom", "components", "modules", "attributesSchema", "artifactTypes",
	"registerTransform",
}

// walk sorts the statements of a block, and records its variables.
func (s *script) walk(block nodes, in scope, all variables) {
	for _, statement := range block.statements() {
		statement = withoutCondition(statement)
		head := statement.at(0)
		variable, value := assignment(statement)
		switch {
		case slices.Contains(unrelatedBlocks, head.lastName()):
		case variable != "":
			all.define(s, qualify(in.object, variable), value)
			s.walkBlocks(value, scope{}, all)
		case head.text == "object" || statement.at(1).text == "object":
			s.walkBlocks(statement, scope{object: qualify(in.object, statement.at(len(statement)-2).text)}, all)
		case s.listFor(head) != nil && statement.at(1).kind == braces:
			s.walkBlocks(statement, scope{list: s.listFor(head)}, all)
		case in.list != nil && isCall(statement):
			*in.list = append(*in.list, statement)
		case strings.HasPrefix(qualify(head.text), "dependencies.") && isCall(statement):
			s.declarations = append(s.declarations, statement)
		default:
			s.walkBlocks(statement, in, all)
		}
	}
}

func (s *script) walkBlocks(statement nodes, in scope, all variables) {
	for _, n := range statement {
		if n.kind == braces {
			s.walk(n.children, in, all)
		}
	}
}

// listFor returns the list for the statements of the block with a name, or nil.
func (s *script) listFor(head node) *[]nodes {
	switch head.lastName() {
	case "dependencies", "imports":
		return &s.declarations
	case "repositories":
		return &s.repositories
	case "plugins":
		return &s.plugins
	default:
		return nil
	}
}

// withoutCondition removes the `if (…)`, the `else` or a closure's parameters from the start of a statement.
func withoutCondition(statement nodes) nodes {
	for i, n := range statement {
		if n.isSymbol("-") && statement.at(i+1).isSymbol(">") {
			statement = statement[i+2:]
			break
		}
	}
	for {
		switch statement.at(0).text {
		case "else":
			statement = statement[1:]
		case "if":
			statement = statement[min(2, len(statement)):]
		default:
			return statement
		}
	}
}

// isCall reports whether a statement calls a method, and does not only group other statements.
func isCall(statement nodes) bool {
	head := statement.at(0)
	groups := []string{
		"for", "while", "when", "switch", "try", "catch", "with", "val", "var", "def", "fun", "listOf", "setOf", "arrayOf",
	}
	return len(statement) > 1 && (head.kind == name || head.isString()) && !slices.Contains(groups, head.text) &&
		(statement[1].kind != braces || head.text == "maven")
}

// assignment returns the variable that a statement sets and its value, or "" if the statement sets none.
func assignment(statement nodes) (variable string, value nodes) {
	head := statement.at(0)
	if arguments := statement.at(1).children.split(","); head.lastName() == "set" && len(arguments) == 2 {
		return arguments[0][0].text, arguments[1]
	}
	if statement.at(2).text == "by" && statement.at(3).lastName() == "extra" && len(statement) == 5 {
		return statement[1].text, statement[4].children
	}
	equals := slices.IndexFunc(statement, func(n node) bool { return n.isSymbol("=") })
	if equals < 1 || statement.at(equals+1).isSymbol("=") {
		return "", nil
	}
	target, value := statement[:equals], statement[equals+1:]
	if colon := slices.IndexFunc(target, func(n node) bool { return n.isSymbol(":") }); colon > 0 {
		target = target[:colon] // A type follows the colon.
	}
	if target[len(target)-1].isSymbol("+") {
		target = target[:len(target)-1] // This adds entries to a map.
	}
	n := len(target)
	return cmp.Or(variableName(target[max(0, n-2):]), variableName(target[max(0, n-1):])), value
}

// call returns the arguments of a statement that calls a method, with or without parentheses, and its trailing block.
func call(statement nodes) (arguments, block nodes) {
	arguments = statement[1:]
	if last := arguments.at(len(arguments) - 1); last.kind == braces {
		arguments, block = arguments[:len(arguments)-1], last.children
	}
	if first := arguments.at(0); first.kind == parentheses {
		arguments = first.children
	}
	if last := arguments.at(len(arguments) - 1); last.kind == braces {
		arguments, block = arguments[:len(arguments)-1], last.children
	}
	return arguments, block
}

// setting returns the value that a block gives to one of some names, by an assignment or by a call.
func setting(block nodes, names ...string) nodes {
	for _, statement := range block.statements() {
		if !slices.Contains(names, statement[0].text) {
			continue
		}
		if statement.at(1).isSymbol("=") {
			return statement[2:]
		}
		arguments, inner := call(statement)
		return append(slices.Clip(arguments), inner...)
	}
	return nil
}
