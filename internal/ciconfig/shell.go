package ciconfig

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// dynamic stands for a part of a word that is known only when the command runs.
const dynamic = "$…"

// parse returns the statements of a script. It reports false if the script does not parse.
func (r *reader) parse(script string) ([]*syntax.Stmt, bool) {
	if r.scripts++; r.scripts > maxScripts || isTooDeep(script) {
		return nil, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, false
	}
	return file.Stmts, true
}

// isTooDeep reports whether a script nests so deeply that parsing and printing it would take long.
func isTooDeep(script string) bool {
	const maxBrackets = 2000
	return strings.Count(script, "(")+strings.Count(script, "{") > maxBrackets
}

// splitAnd returns the statements, with each `a && b` split into a and b.
func splitAnd(statements []*syntax.Stmt) []*syntax.Stmt {
	var result []*syntax.Stmt
	for _, s := range statements {
		and, ok := s.Cmd.(*syntax.BinaryCmd)
		if ok && and.Op == syntax.AndStmt && !s.Background && !s.Negated && !isCondition(and.X) {
			result = append(result, splitAnd([]*syntax.Stmt{and.X, and.Y})...)
		} else {
			result = append(result, s)
		}
	}
	return result
}

func isCondition(s *syntax.Stmt) bool {
	_, isTest := s.Cmd.(*syntax.TestClause)
	words := simpleWords(s)
	return isTest || len(words) > 0 && (words[0] == "[" || words[0] == "test")
}

// simpleWords returns the words of a statement that is a single command, or nil.
func simpleWords(s *syntax.Stmt) []string {
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		return wordsOf(call, nil)
	}
	return nil
}

// wordsOf returns a command's words without their quotes, and with the given variables expanded.
func wordsOf(call *syntax.CallExpr, env variables) []string {
	var words []string
	for _, word := range call.Args {
		value := valueOf(word.Parts, env)
		if _, splits := word.Parts[0].(*syntax.ParamExp); splits {
			words = append(words, strings.Fields(value)...)
		} else {
			words = append(words, value)
		}
	}
	return words
}

func valueOf(parts []syntax.WordPart, env variables) string {
	var value strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			value.WriteString(part.Value)
		case *syntax.SglQuoted:
			value.WriteString(part.Value)
		case *syntax.DblQuoted:
			value.WriteString(valueOf(part.Parts, env))
		case *syntax.ParamExp:
			if part.Param != nil && part.Exp == nil && part.Repl == nil && env.has(part.Param.Value) {
				value.WriteString(env[part.Param.Value])
			} else {
				value.WriteString(dynamic)
			}
		default:
			value.WriteString(dynamic)
		}
	}
	return bounded(value.String())
}

// assignments returns what a statement assigns, if that is all that it does.
func assignments(s *syntax.Stmt, env variables) (variables, bool) {
	var assigns []*syntax.Assign
	switch command := s.Cmd.(type) {
	case *syntax.DeclClause:
		assigns = command.Args
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			assigns = command.Assigns
		}
	}
	values := variables{}
	for _, assign := range assigns {
		switch {
		case assign.Name == nil || assign.Naked:
		case assign.Array != nil:
			values[assign.Name.Value] = unknown
		case assign.Value == nil:
			values[assign.Name.Value] = ""
		default:
			values[assign.Name.Value] = strings.ReplaceAll(valueOf(assign.Value.Parts, env), dynamic, unknown)
		}
	}
	return values, assigns != nil
}

// references returns the names of the variables that statements read without a default, and do not set.
func references(statements []*syntax.Stmt) []string {
	var read, set []string
	for _, s := range statements {
		for n := range syntax.Preorder(s) {
			switch n := n.(type) {
			case *syntax.ParamExp:
				if n.Param != nil && variableName().MatchString(n.Param.Value) {
					read = append(read, n.Param.Value)
				}
			case *syntax.Assign:
				if n.Name != nil {
					set = append(set, n.Name.Value)
				}
			case *syntax.WordIter:
				set = append(set, n.Name.Value)
			}
		}
	}
	return slices.DeleteFunc(read, func(name string) bool { return slices.Contains(set, name) })
}

// source returns statements as text, on one line where that is possible.
func source(statements ...*syntax.Stmt) string {
	var lines []string
	for _, s := range statements {
		var line strings.Builder
		_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&line, s) // Writing to a strings.Builder does not fail.
		lines = append(lines, strings.TrimSpace(line.String()))
	}
	return strings.Join(lines, "\n")
}

var plainWord = lazyRegexp(`^[\w@%+=:,./-]+$`)

// quote returns words as a shell command.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord().MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// join returns the path from the repository's root of a name in a directory. The root is "".
// The result is not local if the name leads out of the repository.
func join(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, workspace); ok {
		dir, name = "", "./"+rest
	}
	if path.IsAbs(name) {
		return name
	}
	if joined := path.Join(dir, name); joined != "." {
		return joined
	}
	return ""
}
