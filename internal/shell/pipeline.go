package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// drain reads what a reader has left, so that the writer runs to its end and has a status of its own.
// A writer that prints more than any command may is cut off, and fails.
const drain = "command -p head -c 268435456 >/dev/null"

// brokenPipe is the status of a command that SIGPIPE has ended.
const brokenPipe = "141"

var (
	// streams are the programs that may write without end, and that check nothing after they have written.
	streams = strings.Fields("yes cat tail tr od xxd hexdump base64 fold seq cut sed grep egrep uniq dd")
	// relays are the programs whose status says nothing about the text that they read.
	relays = strings.Fields("tee head tail cat tr sed cut sort uniq wc fold nl")
)

// pipeline makes a pipeline fail if any of its commands does, and not because a reader has stopped early.
func (w *rewriter) pipeline(cmd *syntax.BinaryCmd, as role) syntax.Command {
	w.piped = true
	stages := stagesOf(cmd)
	if as == tested && !slices.Contains(relays, program(stages[len(stages)-1])) {
		// The last command answers the question, as in `if make | grep -q error`.
		return &syntax.Subshell{Stmts: []*syntax.Stmt{parse("set +o pipefail"), {Cmd: cmd}}}
	}
	drains := false
	for i, stage := range stages {
		var onExit, harmless []string
		if drains {
			onExit = append(onExit, drain)
		}
		if drains = !isStream(stage); i < len(stages)-1 {
			if harmless = slices.Clone(w.harmless); !drains {
				harmless = append(harmless, brokenPipe)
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
	if loop, ok := stmt.Cmd.(*syntax.WhileClause); ok && !loop.Until && len(loop.Cond) == 1 {
		return slices.Contains([]string{"true", ":"}, program(loop.Cond[0]))
	}
	return slices.Contains(streams, program(stmt))
}
