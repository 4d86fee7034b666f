package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// mustParse returns the first statement of a script that this package wrote.
func mustParse(script string) *syntax.Stmt {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		panic(err)
	}
	return file.Stmts[0]
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func block(stmts ...*syntax.Stmt) *syntax.Block { return &syntax.Block{Stmts: stmts} }

func subshell(stmts ...*syntax.Stmt) *syntax.Subshell { return &syntax.Subshell{Stmts: stmts} }

func binaryStmt(left *syntax.Stmt, op syntax.BinCmdOperator, right *syntax.Stmt) *syntax.Stmt {
	return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: op, X: left, Y: right}}
}

// programName returns the name of the program that a simple command runs, or "" for any other statement.
func programName(stmt *syntax.Stmt) string {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() != "" {
		return path.Base(call.Args[0].Lit())
	}
	return ""
}

// quotedText returns the text of a word, if the word is a single quoted string with nothing to expand.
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

// testsStatus reports whether a statement tests $?, the status of the previous statement.
func testsStatus(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return testsStatus(cmd.X)
	case *syntax.IfClause:
		return len(cmd.Cond) > 0 && testsStatus(cmd.Cond[0])
	case *syntax.TestClause:
	default:
		if !slices.Contains([]string{"[", "test"}, programName(stmt)) {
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
	return (programName(stmt) != "" || binary && isPipe(cmd)) && !stmt.Background && !stmt.Negated
}

// endsInFailure reports whether the last statement is certain to fail, as `exit 1` is.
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
		exits := programName(last) == "exit" && len(cmd.Args) == 2 && strings.Trim(cmd.Args[1].Lit(), "0") != ""
		return !last.Negated && (exits || programName(last) == "false")
	}
	return false
}

// setsErrexit reports whether a call turns errexit on or off. If it does neither, ok is false.
func setsErrexit(call *syntax.CallExpr) (on, ok bool) {
	if len(call.Args) < 2 || call.Args[0].Lit() != "set" {
		return false, false
	}
	option := call.Args[1].Lit()
	namesErrexit := strings.Contains(option, "e") || len(call.Args) > 2 && call.Args[2].Lit() == "errexit"
	ok = strings.IndexAny(option, "+-") == 0 && namesErrexit
	return ok && option[0] == '-', ok
}

func isBareWait(call *syntax.CallExpr) bool {
	return len(call.Args) == 1 && call.Args[0].Lit() == "wait"
}

// awaitsJobs reports whether a script waits for all of its background jobs. It returns false if the script kills any
// process, because the statuses of the jobs then mean nothing.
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
