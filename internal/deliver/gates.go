package deliver

import (
	"fmt"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// maxNamedTests is the most tests that one list under a gate names.
	maxNamedTests = 10
	// maxNameWidth and maxCommandWidth limit the name of a test, a file or a gate, and a gate's command.
	maxNameWidth    = 120
	maxCommandWidth = 200
)

// notation says how to write names and commands, which users, agents and tools choose, so that they stay text.
type notation struct {
	prose, code func(string) string
}

var (
	markdown  = notation{prose: text.EscapeMarkdown, code: text.CodeSpan}
	plainText = notation{prose: text.StripControl, code: text.StripControl}
)

// lineJoiner puts a shell script on one line.
var lineJoiner = strings.NewReplacer("\\\n", " ", "{\n", "{ ", "&\n", "& ", "|\n", "| ", ";\n", "; ", "\n", "; ")

// gateList returns a list with an item for each gate: its command, what its result shows, and its tests.
func (n notation) gateList(gates []run.GateResult) string {
	var lines []string
	for _, gate := range gates {
		item := "- " + n.prose(text.FirstLine(gate.Name, maxNameWidth))
		if gate.Run != "" {
			command := lineJoiner.Replace(strings.TrimSpace(gate.Command()))
			item += " (" + n.code(text.FirstLine(command, maxCommandWidth)) + ")"
		}
		lines = append(lines, item+" "+gate.Summary())
		for _, detail := range n.testDetails(gate) {
			lines = append(lines, "  - "+detail)
		}
	}
	return strings.Join(lines, "\n")
}

// overruledNotice is for the reviewer of a change that is delivered although an eval did not pass.
const overruledNotice = "The user overruled a judge that did not accept this change."

// verdictList returns a list with an item for each eval: its question and its verdict.
func (n notation) verdictList(verdicts []run.Verdict) string {
	lines := make([]string, len(verdicts))
	for i, v := range verdicts {
		question, answer := text.FirstLine(v.Question, 300), text.FirstLine(v.String(), 300)
		lines[i] = fmt.Sprintf("- eval: %s %s", n.prose(question), n.prose(answer))
	}
	return strings.Join(lines, "\n")
}

// testDetails counts a gate's tests, and names those that a reviewer should know of.
func (n notation) testDetails(gate run.GateResult) []string {
	tests := gate.Tests
	if tests == nil {
		return nil
	}
	failed := fmt.Sprint(len(tests.Failed))
	if tests.Truncated && len(tests.Failed) == run.MaxListedTests {
		failed = "at least " + failed
	}
	details := []string{fmt.Sprintf("Tests: %d passed, %s failed, %d skipped", tests.Passed, failed, tests.Skipped)}
	add := func(label string, names []string) {
		if len(names) > 0 {
			details = append(details, label+": "+n.list(names, maxNamedTests))
		}
	}
	switch {
	case gate.ToleratesFailures():
		add("Failing as on the base, which "+n.code("allow_red")+" permits", tests.Failed)
	case gate.Approved:
		add("Failing with the original tests", tests.Failed)
	default:
		add("Failing", tests.Failed)
	}
	add("Ran on the base, and now skipped or gone", tests.Missing)
	add("Flaky", tests.Flaky)
	return details
}

// list returns the first few names as code, and says how many more there are.
func (n notation) list(names []string, most int) string {
	var items []string
	for _, name := range names[:min(len(names), most)] {
		items = append(items, n.code(text.FirstLine(name, maxNameWidth)))
	}
	if len(names) > most {
		items = append(items, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(items, ", ")
}
