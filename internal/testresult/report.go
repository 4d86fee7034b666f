// Package testresult reads a gate's results test by test.
//
// The gate's command is never changed, and may reach its test runner through make, npm or a script. A [Recording]
// therefore works through the environment: it puts wrappers on PATH and hooks into Python, Node and Gradle. These
// files are in the directory hooks. Each invocation of a runner leaves its results in a directory of its own, which
// [Recording.Finish] reads.
//
// To add a runner, write its hook and a [runner] in a file of its own, and list the runner in [runners].
//
// The code under test can write to every file that this package reads. The package bounds what it reads and follows
// no link out of the checkout or the scratch directory, but it cannot tell forged results from true ones.
package testresult

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// Status is how a test ended.
type Status string

// The statuses of a test. A test that is expected to fail, and does, counts as skipped.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Cause is the kind of a failure.
type Cause string

// The causes of failures.
const (
	// Assertion means that a test has run, and has failed an assertion or met an exception, a panic or a crash.
	Assertion Cause = "assertion"
	// NotLoaded means that code did not compile or import, or that a test has used a name that does not exist. Such a
	// failure says nothing about how the code behaves.
	NotLoaded Cause = "not-loaded"
	// Incomplete means that a test process has ended before its last test.
	Incomplete Cause = "incomplete"
	// Other covers the rest, such as a failed fixture of a whole suite or a coverage that is too low.
	Other Cause = "other"
)

// Test is the result of one test. Only a test that has failed has a Cause, a Message and an Output.
type Test struct {
	// Name holds the test's class, package or file, and its own name. It is unique in a report, and is the same in
	// every run and checkout.
	Name   string `json:"name"`
	Status Status `json:"status"`
	Cause  Cause  `json:"cause,omitempty"`
	// Message is the failure's own message, on one line. It is empty if the test gave none, as a Go test does that fails
	// only because a subtest has.
	Message string `json:"message,omitempty"`
	// Output has the message in full, the stack trace and what the test printed. It is shortened, and its paths are
	// relative to the checkout.
	Output string `json:"output,omitempty"`
}

// Problem is a failure that belongs to no single test.
type Problem struct {
	Cause Cause `json:"cause"`
	// Message is one sentence, which names the package, the file or the runner.
	Message string `json:"message"`
}

// Report is the result of one run of a gate.
//
// A test that does not compile is not in the report. A [Problem] says so if the runner builds its own tests. Where a
// build tool fails before it starts any runner, as Maven, Gradle and CMake do, there is no report at all.
type Report struct {
	// Tests is sorted by name.
	Tests []Test `json:"tests,omitempty"`
	// Problems is sorted by message.
	Problems []Problem `json:"problems,omitempty"`
	// EarlyExits has the sorted names of the test programs that exited 0 before their end, in a way that a project may
	// intend. A Go package does that if its TestMain finds no database. Only a comparison with the base can tell.
	EarlyExits []string `json:"early_exits,omitempty"`
	// Tolerated is true if [Config.Tolerate] was set and every runner obeyed it.
	Tolerated bool `json:"tolerated,omitempty"`
}

// UnreadableError means that a gate left results that are broken, truncated or too large.
type UnreadableError struct {
	// File is the path of a file from the repository's root, or else says which runner's results are meant.
	File string
	Err  error
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("cannot read the test results in %q: %v", e.File, e.Err)
}

func (e *UnreadableError) Unwrap() error { return e.Err }

// These limits bound the time and the memory that reading one gate's results takes.
const (
	maxFileSize    = 256 << 20
	maxTotalSize   = 1 << 30
	maxLineSize    = 16 << 20
	maxFiles       = 100_000
	maxTests       = 1_000_000
	maxDepth       = 100
	maxNameSize    = 1 << 10
	maxOutputSize  = 4 << 10
	maxTotalOutput = 1 << 20
	maxProblems    = 100
	maxMessageSize = 500
)

func errTooLarge(what string, limit uint64) error {
	return fmt.Errorf("%s larger than the limit of %s: have the tests print less", what, humanize.IBytes(limit))
}

func errTooMany(what string, limit int64) error {
	return fmt.Errorf("there are more %s than the limit of %s: split the gate", what, humanize.Comma(limit))
}
