package toolchain

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/run"
)

// Prefetch returns a script that makes the downloads of a setup command for which the allowed hosts are not enough,
// and the further hosts that it needs. The script runs no code of the project or of its dependencies, so it may reach
// hosts that the rest of the command must not. The command then finds the downloads in place.
//
// The script is empty if the command needs no further host.
func Prefetch(command string, allowed []run.Host) (script string, hosts []run.Host) {
	steps := splitSteps(command)
	var downloads []string
	for _, t := range all {
		if t.Registry.DownloadHosts == nil {
			continue
		}
		needed := slices.DeleteFunc(t.Registry.DownloadHosts(allowed), func(host run.Host) bool {
			return slices.Contains(allowed, host)
		})
		if own := t.Registry.Downloads(steps); len(own) > 0 && len(needed) > 0 {
			downloads = append(downloads, own...)
			hosts = append(hosts, needed...)
		}
	}
	return strings.Join(downloads, "\n"), hosts
}

// splitSteps returns the commands that a script joins with &&, a semicolon or a new line.
func splitSteps(script string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	var (
		steps []string
		add   func(*syntax.Stmt)
	)
	add = func(statement *syntax.Stmt) {
		command := statement.Cmd
		if list, ok := command.(*syntax.BinaryCmd); ok && list.Op == syntax.AndStmt {
			add(list.X)
			add(list.Y)
		} else if command != nil {
			steps = append(steps, script[command.Pos().Offset():command.End().Offset()])
		}
	}
	for _, statement := range file.Stmts {
		add(statement)
	}
	return steps
}
