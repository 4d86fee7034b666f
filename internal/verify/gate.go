package verify

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/shell"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// These exit codes have a fixed meaning in a shell.
const (
	exitSyntaxError   = 2
	exitNotExecutable = 126
	exitNotFound      = 127
)

// notStarted matches the output of a runner that reports a missing program with an exit code of its own.
var notStarted = toolchain.Regexp(`(?m)^%s`, func(t *toolchain.Toolchain) []string { return t.Tests.NotStarted })

// gateRunner runs single gates on a workspace as it is.
type gateRunner struct {
	workspace *workspace.Workspace
	funcs     map[string]Func
}

// run runs a gate. If the gate fails and retry is set, it runs the gate once more to see whether it is flaky.
// The exit is that of the first run.
func (r gateRunner) run(ctx context.Context, gate run.Gate, retry bool) (run.GateResult, sandbox.Exit, error) {
	result := run.GateResult{Name: gate.Name, Run: gate.Run, Dir: gate.Dir}
	output := new(excerpt)
	exit, err := r.runOnce(ctx, gate, output)
	if err != nil {
		return result, exit, err
	}
	if exit.OK() {
		result.Passed = true
		return result, exit, nil
	}
	// Paths are made relative, because the agent's checkout is in another directory.
	result.Output = strings.ReplaceAll(output.String(), r.workspace.Dir+"/", "") + "[the gate " + exit.String() + "]"
	if !retry || exit.Killed != "" {
		return result, exit, nil
	}
	second, err := r.runOnce(ctx, gate, nil)
	result.Flaky = err == nil && second.OK()
	return result, exit, err
}

// runOnce runs a gate, and then restores the tracked files that it changed, because a gate that fixes the code must
// not make the next gate pass. What the gate builds stays for the gates that follow. output may be nil.
func (r gateRunner) runOnce(ctx context.Context, gate run.Gate, output io.Writer) (sandbox.Exit, error) {
	if gate.Run == "" {
		return r.callFunc(ctx, gate, cmp.Or(output, io.Discard))
	}
	command := sandbox.Command{Script: toolchain.Enter(gate.Dir) + shell.Strict(gate.Run), Timeout: gate.Timeout, Stdout: output}
	exit, err := r.workspace.Run(ctx, command)
	if err != nil {
		return exit, err
	}
	return exit, r.workspace.Revert(ctx)
}

// callFunc runs a gate that is written in Go. No symbolic link leads out of the files that the gate gets.
func (r gateRunner) callFunc(ctx context.Context, gate run.Gate, output io.Writer) (sandbox.Exit, error) {
	root, err := os.OpenRoot(r.workspace.Dir)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer root.Close()
	gateCtx, cancel := context.WithTimeout(ctx, gate.Timeout)
	defer cancel()
	failure := r.funcs[gate.Name](gateCtx, root.FS())
	if ctx.Err() != nil {
		return sandbox.Exit{}, context.Cause(ctx)
	}
	if failure == nil {
		return sandbox.Exit{}, nil
	}
	_, err = fmt.Fprintln(output, failure)
	return sandbox.Exit{Code: 1}, err
}

// checkStarted returns a setup error if a gate has failed because a program is missing or its command does not parse.
func (r gateRunner) checkStarted(ctx context.Context, gate run.Gate, exit sandbox.Exit, output string) error {
	const fix = "Install what is missing, add it to `setup`, or `expose` its directory in your configuration"
	if exit.Code == exitNotExecutable || exit.Code == exitNotFound || notStarted().MatchString(output) {
		return run.ErrorSetup.Errorf("the gate `%s` cannot start in the sandbox. %s.\n%s", gate.Run, fix, output)
	}
	invoked := toolchain.ParseCommand(gate.Run)
	// The shell may accept what Pawl's parser does not, so its exit code must agree.
	if invoked.SyntaxError != nil && exit.Code == exitSyntaxError {
		return run.ErrorSetup.Errorf("the gate `%s` is not a shell command: %w", gate.Run, invoked.SyntaxError)
	}
	if invoked.Dynamic {
		return nil
	}
	// The gate may have failed before it reached a program that is missing.
	for _, program := range invoked.Programs {
		quoted, err := syntax.Quote(program, syntax.LangPOSIX)
		if err != nil {
			continue
		}
		found, err := r.workspace.Run(ctx, sandbox.Command{Script: "command -v -- " + quoted, Timeout: gate.Timeout})
		if err != nil {
			return err
		}
		if !found.OK() {
			return run.ErrorSetup.Errorf("the gate `%s` needs %s, which is not found in the sandbox. %s",
				gate.Run, program, fix)
		}
	}
	return nil
}
