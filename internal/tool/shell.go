package tool

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/sandbox"
	"pawl/internal/text"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 30 * time.Minute
)

type shellInput struct {
	Command string
	Timeout float64
	// Workdir is not in the schema. Other agents' tools have it, and ignoring it would run the command in the wrong
	// directory.
	Workdir string
}

var shellTool = define(definition{
	name: "shell",
	description: fmt.Sprintf("Run a bash command at the repository's root, with no stdin. "+
		"timeout is in seconds: %.0f by default, at most %.0f. "+
		"Each call is a new shell, and all its processes are killed when it exits.",
		defaultTimeout.Seconds(), maxTimeout.Seconds()),
	properties: `"command":{"type":"string"},"timeout":{"type":"integer"}`,
	required:   []string{"command"},
}, runShell).withAliases(
	[]string{"bash", "run_shell_command", "shell_command", "exec_command", "run_command"},
	shellArguments,
)

var shellArguments = arguments{
	"command": {"cmd", "script"},
	"timeout": {"timeout_seconds"},
	"workdir": {"cwd", "dir", "dir_path", "directory", "working_directory"},
}

func runShell(ctx context.Context, call invocation, in shellInput) (string, error) {
	s := call.set
	timeout := defaultTimeout
	if in.Timeout > 0 {
		timeout = time.Duration(min(in.Timeout, maxTimeout.Seconds()) * float64(time.Second))
	}
	captured := &capture{outputs: &s.outputs, command: in.Command, buffer: text.NewHeadTailBuffer(s.limit)}
	plain := text.NewEscapeFilter(captured)
	command := sandbox.Command{Script: in.Command, Timeout: timeout, Stdout: plain}
	if in.Workdir != "" {
		command.Script = `cd -- "$PAWL_WORKDIR" || exit; ` + in.Command
		command.Env = []string{"PAWL_WORKDIR=" + in.Workdir}
	}
	exit, err := s.workspace.Run(ctx, command)
	_ = plain.Flush() // A capture cannot fail.
	output := captured.finish()
	switch {
	case err != nil:
		return "", Fatal(err)
	case exit.OK():
		return output, nil
	default:
		return strings.TrimSuffix(output, "\n") + "\n", fmt.Errorf("[the command %s]", exit)
	}
}
