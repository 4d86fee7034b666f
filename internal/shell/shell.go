// Package shell rewrites a shell command so that its exit status does not hide a failure.
//
// The options errexit and pipefail are not enough. Errexit ignores a failure on the left of && and after "!".
// Pipefail fails a writer whose reader has stopped early, and reverses a test such as `! make | grep -q error`.
package shell

import (
	"regexp"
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
	w := rewriter{rules: r, awaitsJobs: awaitsJobs(file)}
	w.walk(file, decides)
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
	// handled means that a failure runs the right side of ||.
	handled
	// tested means that the status is the answer to a question, so success may be what fails the script.
	tested
)

type rewriter struct {
	rules
	awaitsJobs     bool
	changed, piped bool
}

// walk rewrites the statements below a node, which all have the same role.
func (w *rewriter) walk(parent syntax.Node, as role) {
	switch parent := parent.(type) {
	case *syntax.File:
		parent.Stmts = w.list(parent.Stmts, as)
	case *syntax.Block:
		parent.Stmts = w.list(parent.Stmts, as)
	case *syntax.Subshell:
		parent.Stmts = w.list(parent.Stmts, as)
	case *syntax.CmdSubst:
		parent.Stmts = w.list(parent.Stmts, as)
	case *syntax.ForClause:
		parent.Do = w.list(parent.Do, as)
	case *syntax.CaseItem:
		parent.Stmts = w.list(parent.Stmts, as)
	case *syntax.WhileClause:
		parent.Cond, parent.Do = w.list(parent.Cond, tested), w.list(parent.Do, as)
	case *syntax.IfClause:
		parent.Cond, parent.Then = w.list(parent.Cond, tested), w.list(parent.Then, as)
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

func (w *rewriter) list(stmts []*syntax.Stmt, as role) (rewritten []*syntax.Stmt) {
	for i, stmt := range stmts {
		if i+1 < len(stmts) && program(stmt) != "" && !stmt.Background && !stmt.Negated && testsStatus(stmts[i+1]) {
			// On the left of && a failure does not stop the script, and the status stays for the test.
			w.statement(stmt, as)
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
	inner := as
	if stmt.Negated {
		inner = tested
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		stmt.Cmd, w.changed = w.binary(cmd, inner), true
	case *syntax.CallExpr:
		w.walk(cmd, inner)
		w.nestedShell(cmd, inner)
		if w.awaitsJobs && isBareWait(cmd) {
			// Without arguments, wait succeeds whatever became of the jobs.
			stmt.Cmd = parse(`{ for pawl_job in ${pawl_jobs-}; do wait "$pawl_job"; done; pawl_jobs=; wait; }`).Cmd
		}
	default:
		w.walk(cmd, inner)
	}
	if stmt.Negated && as == decides {
		negated := &syntax.Stmt{Cmd: stmt.Cmd, Redirs: stmt.Redirs, Negated: true}
		stmt.Cmd = block(&syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: negated, Y: parse("false")}})
		stmt.Negated, stmt.Redirs, w.changed = false, nil, true
	}
}

func (w *rewriter) binary(cmd *syntax.BinaryCmd, as role) syntax.Command {
	switch {
	case isPipe(cmd):
		return w.pipeline(cmd, as)
	case cmd.Op == syntax.OrStmt:
		w.statement(cmd.X, max(as, handled))
		w.statement(cmd.Y, as)
		return cmd
	case as != decides:
		w.statement(cmd.X, tested)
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

var commandOption = regexp.MustCompile(`^-[a-z]*c$`)

// nestedShell rewrites the script of `sh -c 'SCRIPT'`.
func (w *rewriter) nestedShell(call *syntax.CallExpr, as role) {
	if as == tested || len(call.Args) < 3 || !slices.Contains([]string{"sh", "bash"}, call.Args[0].Lit()) {
		return
	}
	script, ok := quotedText(call.Args[2])
	if !ok || !commandOption.MatchString(call.Args[1].Lit()) {
		return
	}
	if rewritten := w.apply(script); rewritten != script {
		// Not every sh has pipefail.
		words := parse(`"${BASH:-sh}" ` + quote(rewritten)).Cmd.(*syntax.CallExpr).Args
		call.Args[0], call.Args[2], w.changed = words[0], words[1], true
	}
}
