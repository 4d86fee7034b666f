package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// drain reads the input that a reader has left, so that the writer can finish and report its real status. A writer that
// prints more than the sandbox's output limit is cut off, and fails.
const drain = "command -p head -c 268435456 >/dev/null"

// The statuses of a command that was ended from outside.
const (
	brokenPipe = "141" // By SIGPIPE.
	timedOut   = "124" // By the timeout command.
)

var (
	// streams are the programs that may write forever, and that check nothing after they have written.
	streams = strings.Fields("yes cat tail tr od xxd hexdump base64 fold seq cut sed grep egrep uniq dd strings")
	// filters are the programs whose status does not depend on the text that they read.
	filters = strings.Fields("tee head tail cat tr sed cut sort uniq wc fold nl")
)

// pipeline makes a pipeline fail if any of its commands fails, unless that is only because a reader stopped early.
func (w *rewriter) pipeline(cmd *syntax.BinaryCmd, use statusUse) syntax.Command {
	w.hasPipeline = true
	stages := stagesOf(cmd)
	examinesInput := func(stage *syntax.Stmt) bool { return !slices.Contains(filters, programName(stage)) }
	if (use == tested || w.errexitOff) && slices.ContainsFunc(stages[1:], examinesInput) {
		// The pipeline is a test, as in `if make | grep -q error`, so it must keep the status that the script expects.
		if w.setsPipefail {
			return cmd
		}
		return subshell(mustParse("set +o pipefail"), &syntax.Stmt{Cmd: cmd})
	}
	last := len(stages) - 1
	// If matches are counted or collected, finding none is a result and not a failure.
	collectsMatches := w.inSubstitution || programName(stages[last]) == "wc"
	writerMustFinish := false
	for i, stage := range stages {
		var onExit []string
		if writerMustFinish {
			onExit = append(onExit, drain)
		}
		writerMustFinish = !isStream(stage)
		if harmless := w.harmlessForWriter(stage, collectsMatches); i < last && len(harmless) > 0 {
			onExit = append(onExit, "case $pawl_status in "+strings.Join(harmless, "|")+") exit 0;; esac")
		}
		w.statement(stage, use)
		if len(onExit) > 0 {
			addExitTrap(stage, onExit)
		}
	}
	return cmd
}

// harmlessForWriter returns the statuses that do not count as failures in a command whose output is piped.
func (w *rewriter) harmlessForWriter(stage *syntax.Stmt, collectsMatches bool) []string {
	harmless := slices.Clone(w.harmless)
	if isStream(stage) {
		harmless = append(harmless, brokenPipe, timedOut)
	}
	if collectsMatches && isSearch(stage) {
		harmless = append(harmless, "1")
	}
	return harmless
}

// addExitTrap makes commands run after a stage of a pipeline. They find the stage's status in $pawl_status.
func addExitTrap(stage *syntax.Stmt, commands []string) {
	trap := mustParse("trap " + quote("pawl_status=$?; "+strings.Join(commands, "; ")) + " EXIT")
	// The inner subshell protects the trap from a command that sets its own trap, calls exec or is killed.
	inner := &syntax.Stmt{Cmd: subshell(new(*stage))}
	*stage = syntax.Stmt{Cmd: subshell(trap, inner)}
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

// isStream reports whether a writer is expected to run until its reader stops.
func isStream(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.WhileClause:
		return !cmd.Until && len(cmd.Cond) == 1 &&
			slices.Contains([]string{"true", ":", "sleep"}, programName(cmd.Cond[0]))
	case *syntax.Subshell:
		return len(cmd.Stmts) == 1 && isStream(cmd.Stmts[0])
	case *syntax.Block:
		return len(cmd.Stmts) == 1 && isStream(cmd.Stmts[0])
	case *syntax.CallExpr:
		if programName(stmt) == "timeout" && len(cmd.Args) > 2 {
			return slices.Contains(streams, cmd.Args[2].Lit())
		}
	}
	return slices.Contains(streams, programName(stmt))
}

// isSearch reports whether a command exits with 1 if it finds nothing.
func isSearch(stmt *syntax.Stmt) bool {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && programName(stmt) == "git" {
		return len(call.Args) > 1 && call.Args[1].Lit() == "grep"
	}
	return slices.Contains([]string{"grep", "egrep", "fgrep", "rg"}, programName(stmt))
}
