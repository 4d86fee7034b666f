package verify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testresult"
	"pawl/internal/text"
)

// This file holds the rules that decide whether one run of a gate is green. They do no I/O.

// execution is one run of a gate.
type execution struct {
	gate     run.Gate
	exit     sandbox.Exit
	duration time.Duration
	// output is an excerpt of what the gate printed.
	output string
	// report is nil if the gate left no results that could be read.
	report *testresult.Report
	// unreadable says why the results that the gate left could not be read, if that is so.
	unreadable string
	// reachedEnd is true if failing tests are known not to have kept the gate from starting its last command.
	reachedEnd bool
}

// isReadable reports whether a run on the base has results that later runs can be compared with. A report that has
// problems although the gate passed cannot be trusted to list every test.
func (e execution) isReadable() bool {
	return e.report != nil && (!e.exit.OK() || len(e.report.Problems) == 0)
}

// named returns the sorted names of the tests with one of some statuses.
func (e execution) named(statuses ...testresult.Status) (names []string) {
	if e.report == nil {
		return nil
	}
	for _, test := range e.report.Tests {
		if slices.Contains(statuses, test.Status) {
			names = append(names, test.Name)
		}
	}
	return names
}

func (e execution) ran() []string { return e.named(testresult.Passed, testresult.Failed) }

// expectation is what a run of a gate is measured against.
type expectation struct {
	baseline
	// mayRunNoTest is true if the gate is green even if its runner finds no test.
	mayRunNoTest bool
}

// verdict is the judgement of one execution.
type verdict struct {
	// broken lists the tests that failed and may not.
	broken []string
	// reasons say what else is wrong, apart from the exit code.
	reasons []string
	// badExit is true if the exit code is a failure that tolerated tests do not explain.
	badExit bool
}

func (v verdict) isGreen() bool { return len(v.broken) == 0 && len(v.reasons) == 0 && !v.badExit }

// judge decides whether an execution is green.
func (x expectation) judge(e execution) verdict {
	failed := e.named(testresult.Failed)
	v := verdict{broken: subtract(failed, x.allowed()), badExit: !e.exit.OK()}
	// A runner that Pawl cannot make exit 0 must fail exactly as it did on the base.
	if v.badExit && x.Tolerated && len(failed) > 0 && !e.report.Tolerated {
		v.badExit = e.exit.Killed != "" || e.exit.Code != x.ExitCode || !e.reachedEnd
	}
	switch {
	case e.unreadable != "" && (x.Known || e.gate.Results != ""):
		v.reasons = []string{"Pawl " + e.unreadable}
	case e.report == nil:
		if x.Known && e.exit.OK() && (len(x.Ran) > 0 || !x.mayRunNoTest) {
			v.reasons = []string{"The gate left no results of tests, although it did on the base."}
		}
	case len(e.report.Problems) > 0:
		if x.Known || !e.exit.OK() {
			for _, problem := range e.report.Problems {
				v.reasons = append(v.reasons, problem.Message)
			}
		}
	case len(e.ran()) == 0 && !x.mayRunNoTest:
		v.reasons = []string{"No test ran, so the gate shows nothing."}
	case x.Known:
		for _, program := range subtract(e.report.EarlyExits, x.EarlyExits) {
			v.reasons = append(v.reasons, "The test process of "+program+" exited 0 before its end.")
		}
	}
	return v
}

// refusal says why the failing tests of a run on the base cannot be tolerated, or returns "" if they can.
func refusal(e execution) string {
	switch {
	case e.unreadable != "":
		return "Pawl " + e.unreadable
	case e.report == nil:
		return "its tests are not known one by one. If it can write JUnit XML, give the files in the gate's `results`"
	case len(e.report.Problems) > 0:
		return "more than single tests fail: " + e.report.Problems[0].Message
	case e.exit.Killed != "":
		return "it " + e.exit.String()
	case len(e.ran()) == 0:
		return "no test ran"
	case len(e.named(testresult.Failed)) == 0, e.report.Tolerated && !e.exit.OK():
		return "something other than a test fails"
	case len(e.named(testresult.Passed)) == 0:
		return "none of its tests passes, so it would show nothing"
	case !e.exit.OK() && !e.reachedEnd:
		return "its failing tests keep its later commands from running. Make those a gate of their own"
	default:
		return ""
	}
}

// These limits keep the description of the broken tests to about 8 KB.
const (
	maxExplainedTests = 5
	maxTestOutput     = 1200
	maxNamedTests     = 30
)

// explain returns the output of a gate that is not green. The broken tests come first, each with its own output.
func (v verdict) explain(e execution) string {
	var lines []string
	if len(v.broken) > 0 {
		lines = append(lines, text.Count(len(v.broken), "test")+" failed:")
		explained := v.broken[:min(len(v.broken), maxExplainedTests)]
		for _, test := range e.report.Tests {
			if contains(explained, test.Name) {
				output := text.TruncateMiddle(strings.TrimSpace(text.StripControl(test.Output)), maxTestOutput)
				lines = append(lines, strings.TrimSpace(text.StripControl(test.Name)+"\n"+output)+"\n")
			}
		}
		if rest := v.broken[len(explained):]; len(rest) > 0 {
			lines = append(lines, "These failed too:", listTests(rest), "")
		}
	}
	for _, reason := range v.reasons {
		lines = append(lines, text.StripControl(reason))
	}
	if lines != nil && e.output != "" {
		lines = append(lines, "The gate printed:")
	}
	return strings.Join(append(lines, e.output+"[the gate "+e.exit.String()+"]"), "\n")
}

// listTests puts each name on a line of its own.
func listTests(names []string) string {
	list := text.StripControl(strings.Join(names[:min(len(names), maxNamedTests)], "\n"))
	if more := len(names) - maxNamedTests; more > 0 {
		list += fmt.Sprintf("\nand %d more", more)
	}
	return list
}

// summarize returns the summary of an execution, or nil if the gate's tests are not known one by one.
func summarize(e execution, base baseline, missing, flaky []string) *run.TestSummary {
	if !base.Known && !e.isReadable() {
		return nil
	}
	s := &run.TestSummary{Passed: len(e.named(testresult.Passed)), Skipped: len(e.named(testresult.Skipped))}
	list := func(names []string) []string {
		s.Truncated = s.Truncated || len(names) > run.MaxListedTests
		return append([]string{}, names[:min(len(names), run.MaxListedTests)]...)
	}
	s.Failed = list(e.named(testresult.Failed))
	s.FailedOnBase = list(subtract(base.Failed, base.Flaky))
	s.Broken = list(intersect(e.named(testresult.Failed), subtract(base.Ran, base.Failed)))
	s.Missing = list(missing)
	s.Flaky = list(flaky)
	return s
}
