package outline

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Shell is the language of sh and Bash. A file that does not parse has no edits.
type Shell struct{}

var (
	// testInverses and testBounds are like comparisons and bounds, for the operators of the command test.
	testInverses = map[string]string{
		"=": "!=", "==": "!=", "!=": "=", "-eq": "-ne", "-ne": "-eq",
		"-lt": "-ge", "-gt": "-le", "-le": "-gt", "-ge": "-lt",
	}
	testBounds = map[string]string{"-lt": "-le", "-le": "-lt", "-gt": "-ge", "-ge": "-gt"}
)

// Outline implements [Language].
func (Shell) Outline(source string) Outline {
	w := shellWalker{newBuilder(source)}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err == nil {
		w.addDrops(file.Stmts)
		syntax.Walk(file, w.visit)
	}
	return w.finish()
}

type shellWalker struct{ *builder }

func (w shellWalker) span(n syntax.Node) Span {
	start := min(int(n.Pos().Offset()), len(w.source))
	return Span{start, max(start, min(int(n.End().Offset()), len(w.source)))}
}

// operator returns the span of an operator. It is empty if the source spells the operator in another way.
func (w shellWalker) operator(at syntax.Pos, spelling string) Span {
	start := min(int(at.Offset()), len(w.source))
	if !strings.HasPrefix(w.source[start:], spelling) {
		return Span{start, start}
	}
	return Span{start, start + len(spelling)}
}

func (w shellWalker) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Comment:
		if !strings.HasPrefix(n.Text, "!") {
			w.removeCode(w.span(n))
		}
	case *syntax.Stmt:
		if isShellLogging(n) {
			w.removeLogic(w.span(n))
			return false
		}
	case *syntax.Word:
		w.strings = append(w.strings, w.span(n))
	case *syntax.BinaryArithm:
		w.addOperator(w.operator(n.OpPos, n.Op.String()))
	case *syntax.BinaryTest:
		w.addTest(w.operator(n.OpPos, n.Op.String()))
	case *syntax.CallExpr:
		if len(n.Args) >= 4 && (n.Args[0].Lit() == "[" || n.Args[0].Lit() == "test") {
			w.addTest(w.span(n.Args[2]))
		}
	case *syntax.IfClause:
		w.addDrops(n.Then)
	case *syntax.ForClause:
		w.addDrops(n.Do)
	case *syntax.WhileClause:
		w.addDrops(n.Do)
	case *syntax.CaseItem:
		w.addDrops(n.Stmts)
	case *syntax.Block:
		w.addDrops(n.Stmts)
	}
	return true
}

func (w shellWalker) addTest(operator Span) {
	w.add(Swap, operator, testInverses[w.text(operator)])
	w.add(Shift, operator, testBounds[w.text(operator)])
}

// addDrops drops each simple command, except those that define names or set options.
func (w shellWalker) addDrops(statements []*syntax.Stmt) {
	for _, s := range statements {
		call, ok := s.Cmd.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || isShellLogging(s) {
			continue
		}
		if name := call.Args[0].Lit(); name != "set" && name != "." && name != "source" && name != ":" {
			w.add(Drop, w.span(call), ":")
		}
	}
}

// isShellLogging reports whether a statement writes its output to standard error.
func isShellLogging(s *syntax.Stmt) bool {
	_, isSimple := s.Cmd.(*syntax.CallExpr)
	return isSimple && len(s.Redirs) == 1 && s.Redirs[0].Op == syntax.DplOut && s.Redirs[0].Word.Lit() == "2"
}
