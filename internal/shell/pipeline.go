package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// drain reads what a reader has left, so that the writer runs to its end and has a status of its own.
// A writer that prints more than any command may is cut off, and fails.
const drain = "command -p head -c 268435456 >/dev/null"

// brokenPipe is the status of a command that SIGPIPE has ended, and timedOut that of one that timeout has ended.
const brokenPipe, timedOut = "141", "124"

var (
	// streams are the programs that may write without end, and that check nothing after they have written.
	streams = strings.Fields("yes cat tail tr od xxd hexdump base64 fold seq cut sed grep egrep uniq dd strings")
	// relays are the programs whose status says nothing about the text that they read.
	relays = strings.Fields("tee head tail cat tr sed cut sort uniq wc fold nl")
)

// pipeline makes a pipeline fail if any of its commands does, and not because a reader has stopped early.
func (w *rewriter) pipeline(cmd *syntax.BinaryCmd, as role) syntax.Command {
	w.piped = true
	stages := stagesOf(cmd)
	onlyRelays := !slices.ContainsFunc(stages[1:], func(stage *syntax.Stmt) bool { return !slices.Contains(relays, program(stage)) })
	if (as == consumed || w.lenient) && !onlyRelays {
		// The pipeline answers a question, as in `if make | grep -q error`, and keeps the status that the script expects.
		if w.setsPipefail {
			return cmd
		}
		return &syntax.Subshell{Stmts: []*syntax.Stmt{parse("set +o pipefail"), {Cmd: cmd}}}
	}
	// Where matches are counted or collected, finding none is a result and not a failure.
	collects := w.substituted || program(stages[len(stages)-1]) == "wc"
	drains := false
	for i, stage := range stages {
		var onExit, harmless []string
		if drains {
			onExit = append(onExit, drain)
		}
		if drains = !isStream(stage); i < len(stages)-1 {
			if harmless = slices.Clone(w.harmless); !drains {
				harmless = append(harmless, brokenPipe, timedOut)
			}
			if collects && isSearch(stage) {
				harmless = append(harmless, "1")
			}
		}
		if len(harmless) > 0 {
			onExit = append(onExit, "case $pawl_status in "+strings.Join(harmless, "|")+") exit 0;; esac")
		}
		if w.statement(stage, as); len(onExit) > 0 {
			trap := parse("trap " + quote("pawl_status=$?; "+strings.Join(onExit, "; ")) + " EXIT")
			// The inner subshell keeps the trap from a command that sets its own, calls exec or is killed.
			inner := &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{new(*stage)}}}
			*stage = syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{trap, inner}}}
		}
	}
	return cmd
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// stagesOf returns the commands of a pipeline in order.
func stagesOf(cmd *syntax.BinaryCmd) (stages []*syntax.Stmt) {
	for _, side := range []*syntax.Stmt{cmd.X, cmd.Y} {
		if inner, ok := side.Cmd.(*syntax.BinaryCmd); ok && isPipe(inner) {
			stages = append(stages, stagesOf(inner)...)
		} else {
			stages = append(stages, side)
		}
	}
	return stages
}

// isStream reports whether a writer is expected to end by losing its reader.
func isStream(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.WhileClause:
		return !cmd.Until && len(cmd.Cond) == 1 && slices.Contains([]string{"true", ":", "sleep"}, program(cmd.Cond[0]))
	case *syntax.Subshell:
		return len(cmd.Stmts) == 1 && isStream(cmd.Stmts[0])
	case *syntax.Block:
		return len(cmd.Stmts) == 1 && isStream(cmd.Stmts[0])
	case *syntax.CallExpr:
		if program(stmt) == "timeout" && len(cmd.Args) > 2 {
			return slices.Contains(streams, cmd.Args[2].Lit())
		}
	}
	return slices.Contains(streams, program(stmt))
}

// isSearch reports whether a command exits with 1 if it finds nothing.
func isSearch(stmt *syntax.Stmt) bool {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && program(stmt) == "git" {
		return len(call.Args) > 1 && call.Args[1].Lit() == "grep"
	}
	return slices.Contains([]string{"grep", "egrep", "fgrep", "rg"}, program(stmt))
}
