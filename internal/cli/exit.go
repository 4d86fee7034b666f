package cli

import (
	"context"
	"errors"
	"strconv"

	"pawl/internal/home"
	"pawl/internal/run"
)

// Scripts depend on these exit codes. They are documented in docs/reference/runs.md.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitHalted      = 3
	exitViolation   = 4
	exitWaiting     = 5
	exitError       = 6
	exitInterrupted = 130
)

// An exitStatusError sets the exit code of a command that has already printed its result. It is never printed.
type exitStatusError int

func (e exitStatusError) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// exitWith returns the error that makes a command exit with the given code. It returns nil for exitOK.
func exitWith(code int) error {
	if code == exitOK {
		return nil
	}
	return exitStatusError(code)
}

// exitCode returns the exit code for a run's outcome.
func exitCode(outcome run.Outcome) int {
	switch outcome {
	case run.Done, run.Skipped:
		return exitOK
	case run.Failed:
		return exitFailed
	case run.Halted:
		return exitHalted
	case run.Violation:
		return exitViolation
	case run.Waiting:
		return exitWaiting
	case run.Interrupted:
		return exitInterrupted
	case run.Errored, run.Running:
	}
	return exitError
}

// errorExitCode returns the exit code for a command that could not do its work.
func errorExitCode(ctx context.Context, err error) int {
	if ctx.Err() != nil {
		return exitInterrupted
	}
	if _, ok := errors.AsType[home.MachineError](err); ok {
		return exitError
	}
	return exitUsage
}
