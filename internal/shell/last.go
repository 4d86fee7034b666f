package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// BeforeLast returns a script that runs a command just before the last command of a list such as `a; b && c`.
// The command runs only if the script gets that far. A script that does not parse is returned unchanged.
func BeforeLast(script, command string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) == 0 {
		return script
	}
	last := file.Stmts[len(file.Stmts)-1]
	if list, ok := last.Cmd.(*syntax.BinaryCmd); ok && list.Op == syntax.AndStmt {
		last = list.Y
	}
	at := last.Pos().Offset()
	return script[:at] + command + " && " + script[at:]
}
