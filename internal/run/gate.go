package run

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Gate is a command that must exit 0.
type Gate struct {
	Name string `json:"name"`
	// Run is the command. It is empty for a gate that is a Go function.
	Run     string        `json:"run"`
	Timeout time.Duration `json:"timeout_ns"`
	// Dir is the directory in which the command runs, from the repository's root. It is empty for the root.
	Dir string `json:"dir,omitempty"`
	// Results is a glob, from the repository's root, for the JUnit XML files that the command writes.
	Results string `json:"results,omitempty"`
	// MustPass means that no test of the gate may fail, even in a run that lets the base's failing tests go on failing.
	MustPass bool `json:"must_pass,omitempty"`
}

// Command returns the gate's command as the user would type it at the repository's root. It identifies the gate:
// two gates with the same Command check the same thing.
func (g Gate) Command() string {
	if g.Dir == "" || g.Run == "" {
		return g.Run
	}
	if strings.ContainsAny(g.Run, ";&|\n") {
		return "cd " + quotePath(g.Dir) + " && {\n" + g.Run + "\n}"
	}
	return "cd " + quotePath(g.Dir) + " && " + g.Run
}

// quotePath quotes a relative path for cd, if that is needed.
func quotePath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_./@+-", r)
	}
	if !strings.ContainsFunc(path, needsQuotes) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// DefaultGateTimeout applies to setup, and to any gate that has no timeout of its own.
const DefaultGateTimeout = 30 * time.Minute

// GateStatus is how a gate did on the base.
type GateStatus string

// The statuses of a gate.
const (
	Green GateStatus = "green"
	Red   GateStatus = "red"
	// Flaky means that the gate failed and then passed on the same code.
	Flaky GateStatus = "flaky"
)

// GateResult is the result of one gate on one commit.
type GateResult struct {
	Name   string `json:"name"`
	Run    string `json:"run"`
	Dir    string `json:"dir,omitempty"`
	Passed bool   `json:"passed"`
	// Flaky means that the gate failed, and then passed when it was run again.
	Flaky bool `json:"flaky,omitempty"`
	// Base is how the gate did before the agent started, if it was run then.
	Base GateStatus `json:"base,omitempty"`
	// BaseTests means that this result comes from a second run of the gate, with the base's version of the tests.
	BaseTests bool `json:"base_tests,omitempty"`
	// LostTests means that the gate fails only because some of the base's tests did not run.
	LostTests bool `json:"lost_tests,omitempty"`
	// Approved means that the gate passes only with the change's edits to the tests, and that the user has approved
	// those edits.
	Approved bool `json:"approved,omitempty"`
	// NewTest means that the gate names a test which the base does not have, and which the change adds.
	NewTest bool `json:"new_test,omitempty"`
	// Proved means that the change is proven or covered, so that the gates show more than that nothing broke.
	Proved bool `json:"proved,omitempty"`
	// Output is the part of a failing gate's output that locates the failure.
	Output string `json:"output,omitempty"`
	// Log is an excerpt of a passing gate's output. Only events have it, so that a list of runs stays small.
	Log string `json:"log,omitempty"`
	// Tests is nil unless the gate's tests are known one by one.
	Tests *TestSummary `json:"tests,omitempty"`
	// Notice says which of the gate's settings had no effect, and why.
	Notice string `json:"notice,omitempty"`
}

// withoutLogs returns a copy of some results for a run's summary. The copy is never nil.
func withoutLogs(gates []GateResult) []GateResult {
	gates = append([]GateResult{}, gates...)
	for i := range gates {
		gates[i].Log = ""
	}
	return gates
}

// FixedTests returns the tests that failed on the base, and that the change runs and no longer fails.
func (gate GateResult) FixedTests() []string {
	tests := gate.Tests
	// A runner that fails may stop early, and a list that was cut off may hide a failure.
	if tests == nil || !gate.Passed || tests.Truncated {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(tests.FailedOnBase), func(test string) bool {
		return slices.Contains(tests.Failed, test) || slices.Contains(tests.Missing, test) ||
			slices.Contains(tests.Flaky, test)
	})
}

// ApproveGates returns the results of a change whose edits to the tests the user has approved. The gates then count as
// they ran with the change's own tests, where they all passed.
func ApproveGates(gates []GateResult) []GateResult {
	gates = slices.Clone(gates)
	for i, gate := range gates {
		gate.Approved, gate.Passed = gate.Approved || !gate.Passed, true
		gate.BaseTests, gate.Flaky, gate.Output = false, false, ""
		gates[i] = gate
	}
	return gates
}

