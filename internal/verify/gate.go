package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/shell"
	"pawl/internal/testresult"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// These exit codes have a fixed meaning in a shell.
const (
	exitSyntaxError   = 2
	exitNotExecutable = 126
	exitNotFound      = 127
)

const (
	// resultsDir is where test runners leave their results, below the sandbox's home directory.
	resultsDir = ".pawl-results"
	// reachedEndFile is created in that directory when a gate starts its last command.
	reachedEndFile = "reached-end"
	// scratchVariable holds the path of that directory.
	scratchVariable = "PAWL_GATE_SCRATCH"
)

// notStarted matches the output of a runner that reports a missing program with an exit code of its own.
var notStarted = toolchain.Regexp(`(?m)^%s`, func(t *toolchain.Toolchain) []string { return t.Tests.NotStarted })

// gateRunner runs single gates on a workspace as it is.
type gateRunner struct {
	workspace *workspace.Workspace
	funcs     map[string]Func
	// memory, if it is not zero, lowers the sandbox's limit on memory.
	memory uint64
}

// run runs a gate once, and reads its results. If tolerate is set, failing tests do not stop the gate.
//
// It then restores the tracked files that the gate changed, because a gate that fixes the code must not make the next
// gate pass. What the gate builds stays for the gates that follow.
func (r gateRunner) run(ctx context.Context, gate run.Gate, tolerate bool) (execution, error) {
	e := execution{gate: gate}
	output := new(excerpt)
	began := time.Now()
	var err error
	if gate.Run == "" {
		e.exit, err = r.callFunc(ctx, gate, output)
	} else if err = r.runCommand(ctx, &e, tolerate, output); err == nil {
		err = r.workspace.Revert(ctx)
	}
	e.duration = time.Since(began)
	// Paths are made relative, because the agent's checkout is in another directory.
	e.output = strings.ReplaceAll(output.String(), r.workspace.Dir+"/", "")
	return e, err
}

// runCommand runs the command of an execution's gate, and fills in its exit and its results.
func (r gateRunner) runCommand(ctx context.Context, e *execution, tolerate bool, output io.Writer) error {
	scratch := filepath.Join(r.workspace.Home(), resultsDir)
	recording, err := testresult.Begin(testresult.Config{
		Gate: e.gate, Tree: r.workspace.Dir, Scratch: scratch, Tolerate: tolerate,
	})
	if err != nil {
		return err
	}
	script := e.gate.Run
	if tolerate {
		script = shell.BeforeLast(script, `: >"$`+scratchVariable+"/"+reachedEndFile+`"`)
	}
	command := sandbox.Command{
		Script:  toolchain.Enter(e.gate.Dir) + recording.Prelude() + "\n" + shell.Strict(script),
		Timeout: e.gate.Timeout,
		Memory:  r.memory,
		Stdout:  recording.Output(output),
	}
	if tolerate {
		command.Env = []string{scratchVariable + "=" + scratch}
	}
	if e.exit, err = r.workspace.Run(ctx, command); err != nil {
		return err
	}
	_, err = os.Lstat(filepath.Join(scratch, reachedEndFile))
	e.reachedEnd = err == nil

	e.report, err = recording.Finish()
	if unreadable, ok := errors.AsType[*testresult.UnreadableError](err); ok {
		e.report, e.unreadable = nil, unreadable.Error()
		return nil
	}
	return err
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
// lacksTest says that the gate runs a test script which is yet to be written, and which the shell does not find either.
func (r gateRunner) checkStarted(
	ctx context.Context, gate run.Gate, exit sandbox.Exit, output string, lacksTest bool,
) error {
	const fix = "Install what is missing, add it to `setup`, or `expose` its directory in your configuration"
	if exit.Code == exitNotExecutable || exit.Code == exitNotFound && !lacksTest || notStarted().MatchString(output) {
		return run.ErrorSetup.Errorf("the gate `%s` cannot start in the sandbox. %s.\n%s", gate.Command(), fix, output)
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
		script := toolchain.Enter(gate.Dir) + "command -v -- " + quoted
		found, err := r.workspace.Run(ctx, sandbox.Command{Script: script, Timeout: gate.Timeout})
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
