// Package verify decides whether a change is done, by running the gates itself
// on a clean checkout of the very commit that would be delivered.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/shell"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// Verifier runs the gates of one run.
type Verifier struct {
	Store *git.Store
	// Workspace must be one that no agent has.
	Workspace *workspace.Workspace
	Base      run.Commit
	Gates     []run.Gate
	// Tests are patterns for the files that decide a gate, beside the usual ones.
	Tests []string
	// EditTests leaves out the second run.
	EditTests bool
	// KeepNewTests leaves in that run the tests that the change adds, for gates that rest on those.
	KeepNewTests bool
	// Funcs are the gates that have no command, by name.
	Funcs map[string]Func
}

// Func is a gate that a program has written in Go. It gets the files of the commit, and its error is the gate's output.
type Func func(ctx context.Context, files fs.FS) error

// prepare makes the workspace hold a commit, with all that the gates need beside it.
func (v Verifier) prepare(ctx context.Context, commit run.Commit) error {
	if err := v.Workspace.Prepare(ctx, commit); err != nil {
		return err
	}
	return v.Workspace.StartSidecars(ctx)
}

// Survey runs each gate once on a commit, whether or not it can start.
func (v Verifier) Survey(ctx context.Context, commit run.Commit) ([]run.GateResult, error) {
	return v.runAll(ctx, commit, make([]run.GateResult, len(v.Gates)))
}

// OnBase runs the gates on the base. A gate that cannot start is a setup error.
func (v Verifier) OnBase(ctx context.Context) ([]run.GateResult, error) {
	if err := v.prepare(ctx, v.Base); err != nil {
		return nil, err
	}
	var results []run.GateResult
	for _, gate := range v.Gates {
		result, exit, err := v.try(ctx, gate, true)
		if err != nil {
			return nil, err
		}
		switch result.Base = run.Green; {
		case result.Flaky:
			result.Passed, result.Base = true, run.Flaky
		case !result.Passed:
			result.Base = run.Red
			if err := v.checkStarts(ctx, gate, exit, result.Output); err != nil {
				return nil, err
			}
		}
		results = append(results, result)
	}
	return results, nil
}

// OnChange runs the gates on a commit and, if they pass and it changes files
// that decide them, again with the base's version of those files. base is what OnBase returned.
func (v Verifier) OnChange(ctx context.Context, commit run.Commit, base []run.GateResult) (run.Verified, error) {
	restore, err := v.baseTests(ctx, commit)
	if err != nil {
		return run.Verified{}, err
	}
	verified := run.Verified{ChangedTests: restore.Paths()}
	if verified.Tree, err = v.Store.TreeID(ctx, commit); err != nil {
		return verified, err
	}
	if verified.Gates, err = v.runAll(ctx, commit, base); err != nil || !Passed(verified.Gates) || len(restore) == 0 || v.EditTests {
		return verified, err
	}
	withBaseTests, err := v.Store.Amend(ctx, commit, restore, "The change with the base's tests")
	if err != nil {
		return verified, err
	}
	second, err := v.runAll(ctx, withBaseTests, base)
	if err != nil || Passed(second) {
		return verified, err
	}
	for i := range second {
		second[i].BaseTests = true
	}
	verified.Gates = second
	return verified, nil
}

// Passed reports whether there are results, and all passed.
func Passed(results []run.GateResult) bool {
	return len(results) > 0 && !slices.ContainsFunc(results, func(r run.GateResult) bool { return !r.Passed })
}

func (v Verifier) runAll(ctx context.Context, commit run.Commit, base []run.GateResult) ([]run.GateResult, error) {
	err := v.prepare(ctx, commit)
	// Setup worked on the base, so a failure now is the change's, and fails every gate.
	broken, setupFailed := errors.AsType[*workspace.SetupError](err)
	if err != nil && !setupFailed {
		return nil, err
	}
	results := make([]run.GateResult, len(v.Gates))
	for i, gate := range v.Gates {
		if setupFailed {
			results[i] = run.GateResult{Name: gate.Name, Run: gate.Run, Output: broken.Error()}
		} else if results[i], _, err = v.try(ctx, gate, base[i].Base == run.Green || base[i].Base == run.Flaky); err != nil {
			return nil, err
		}
		// A second try counts only for a gate that was flaky before. Otherwise the change made it so.
		results[i].Base = base[i].Base
		results[i].Passed = results[i].Passed || results[i].Flaky && base[i].Base == run.Flaky
	}
	return results, nil
}

