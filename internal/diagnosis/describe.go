package diagnosis

import (
	"fmt"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// maxListedTests is the number of failing tests that are shown by name.
const maxListedTests = 8

// Counts says how many of a gate's tests passed, failed, were skipped and are missing, in parentheses after a space.
// It returns "" if the tests are not known one by one.
func Counts(gate run.GateResult) string {
	tests := gate.Tests
	if tests == nil {
		return ""
	}
	counts := []string{text.Count(tests.Passed, "test") + " passed"}
	addList := func(names []string, what string) {
		if len(names) == run.MaxListedTests && tests.Truncated {
			counts = append(counts, fmt.Sprint("at least ", len(names), " ", what))
		} else if len(names) > 0 {
			counts = append(counts, fmt.Sprint(len(names), " ", what))
		}
	}
	addList(tests.Failed, "failed")
	if tests.Skipped > 0 {
		counts = append(counts, fmt.Sprint(tests.Skipped, " skipped"))
	}
	addList(tests.Missing, "missing")
	return " (" + strings.Join(counts, ", ") + ")"
}

// ListFailed lists the first of a gate's failing tests, one on each line. It returns "" if none is known.
func ListFailed(gate run.GateResult) string {
	if gate.Tests == nil {
		return ""
	}
	var lines []string
	failed := gate.Tests.Failed
	for _, name := range failed[:min(len(failed), maxListedTests)] {
		lines = append(lines, "- "+text.FirstLine(name, maxLineWidth))
	}
	if more := len(failed) - maxListedTests; more > 0 {
		lines = append(lines, fmt.Sprint("- and ", more, " more"))
	}
	return strings.Join(lines, "\n")
}

// Describe shows what fails in a red gate: the first failing tests, and the key lines of the output.
func Describe(gate run.GateResult) string {
	parts := append([]string{ListFailed(gate)}, KeyLines(gate.Output)...)
	return strings.TrimSpace(strings.Join(parts, "\n> "))
}
