// Package cli implements the pawl and pawl-fleet command lines.
//
// Each command has a constructor, such as newRunsCommand, that declares its help and flags, and a function, such as
// runRuns, that does its work. A command gets its session from an [environment] and prints to a [terminal].
// Every constructor runs at start-up, so constructors do no I/O.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"pawl/internal/run"
)

// Main runs the command line and returns its exit code. The fleet is nil except in pawl-fleet.
func Main(args, environ []string, stdout, stderr io.Writer, fleet Fleet) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	cancelOnSignal(cancel)

	term := newTerminal(stdout, stderr, environ)
	root := newRootCommand(&environment{environ: environ, fleet: fleet}, term)
	code := execute(ctx, root, term, args)
	switch err := term.flush(ctx); {
	case err == nil || code != exitOK:
		return code
	case ctx.Err() != nil:
		return exitInterrupted
	default:
		return exitError
	}
}

// cancelOnSignal calls cancel at the first SIGINT or SIGTERM. A second signal ends the process immediately.
func cancelOnSignal(cancel context.CancelCauseFunc) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		received := <-signals
		signal.Stop(signals)
		if received == syscall.SIGINT {
			cancel(run.ErrStopped)
			return
		}
		cancel(fmt.Errorf("its process got the signal %q", received))
	}()
}

// execute runs the command that args specify, prints its error if there is one, and returns the exit code.
func execute(ctx context.Context, root *cobra.Command, term *terminal, args []string) int {
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetOut(term.out.w)
	root.SetErr(term.err.w)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if status, ok := errors.AsType[exitStatusError](err); ok {
		return int(status)
	}

	if cmd == root && !root.Flags().Parsed() {
		// The command is unknown. The user may have typed the name of a loop.
		err = fmt.Errorf("%s\nSee `%[2]s --help`. A loop is started with `%[2]s run LOOP`",
			strings.TrimSpace(err.Error()), root.Name())
	}
	term.printError(err.Error())
	// Parsing stops at the first bad flag, which may come before --json.
	if term.json || slices.Contains(args, "--json") {
		_ = term.printJSON(map[string]string{"error": err.Error()}) // The message is on standard error too.
	}
	return errorExitCode(ctx, err)
}