// ToleratesFailures reports whether the gate passes although some of its tests fail, as they do on the base.
// The failures of an approved gate are those of the original tests.
func (gate GateResult) ToleratesFailures() bool {
	return gate.Passed && !gate.Approved && gate.Tests != nil && len(gate.Tests.Failed) > 0
}

// FailsOnlyAsOnBase reports whether some of the gate's tests fail, and each of them fails on the base too.
func (gate GateResult) FailsOnlyAsOnBase() bool {
	if gate.Tests == nil || len(gate.Tests.Failed) == 0 {
		return false
	}
	isNew := func(test string) bool { return !slices.Contains(gate.Tests.FailedOnBase, test) }
	return !slices.ContainsFunc(gate.Tests.Failed, isNew)
}

// MissingTests returns the tests that ran on the base and did not run in these results, or nil.
func MissingTests(gates []GateResult) (tests []string) {
	for _, gate := range gates {
		if gate.Tests != nil {
			tests = append(tests, gate.Tests.Missing...)
		}
	}
	return tests
}

// Command returns the gate's command as the user would type it at the repository's root, or else the gate's name.
func (gate GateResult) Command() string {
	return cmp.Or(Gate{Run: gate.Run, Dir: gate.Dir}.Command(), gate.Name)
}

// TestSummary is the result of a gate, test by test. No list is nil, and none has more than [MaxListedTests] names.
type TestSummary struct {
	Passed  int `json:"passed"`
	Skipped int `json:"skipped"`
	// Failed lists the tests that failed.
	Failed []string `json:"failed"`
	// FailedOnBase lists the tests that failed on the base.
	FailedOnBase []string `json:"failed_on_base"`
	// Broken lists the tests in Failed that passed on the base.
	Broken []string `json:"broken,omitempty"`
	// Missing lists the tests that ran on the base, and are skipped or gone.
	Missing []string `json:"missing"`
	// Flaky lists the tests that both failed and passed on the same code.
	Flaky []string `json:"flaky,omitempty"`
	// Truncated is true if a list would have had more than [MaxListedTests] names.
	Truncated bool `json:"truncated,omitempty"`
}

// MaxListedTests limits each list of a [TestSummary], which is stored with every run. It affects no verdict.
const MaxListedTests = 1000

// GateNames returns the names of the gates.
func GateNames(gates []GateResult) (names []string) {
	for _, gate := range gates {
		names = append(names, gate.Name)
	}
	return names
}

// FailedGates returns the gates that did not pass, or nil.
func (v Verified) FailedGates() (failed []GateResult) {
	for _, gate := range v.Gates {
		if !gate.Passed {
			failed = append(failed, gate)
		}
	}
	return failed
}

// TestEdits returns what the user approves by accepting the edits to the tests in the commit that was verified.
func (v Verified) TestEdits(commit Commit) ApprovedTests {
	return ApprovedTests{Commit: commit, Tests: v.ChangedTests, Missing: MissingTests(v.Gates)}
}

// Failed reports whether a gate has failed, or the proof or an eval blocks the result.
func (v Verified) Failed() bool {
	return v.FailedGates() != nil || v.Proof.Blocks() || slices.ContainsFunc(v.Evals, Verdict.Blocks)
}

// Summary says what the result proves. It completes a sentence that starts with the gate's name.
func (gate GateResult) Summary() string {
	switch {
	case gate.Approved && gate.LostTests:
		return "passes without some of the original tests, which was approved"
	case gate.Approved:
		return "passes with the changed tests, which were approved, and fails with the original ones"
	case gate.Passed && gate.NewTest:
		return "passes with a test that the agent wrote, which the base does not have"
	case gate.ToleratesFailures():
		return "is still red, but only in tests that fail on the base too"
	case gate.Passed && gate.Base == Red:
		return "went from red to green"
	case gate.Passed && (gate.Flaky || gate.Base == Flaky):
		return "passed, but is flaky, so it shows little"
	case gate.Passed && gate.Base == "":
		return "passes"
	case gate.Passed && gate.Proved:
		return "passes, as it did on the base"
	case gate.Passed:
		return "was green already, so it shows only that nothing broke"
	case gate.LostTests:
		return "passes, but no longer runs all of the original tests"
	case gate.BaseTests:
		return "passes with the agent's tests, and fails with the original ones"
	case gate.Flaky:
		return "is flaky with this change: it failed, then passed"
	case gate.Base == Red:
		return "is still red"
	case gate.Base == "":
		return "fails"
	default:
		return "went from green to red"
	}
}
