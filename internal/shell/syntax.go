package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parse returns the statement of a script that this package has written.
func parse(script string) *syntax.Stmt {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		panic(err)
	}
	return file.Stmts[0]
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func block(stmts ...*syntax.Stmt) *syntax.Block { return &syntax.Block{Stmts: stmts} }

// program returns the name of the program that a simple command runs, or "" for any other statement.
func program(stmt *syntax.Stmt) string {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() != "" {
		return path.Base(call.Args[0].Lit())
	}
	return ""
}

// quotedText returns the text of a word that is one quoted string, with nothing in it to expand.
func quotedText(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	switch part := word.Parts[0].(type) {
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	case *syntax.DblQuoted:
		text := (&syntax.Word{Parts: part.Parts}).Lit()
		return text, text != "" && !strings.Contains(text, `\`)
	}
	return "", false
}

// testsStatus reports whether a statement is a test of the status of the one before it.
func testsStatus(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return testsStatus(cmd.X)
	case *syntax.IfClause:
		return len(cmd.Cond) > 0 && testsStatus(cmd.Cond[0])
	case *syntax.TestClause:
	default:
		if !slices.Contains([]string{"[", "test"}, program(stmt)) {
			return false
		}
	}
	for node := range syntax.Preorder(stmt) {
		if param, ok := node.(*syntax.ParamExp); ok && param.Param != nil && param.Param.Value == "?" {
			return true
		}
	}
	return false
}

// isSimple reports whether a statement is one command or one pipeline, run in the foreground.
func isSimple(stmt *syntax.Stmt) bool {
	cmd, binary := stmt.Cmd.(*syntax.BinaryCmd)
	return (program(stmt) != "" || binary && isPipe(cmd)) && !stmt.Background && !stmt.Negated
}

// endsInFailure reports whether the last of some statements is certain to fail, as `exit 1` is.
func endsInFailure(stmts ...*syntax.Stmt) bool {
	if len(stmts) == 0 {
		return false
	}
	last := stmts[len(stmts)-1]
	switch cmd := last.Cmd.(type) {
	case *syntax.Block:
		return endsInFailure(cmd.Stmts...)
	case *syntax.Subshell:
		return endsInFailure(cmd.Stmts...)
	case *syntax.CallExpr:
		exits := program(last) == "exit" && len(cmd.Args) == 2 && strings.Trim(cmd.Args[1].Lit(), "0") != ""
		return !last.Negated && (exits || program(last) == "false")
	}
	return false
}

// setsErrexit reports whether a call is `set -e` or `set +e`, and which.
func setsErrexit(call *syntax.CallExpr) (on, ok bool) {
	if len(call.Args) < 2 || call.Args[0].Lit() != "set" {
		return false, false
	}
	option := call.Args[1].Lit()
	ok = strings.IndexAny(option, "+-") == 0 && (strings.Contains(option, "e") || len(call.Args) > 2 && call.Args[2].Lit() == "errexit")
	return ok && option[0] == '-', ok
}

func isBareWait(call *syntax.CallExpr) bool {
	return len(call.Args) == 1 && call.Args[0].Lit() == "wait"
}

// awaitsJobs reports whether a script waits for all of its background jobs. If it kills any, their statuses mean nothing.
func awaitsJobs(file *syntax.File) (waits bool) {
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			if strings.Contains(call.Args[0].Lit(), "kill") {
				return false
			}
			waits = waits || isBareWait(call)
		}
	}
	return waits
}
