package outline

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strings"
	"sync"
)

// Go is the language Go. A file that does not parse has no edits.
type Go struct{}

var startsWithLogCall = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^" + logCall) })

// Outline implements [Language].
func (Go) Outline(source string) Outline {
	w := goWalker{builder: newBuilder(source)}
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return w.finish()
	}
	w.base = file.FileStart
	// The comment before import "C" is a program.
	usesCgo := strings.Contains(source, `import "C"`)
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if !usesCgo && !strings.HasPrefix(comment.Text, "//go:") {
				w.removeCode(w.span(comment))
			}
		}
	}
	ast.Inspect(file, w.visit)
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			w.strings = append(w.strings, w.span(literal))
		}
	}
	return w.finish()
}

type goWalker struct {
	*builder
	// base is the position of the file's first byte.
	base token.Pos
}

func (w goWalker) span(n ast.Node) Span { return Span{int(n.Pos() - w.base), int(n.End() - w.base)} }

func (w goWalker) token(at token.Pos, t token.Token) Span {
	return Span{int(at - w.base), int(at-w.base) + len(t.String())}
}

func (w goWalker) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.ImportSpec, *ast.TypeSpec, *ast.FuncType, *ast.ArrayType:
		w.removeLogic(w.span(n))
		return false
	case *ast.ExprStmt:
		if w.isLogging(n) {
			w.removeLogic(w.span(n))
			return false
		}
	case *ast.BlockStmt:
		w.addDrops(n.List)
	case *ast.CaseClause:
		w.addDrops(n.Body)
	case *ast.CommClause:
		w.addDrops(n.Body)
	case *ast.IfStmt:
		w.addIf(n)
	case *ast.BinaryExpr:
		w.addBinary(n)
	case *ast.AssignStmt:
		if isSwappable(n.Tok, n.Rhs[0]) {
			w.addOperator(w.token(n.TokPos, n.Tok))
		}
	case *ast.IncDecStmt:
		w.add(Swap, w.token(n.TokPos, n.Tok), cWords[n.Tok.String()])
	case *ast.Ident:
		w.add(Swap, w.span(n), cWords[n.Name])
	case *ast.ReturnStmt:
		return !w.addResult(n)
	case *ast.BasicLit:
		w.addNumber(w.span(n))
	}
	return true
}

func (w goWalker) isLogging(n ast.Stmt) bool {
	return startsWithLogCall().MatchString(w.text(w.span(n)))
}

// addDrops drops each statement that declares no name.
func (w goWalker) addDrops(statements []ast.Stmt) {
	for _, statement := range statements {
		switch s := statement.(type) {
		case *ast.AssignStmt:
			if s.Tok != token.DEFINE {
				w.add(Drop, w.span(s), ";")
			}
		case *ast.ExprStmt, *ast.IncDecStmt, *ast.BranchStmt, *ast.DeferStmt, *ast.GoStmt, *ast.SendStmt:
			if !w.isLogging(s) {
				w.add(Drop, w.span(s), ";")
			}
		}
	}
}

func (w goWalker) addIf(n *ast.IfStmt) {
	condition := w.span(n.Cond)
	w.add(Negate, condition, "!("+w.text(condition)+")")
	// A function cannot do without any other return statement.
	if last := len(n.Body.List) - 1; last >= 0 && n.Else == nil {
		if early, ok := n.Body.List[last].(*ast.ReturnStmt); ok {
			w.add(Drop, w.span(early), ";")
		}
	}
}

func (w goWalker) addBinary(n *ast.BinaryExpr) {
	operator := w.token(n.OpPos, n.Op)
	w.add(Swap, operator, cWords[n.Op.String()])
	if isSwappable(n.Op, n.X) && isSwappable(n.Op, n.Y) {
		w.addOperator(operator)
	}
}

// isSwappable reports false for an addition or a subtraction with a string or with zero as an operand.
func isSwappable(operator token.Token, operand ast.Expr) bool {
	if !strings.ContainsAny(operator.String(), "+-") {
		return true
	}
	switch e := operand.(type) {
	case *ast.BasicLit:
		return e.Kind != token.STRING && e.Value != "0"
	case *ast.BinaryExpr:
		return e.Op != token.ADD || isSwappable(e.Op, e.X) && isSwappable(e.Op, e.Y)
	default:
		return true
	}
}

// addResult changes the first result, if that is a number or a string. It reports whether that is the only result.
func (w goWalker) addResult(n *ast.ReturnStmt) bool {
	if len(n.Results) == 0 {
		return false
	}
	literal, ok := n.Results[0].(*ast.BasicLit)
	switch {
	case ok && literal.Kind == token.INT:
		w.add(Result, w.span(literal), "1+"+literal.Value)
	case ok && literal.Kind == token.STRING:
		start := w.span(literal).Start
		w.add(Result, Span{start, start + 1}, literal.Value[:1]+"X")
	}
	return ok && len(n.Results) == 1
}
