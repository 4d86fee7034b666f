package run

import (
	"slices"
	"time"
)

// Gate is a command that must exit 0.
type Gate struct {
	Name string `json:"name"`
	// Run is the command. It is empty for a gate that is a Go function.
	Run     string        `json:"run"`
	Timeout time.Duration `json:"timeout_ns"`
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
	Passed bool   `json:"passed"`
	// Flaky means that the gate failed, and then passed when it was run again.
	Flaky bool `json:"flaky,omitempty"`
	// Base is how the gate did before the agent started, if it was run then.
	Base GateStatus `json:"base,omitempty"`
	// BaseTests means that this result comes from a second run of the gate, with the base's version of the tests.
	BaseTests bool `json:"base_tests,omitempty"`
	// Approved means that the gate passes only with the change's edits to the tests, and that the user has approved
	// those edits.
	Approved bool `json:"approved,omitempty"`
	// Output is the part of a failing gate's output that locates the failure.
	Output string `json:"output,omitempty"`
}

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

// Failed reports whether a gate has failed or an eval blocks the result.
func (v Verified) Failed() bool {
	return v.FailedGates() != nil || slices.ContainsFunc(v.Evals, Verdict.Blocks)
}

// Summary says what the result proves. It completes a sentence that starts with the gate's name.
func (gate GateResult) Summary() string {
	switch {
	case gate.Approved:
		return "passes with the changed tests, which were approved, and fails with the original ones"
	case gate.Passed && gate.Base == Red:
		return "went from red to green"
	case gate.Passed && (gate.Flaky || gate.Base == Flaky):
		return "passed, but is flaky, so it shows little"
	case gate.Passed && gate.Base == "":
		return "passes"
	case gate.Passed:
		return "was green already, so it shows only that nothing broke"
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
