package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// statusUse is what a script does with the exit status of a command. The constants are in order of increasing leniency.
type statusUse int

const (
	// required means that a failure must fail the script.
	required statusUse = iota
	// guarded means that a failure leads to a command that fails the script, as in `a || exit 1`.
	guarded
	// tested means that the script uses the status in some other way. Success may then be what fails the script, so a
	// stricter status could turn a failing script into a passing one.
	tested
)

// rewriter changes a syntax tree in place, in a single pass.
type rewriter struct {
	rules
	// awaitsJobs means that the script waits for all of its background jobs.
	awaitsJobs bool
	// setsPipefail means that the script manages the pipefail option itself.
	setsPipefail bool
	// predicates contains the names of the commands and functions whose status the script tests.
	predicates map[string]bool

	// errexitOff means that the script has turned errexit off before the current command.
	errexitOff bool
	// inSubstitution means that the current command is inside a command substitution.
	inSubstitution bool

	// changed means that the script must be printed again.
	changed bool
	// hasPipeline means that the script needs pipefail.
	hasPipeline bool
}

// walk rewrites the statements below a node whose status has the given use.
func (w *rewriter) walk(parent syntax.Node, use statusUse) {
	switch parent := parent.(type) {
	case *syntax.File:
		parent.Stmts = w.list(parent.Stmts, use)
	case *syntax.Block:
		parent.Stmts = w.group(parent.Stmts, use)
	case *syntax.Subshell:
		parent.Stmts = w.group(parent.Stmts, use)
	case *syntax.CmdSubst:
		outer := w.inSubstitution
		w.inSubstitution = true
		parent.Stmts = w.list(parent.Stmts, use)
		w.inSubstitution = outer
	case *syntax.FuncDecl:
		if w.predicates[parent.Name.Value] {
			use = tested
		}
		w.statement(parent.Body, use)
	case *syntax.ForClause:
		parent.Do = w.list(parent.Do, use)
	case *syntax.CaseItem:
		parent.Stmts = w.list(parent.Stmts, use)
	case *syntax.WhileClause:
		parent.Cond = w.list(parent.Cond, tested)
		parent.Do = w.list(parent.Do, use)
	case *syntax.IfClause:
		w.condition(parent, use)
		parent.Then = w.list(parent.Then, use)
		if parent.Else != nil {
			w.walk(parent.Else, use)
		}
	case *syntax.Stmt:
		w.statement(parent, use)
	default:
		// Visit only the direct children.
		syntax.Walk(parent, func(node syntax.Node) bool {
			if node != parent && node != nil {
				w.walk(node, use)
			}
			return node == parent
		})
	}
}

// condition rewrites the condition of an if. The condition is guarded if its failure leads to a branch that fails.
func (w *rewriter) condition(clause *syntax.IfClause, use statusUse) {
	if len(clause.Cond) == 1 && use != tested && endsInFailure(branchOnFailure(clause)...) {
		w.command(clause.Cond[0], guarded)
		return
	}
	clause.Cond = w.list(clause.Cond, tested)
}

// branchOnFailure returns the statements that run if the only command in the condition of an if fails.
// It returns nil if that depends on an elif.
func branchOnFailure(clause *syntax.IfClause) []*syntax.Stmt {
	switch {
	case clause.Cond[0].Negated:
		return clause.Then
	case clause.Else != nil && clause.Else.Cond == nil:
		return clause.Else.Then
	default:
		return nil
	}
}

// group rewrites the statements in braces or parentheses.
func (w *rewriter) group(stmts []*syntax.Stmt, use statusUse) []*syntax.Stmt {
	canChain := !slices.ContainsFunc(stmts, func(stmt *syntax.Stmt) bool { return stmt.Background || testsStatus(stmt) })
	stmts = w.list(stmts, use)
	if use != guarded || !canChain || len(stmts) < 2 {
		return stmts
	}
	// The shell ignores errexit on the left of ||, so the statements are joined with &&.
	chain := &syntax.Stmt{Cmd: block(stmts[0])}
	for _, stmt := range stmts[1:] {
		chain = binaryStmt(chain, syntax.AndStmt, &syntax.Stmt{Cmd: block(stmt)})
	}
	return []*syntax.Stmt{chain}
}

