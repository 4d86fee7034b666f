package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/run"
)

// These tests use literal numbers, because scripts depend on the numbers.

func TestExitCodeOfAnOutcome(t *testing.T) {
	for outcome, want := range map[run.Outcome]int{
		run.Done:        0,
		run.Skipped:     0,
		run.Failed:      1,
		run.Halted:      3,
		run.Violation:   4,
		run.Waiting:     5,
		run.Errored:     6,
		run.Running:     6,
		run.Interrupted: 130,
	} {
		if got := exitCode(outcome); got != want {
			t.Errorf("exitCode(%s) = %d, want %d", outcome, got, want)
		}
	}
}

func TestExitCodeOfSeveralRuns(t *testing.T) {
	done := run.Run{Ending: run.Ending{Outcome: run.Done}}
	failed := run.Run{Ending: run.Ending{Outcome: run.Failed}}
	halted := run.Run{Ending: run.HaltBudget}
	for _, test := range []struct {
		name    string
		runs    []run.Run
		blocked bool
		want    int
	}{
		{"nothing was due", nil, false, 0},
		{"the highest code wins", []run.Run{failed, halted, done}, false, 3},
		{"a loop could not run", []run.Run{done}, true, 2},
		{"a failure outranks a blocked loop", []run.Run{failed}, true, 1},
	} {
		if got := combinedExitCode(test.runs, test.blocked); got != test.want {
			t.Errorf("%s: got %d, want %d", test.name, got, test.want)
		}
	}
}

func TestExitCodeOfAnError(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	mistake := errors.New("no such loop")
	for _, test := range []struct {
		name string
		got  int
		want int
	}{
		{"mistake", errorExitCode(t.Context(), mistake), 2},
		{"machine error", errorExitCode(t.Context(), fmt.Errorf("opening: %w", home.MachineError{Err: mistake})), 6},
		{"signal", errorExitCode(canceled, mistake), 130},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %d, want %d", test.name, test.got, test.want)
		}
	}
}

func TestExecute(t *testing.T) {
	for _, test := range []struct {
		args   string
		code   int
		stdout string
		stderr string
	}{
		{"version", 0, "pawl ", ""},
		{"wait --json", 5, "", ""},
		{"tidy", 2, "", "`pawl run LOOP`"},
		{"help tidy", 2, "", "unknown command"},
		{"show", 2, "", "RUN is missing"},
		{"ask two words", 2, "", "Put quotes around"},
		{"goal --budgte 1 --json", 2, `"error"`, `Did you mean "--budget"?`},
	} {
		t.Run(test.args, func(t *testing.T) {
			var stdout, stderr strings.Builder
			term := newTerminal(&stdout, &stderr, nil)
			root := newRootCommand(&environment{}, term)
			root.AddCommand(&cobra.Command{
				Use:  "wait",
				RunE: func(*cobra.Command, []string) error { return exitWith(exitWaiting) },
			})
			if code := execute(t.Context(), root, term, strings.Fields(test.args)); code != test.code {
				t.Errorf("got exit code %d, want %d", code, test.code)
			}
			checkOutput(t, stdout.String(), test.stdout)
			checkOutput(t, stderr.String(), test.stderr)
		})
	}
}

// checkOutput checks that got contains want, or that got is empty if want is.
func checkOutput(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("got output %q, want %q", got, want)
	}
}
