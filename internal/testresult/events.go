package testresult

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// event is a line of the file "events", which the hooks for Python, Node and Gradle write. One of Runner, Test,
// Problem, EarlyExit and End is set.
type event struct {
	// Runner is what the user calls the runner. It is in the first line.
	Runner string
	// Test is the name of a test that has ended.
	Test   string
	Status Status
	// Message may be left out if it is what Output has before its stack trace.
	Message, Output string
	// Problem is a sentence about a failure that belongs to no single test.
	Problem string
	Cause   Cause
	// EarlyExit is one of [Report.EarlyExits].
	EarlyExit string
	// End is the runner's own verdict, in the last line. Without that line, the runner has not reached its end.
	End Status
}

// readEvents reads the invocation of a runner that has Pawl's code in its own process.
func readEvents(dir runDir, in *invocation) error {
	in.tolerant = true
	title, verdict := "The test runner", Status("")
	err := dir.lines("events", func(line []byte) error {
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			return err
		}
		title, verdict = cmp.Or(e.Runner, title), cmp.Or(e.End, verdict)
		switch {
		case e.Problem != "" && (e.Cause == Assertion || e.Cause == NotLoaded || e.Cause == Incomplete):
			in.problemf(e.Cause, "%s", e.Problem)
		case e.Problem != "":
			in.problemf(Other, "%s", e.Problem)
		case e.EarlyExit != "":
			in.exitedEarly(e.EarlyExit)
		case e.Status == Passed, e.Status == Skipped:
			in.add(Test{Name: e.Test, Status: e.Status})
		case e.Status == Failed:
			in.add(Test{Name: e.Test, Status: Failed, Message: cmp.Or(e.Message, beforeStack(e.Output)), Output: e.Output})
		case e.Test != "":
			return fmt.Errorf("the test %q has no valid status", e.Test)
		}
		return nil
	})
	switch {
	case verdict == "":
		in.problemf(Incomplete, "%s ended before its last test", title)
	case verdict != Passed && !in.failed():
		in.problemf(Other, "%s failed, though none of its tests did", title)
	}
	return err
}
