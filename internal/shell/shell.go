// Package shell rewrites a shell command so that its exit status does not hide a failure.
//
// The options errexit and pipefail are not enough. Errexit ignores a failure on the left of && and after "!".
// Pipefail fails a writer whose reader has stopped early, and reverses a test such as `! make | grep -q error`.
package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Strict returns a script that fails as soon as one of its commands does, unless the script handles that
// failure with ||, if, while, or a test of $?. It is for gates and setup.
func Strict(script string) string {
	return rules{prelude: "set -e"}.apply(script)
}

// Search is like [Strict] for a command that looks for something. Status 1, with which grep reports that it found
// nothing, and 123, with which xargs passes that on, do not stop the script or fail a pipeline.
func Search(script string) string {
	return rules{
		prelude:  `set -E; trap 'pawl_status=$?; case $pawl_status in 1|123) ;; *) exit $pawl_status;; esac' ERR`,
		harmless: []string{"1", "123"},
	}.apply(script)
}

// rules say which failures stop a script.
type rules struct {
	prelude string
	// harmless are the statuses that do not count in a command whose output is piped.
	harmless []string
}

func (r rules) apply(script string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		// The shell decides whether it can read the script, and reports the error.
		return r.prelude + "; set -o pipefail; " + script
	}
	// A function comes before its calls, so the script is read again until all their roles are known.
	var w rewriter
	for questions, known := map[string]bool{}, -1; known < len(questions); {
		known = len(questions)
		file, _ = syntax.NewParser().Parse(strings.NewReader(script), "") // It has parsed once.
		w = rewriter{rules: r, awaitsJobs: awaitsJobs(file), setsPipefail: strings.Contains(script, "pipefail"), questions: questions}
		w.walk(file, decides)
	}
	if !w.changed && len(file.Stmts) == 1 && program(file.Stmts[0]) != "" {
		return script
	}
	var out strings.Builder
	out.WriteString(r.prelude + "; ")
	if w.piped {
		out.WriteString("set -o pipefail; ")
	}
	_ = syntax.NewPrinter().Print(&out, file) // A strings.Builder does not fail.
	return out.String()
}

// role is what a script does with the status of a command.
type role int

const (
	// decides means that a failure must fail the script.
	decides role = iota
	// guarded means that a failure leads to a command that fails the script, as in `a || exit 1`.
	guarded
	// consumed means that the script uses the status in some other way. Success may then be
	// what fails the script, so a stricter status could turn a failing script into a passing one.
	consumed
)

type rewriter struct {
	rules
	// awaitsJobs and setsPipefail describe the whole script.
	awaitsJobs, setsPipefail bool
	// questions holds the names of the commands, and so of the functions, whose status the script consumes.
	questions map[string]bool
	// lenient means that the script has turned errexit off, and substituted that the output becomes a value.
	lenient, substituted bool
	changed, piped       bool
}

// walk rewrites the statements below a node, which all have the same role.
func (w *rewriter) walk(parent syntax.Node, as role) {
	switch parent := parent.(type) {
	case *syntax.File:
		parent.Stmts = w.list(parent.Stmts, as)
	case *syntax.Block:
		parent.Stmts = w.group(parent.Stmts, as)
	case *syntax.Subshell:
		parent.Stmts = w.group(parent.Stmts, as)
	case *syntax.CmdSubst:
		defer func(outer bool) { w.substituted = outer }(w.substituted)
		w.substituted = true
		parent.Stmts = w.list(parent.Stmts, as)
	case *syntax.FuncDecl:
		if w.questions[parent.Name.Value] {
			as = consumed
		}
		w.statement(parent.Body, as)
	case *syntax.ForClause:
		parent.Do = w.list(parent.Do, as)
	case *syntax.CaseItem:
		parent.Stmts = w.list(parent.Stmts, as)
	case *syntax.WhileClause:
		parent.Cond, parent.Do = w.list(parent.Cond, consumed), w.list(parent.Do, as)
	case *syntax.IfClause:
		w.condition(parent, as)
		parent.Then = w.list(parent.Then, as)
		if parent.Else != nil {
			w.walk(parent.Else, as)
		}
	case *syntax.Stmt:
		w.statement(parent, as)
	default:
		syntax.Walk(parent, func(node syntax.Node) bool {
			if node != parent && node != nil {
				w.walk(node, as)
			}
			return node == parent
		})
	}
}

// condition rewrites the condition of an if, which is guarded if its failure leads to a branch that fails.
func (w *rewriter) condition(clause *syntax.IfClause, as role) {
	if len(clause.Cond) == 1 && as != consumed {
		cond, onFailure := clause.Cond[0], clause.Then
		if !cond.Negated {
			if onFailure = nil; clause.Else != nil && clause.Else.Cond == nil {
				onFailure = clause.Else.Then
			}
		}
		if endsInFailure(onFailure...) {
			w.command(cond, guarded)
			return
		}
	}
	clause.Cond = w.list(clause.Cond, consumed)
}