// list rewrites a sequence of statements.
func (w *rewriter) list(stmts []*syntax.Stmt, use statusUse) (rewritten []*syntax.Stmt) {
	for i, stmt := range stmts {
		if i+1 < len(stmts) && isSimple(stmt) && testsStatus(stmts[i+1]) {
			// On the left of &&, a failure does not stop the script, and its status remains in $? for the test.
			w.statement(stmt, tested)
			stmt = binaryStmt(stmt, syntax.AndStmt, mustParse(":"))
		} else {
			w.statement(stmt, use)
		}
		rewritten = append(rewritten, stmt)
		if stmt.Background && w.awaitsJobs {
			rewritten = append(rewritten, mustParse(rememberJob))
		}
	}
	return rewritten
}

// statement rewrites one statement. Errexit ignores a negated command, so `! a` becomes `{ ! a || false; }`.
func (w *rewriter) statement(stmt *syntax.Stmt, use statusUse) {
	if !stmt.Negated {
		w.command(stmt, use)
		return
	}
	w.command(stmt, tested)
	if use == required {
		negated := &syntax.Stmt{Cmd: stmt.Cmd, Redirs: stmt.Redirs, Negated: true}
		stmt.Cmd = block(binaryStmt(negated, syntax.OrStmt, mustParse("false")))
		stmt.Negated = false
		stmt.Redirs = nil
		w.changed = true
	}
}

// Without arguments, wait succeeds even if a job failed. So the script remembers its jobs, and waits for each of them.
const (
	rememberJob = `pawl_jobs="${pawl_jobs-} $!"`
	waitForJobs = `{ pawl_failed=0; for pawl_job in ${pawl_jobs-}; do wait "$pawl_job" || pawl_failed=$?; done; ` +
		`pawl_jobs=; wait; (exit $pawl_failed); }`
)

// command rewrites the command of a statement. The use is that of the command's status before any "!" inverts it.
func (w *rewriter) command(stmt *syntax.Stmt, use statusUse) {
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			stmt.Cmd = w.pipeline(cmd, use)
		} else {
			stmt.Cmd = w.andOr(cmd, use)
		}
		w.changed = true
	case *syntax.CallExpr:
		w.call(cmd, use)
		if use == tested || w.errexitOff {
			w.predicates[programName(stmt)] = true
		}
		if w.awaitsJobs && isBareWait(cmd) {
			stmt.Cmd = mustParse(waitForJobs).Cmd
		}
	default:
		w.walk(cmd, use)
	}
}

// call rewrites a simple command or an assignment.
func (w *rewriter) call(call *syntax.CallExpr, use statusUse) {
	w.walk(call, use)
	w.nestedShell(call, use)
	if on, ok := setsErrexit(call); ok {
		w.errexitOff = !on
	}
	if len(call.Args) > 0 || use != required || w.errexitOff {
		return
	}
	// An assignment has the status of its command substitution, in which the shell turns errexit off.
	for node := range syntax.Preorder(call) {
		if subst, ok := node.(*syntax.CmdSubst); ok && len(subst.Stmts) > 1 {
			subst.Stmts = slices.Insert(subst.Stmts, 0, mustParse("{ "+w.prelude+"; }"))
		}
	}
}

// andOr rewrites two commands that are joined by && or ||.
func (w *rewriter) andOr(cmd *syntax.BinaryCmd, use statusUse) syntax.Command {
	leftUse := use
	switch rightFails := endsInFailure(cmd.Y); {
	case cmd.Op == syntax.OrStmt && rightFails:
		leftUse = max(use, guarded)
	case cmd.Op == syntax.OrStmt, rightFails:
		leftUse = tested // Examples are `a || true` and `grep error log && exit 1`.
	}
	left := cmd.X
	w.statement(left, leftUse)
	w.statement(cmd.Y, use)
	if leftUse != required {
		return cmd
	}
	// `a && b` becomes `{ a; (exit $?) && b; }`, so that errexit applies to a.
	// If errexit is off, the meaning is unchanged.
	cmd.X = mustParse("(exit $?)")
	return block(left, &syntax.Stmt{Cmd: cmd})
}