// Once runs a gate one time, on the workspace as it is.
func (v Verifier) Once(ctx context.Context, gate run.Gate) (run.GateResult, error) {
	result, _, err := v.try(ctx, gate, false)
	return result, err
}

// try runs a gate and, if it fails and again is set, runs it once more to see whether it is flaky.
func (v Verifier) try(ctx context.Context, gate run.Gate, again bool) (run.GateResult, sandbox.Exit, error) {
	result := run.GateResult{Name: gate.Name, Run: gate.Run}
	output := new(excerpt)
	exit, err := v.run(ctx, gate, output)
	if result.Passed = exit.OK() && err == nil; result.Passed || err != nil {
		return result, exit, err
	}
	// Paths are given from the root, since the agent's checkout is in another folder.
	result.Output = strings.ReplaceAll(output.String(), v.Workspace.Dir+"/", "") + "[the gate " + exit.String() + "]"
	if !again || exit.Killed != "" {
		return result, exit, nil
	}
	second, err := v.run(ctx, gate, nil)
	result.Flaky = second.OK() && err == nil
	return result, exit, err
}

// run runs a gate, and puts back the tracked files that it changed: a gate that mends
// the code must not pass the next one. What it builds stays, for those that follow.
func (v Verifier) run(ctx context.Context, gate run.Gate, output io.Writer) (sandbox.Exit, error) {
	if gate.Run == "" {
		return v.call(ctx, gate, output)
	}
	exit, err := v.Workspace.Run(ctx, sandbox.Command{Script: shell.Strict(gate.Run), Timeout: gate.Timeout, Stdout: output})
	if err != nil {
		return exit, err
	}
	return exit, v.Workspace.Revert(ctx)
}

// call runs a gate that is written in Go, on files from which no link leads out.
func (v Verifier) call(ctx context.Context, gate run.Gate, output io.Writer) (sandbox.Exit, error) {
	root, err := os.OpenRoot(v.Workspace.Dir)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer root.Close()
	bounded, cancel := context.WithTimeout(ctx, gate.Timeout)
	defer cancel()
	if err = v.Funcs[gate.Name](bounded, root.FS()); err == nil || ctx.Err() != nil {
		return sandbox.Exit{}, context.Cause(ctx)
	}
	_, err = fmt.Fprintln(cmp.Or(output, io.Discard), err)
	return sandbox.Exit{Code: 1}, err
}

// notStarted matches runners that report a missing program with a status of their own.
var notStarted = regexp.MustCompile(`(?m)^make.*: \*\*\* (.*Error 12[67]|No targets specified and no makefile)|^\S*python[\d.]*: No module named \S+$`)

// checkStarts returns a setup error if a gate failed for want of a program.
func (v Verifier) checkStarts(ctx context.Context, gate run.Gate, exit sandbox.Exit, output string) error {
	const fix = "Install what is missing, add it to `setup`, or `expose` its folder in your configuration"
	if exit.Code == 126 || exit.Code == 127 || notStarted.MatchString(output) {
		return run.ErrorSetup.Errorf("the gate `%s` cannot start in the sandbox. %s.\n%s", gate.Run, fix, output)
	}
	invoked := toolchain.Invokes(gate.Run)
	// The shell's own status for that is 2, and it has the last word on what it can read.
	if invoked.Unreadable != nil && exit.Code == 2 {
		return run.ErrorSetup.Errorf("the gate `%s` is not a shell command: %w", gate.Run, invoked.Unreadable)
	}
	// The gate may have failed before it came to the program that is missing.
	if invoked.Adapts {
		return nil
	}
	for _, program := range invoked.Programs {
		quoted, err := syntax.Quote(program, syntax.LangPOSIX)
		if err != nil {
			continue
		}
		found, err := v.Workspace.Run(ctx, sandbox.Command{Script: "command -v -- " + quoted, Timeout: gate.Timeout})
		if err != nil {
			return err
		}
		if !found.OK() {
			return run.ErrorSetup.Errorf("the gate `%s` needs %s, which is not found in the sandbox. %s", gate.Run, program, fix)
		}
	}
	return nil
}