// group rewrites the statements in braces or parentheses.
func (w *rewriter) group(stmts []*syntax.Stmt, as role) []*syntax.Stmt {
	independent := !slices.ContainsFunc(stmts, func(stmt *syntax.Stmt) bool { return stmt.Background || testsStatus(stmt) })
	if stmts = w.list(stmts, as); as != guarded || !independent || len(stmts) < 2 {
		return stmts
	}
	// The shell ignores errexit on the left of ||, so the statements are joined with &&.
	chain := &syntax.Stmt{Cmd: block(stmts[0])}
	for _, stmt := range stmts[1:] {
		chain = &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.AndStmt, X: chain, Y: &syntax.Stmt{Cmd: block(stmt)}}}
	}
	return []*syntax.Stmt{chain}
}

func (w *rewriter) list(stmts []*syntax.Stmt, as role) (rewritten []*syntax.Stmt) {
	for i, stmt := range stmts {
		if i+1 < len(stmts) && isSimple(stmt) && testsStatus(stmts[i+1]) {
			// On the left of && a failure does not stop the script, and the status stays for the test.
			w.statement(stmt, consumed)
			stmt = &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.AndStmt, X: stmt, Y: parse(":")}}
		} else {
			w.statement(stmt, as)
		}
		if rewritten = append(rewritten, stmt); stmt.Background && w.awaitsJobs {
			rewritten = append(rewritten, parse(`pawl_jobs="${pawl_jobs-} $!"`))
		}
	}
	return rewritten
}

func (w *rewriter) statement(stmt *syntax.Stmt, as role) {
	if !stmt.Negated {
		w.command(stmt, as)
		return
	}
	if w.command(stmt, consumed); as == decides {
		negated := &syntax.Stmt{Cmd: stmt.Cmd, Redirs: stmt.Redirs, Negated: true}
		stmt.Cmd = block(&syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: negated, Y: parse("false")}})
		stmt.Negated, stmt.Redirs, w.changed = false, nil, true
	}
}

// command rewrites the command of a statement, whose status has a role before any "!" applies.
func (w *rewriter) command(stmt *syntax.Stmt, as role) {
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		stmt.Cmd, w.changed = w.binary(cmd, as), true
	case *syntax.CallExpr:
		w.call(cmd, as)
		if as == consumed || w.lenient {
			w.questions[program(stmt)] = true
		}
		if w.awaitsJobs && isBareWait(cmd) {
			// Without arguments, wait succeeds whatever became of the jobs.
			stmt.Cmd = parse(`{ pawl_failed=0; for pawl_job in ${pawl_jobs-}; do wait "$pawl_job" || pawl_failed=$?; done; ` +
				`pawl_jobs=; wait; (exit $pawl_failed); }`).Cmd
		}
	default:
		w.walk(cmd, as)
	}
}

func (w *rewriter) call(call *syntax.CallExpr, as role) {
	w.walk(call, as)
	w.nestedShell(call, as)
	if on, ok := setsErrexit(call); ok {
		w.lenient = !on
	}
	if len(call.Args) > 0 || as != decides || w.lenient {
		return
	}
	// An assignment has the status of its substitution, in which the shell turns errexit off.
	for node := range syntax.Preorder(call) {
		if subst, ok := node.(*syntax.CmdSubst); ok && len(subst.Stmts) > 1 {
			subst.Stmts = slices.Insert(subst.Stmts, 0, parse("{ "+w.prelude+"; }"))
		}
	}
}

func (w *rewriter) binary(cmd *syntax.BinaryCmd, as role) syntax.Command {
	var leftAs role
	switch fails := endsInFailure(cmd.Y); {
	case isPipe(cmd):
		return w.pipeline(cmd, as)
	case cmd.Op == syntax.OrStmt && fails:
		leftAs = max(as, guarded)
	case cmd.Op == syntax.OrStmt, fails:
		leftAs = consumed // As in `a || true`, and in `grep error log && exit 1`.
	default:
		leftAs = as
	}
	if leftAs != decides {
		w.statement(cmd.X, leftAs)
		w.statement(cmd.Y, as)
		return cmd
	}
	// As a statement of its own, the left side is subject to errexit. Where that is off, the meaning is unchanged.
	left := cmd.X
	w.statement(left, as)
	w.statement(cmd.Y, as)
	cmd.X = parse("(exit $?)")
	return block(left, &syntax.Stmt{Cmd: cmd})
}
