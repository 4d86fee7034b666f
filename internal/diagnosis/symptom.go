// Package diagnosis explains why a command that works for the user fails in the sandbox.
//
// [Symptoms] finds the messages with which programs report the usual causes. [Advice] checks each symptom against what
// is known about the machine, and names the setting that fixes it. [KeyLines] picks the lines that are worth showing.
// The package does no I/O. It prefers no advice to wrong advice, because most red gates are ordinary failures.
package diagnosis

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"pawl/internal/text"
)

// Cause is a kind of failure that the sandbox or the checkout may be to blame for.
type Cause string

// The causes. Each comment says what the subject of a [Symptom] is. A message need not have one.
const (
	// RefusedPort has the port of this machine on which nothing listens.
	RefusedPort Cause = "refused port"
	// NoNetwork has the host that could not be reached.
	NoNetwork Cause = "no network"
	// MissingDownload is a dependency that a tool would have to download. It has no subject.
	MissingDownload Cause = "missing download"
	// MissingBuild has the output of the project's own build that a test imports.
	MissingBuild Cause = "missing build"
	// MissingPath has the file or the directory that was not found, or could not be read.
	MissingPath Cause = "missing path"
	// ReadOnlyPath has the path that could not be written.
	ReadOnlyPath Cause = "read-only path"
	// MissingProgram has the program's name.
	MissingProgram Cause = "missing program"
	// MissingVariable has the name of the environment variable.
	MissingVariable Cause = "missing variable"
	// TimeLimit has the time after which Pawl stopped the command.
	TimeLimit Cause = "time limit"
	// RefusesRoot is a program that does not run as root. It has no subject.
	RefusesRoot Cause = "refuses root"
	// NeedsPrivileges is an operation that needs the privileges of root. It has no subject.
	NeedsPrivileges Cause = "needs privileges"
)

// Symptom is a sign of a cause in a command's output.
type Symptom struct {
	Cause   Cause
	Subject string
}

// maxSymptoms bounds the work that the output of a command can cause, because each path is looked up.
const maxSymptoms = 20

// Symptoms returns the distinct symptoms in a command's output, in the order in which they appear.
func Symptoms(output string) []Symptom {
	output = text.StripControl(output)
	var found []Symptom
	for line := range strings.Lines(output) {
		symptom, ok := recognize(line, output)
		if ok && !slices.Contains(found, symptom) && len(found) < maxSymptoms {
			found = append(found, symptom)
		}
	}
	// A message often appears twice, and only once with its subject.
	all := slices.Clone(found)
	return slices.DeleteFunc(found, func(s Symptom) bool {
		isMoreExact := func(other Symptom) bool { return other.Cause == s.Cause && other.Subject != "" }
		return s.Subject == "" && slices.ContainsFunc(all, isMoreExact)
	})
}

var (
	// comparison matches a line in which a test compares values or shows its source. An error message in such a line is
	// the test's data.
	comparison = anyOf(
		`^\s*(E\s+)?(>|[-+] |\d+ ?\||assert\b|raise |with |(left|right)\s*:)`,
		`Assertion(Failed)?Error\b.*[=!]=`,
	)
	// expectation matches the part of a line that says what a test wanted, up to what it got.
	expectation = lazy(`(?i)\b(want(ed|s|Err)?|expect(ed|ing)?|should)\b.*?(\b(got|actual|received|but)\b|$)`)
)

// recognize returns the symptom in one line of an output.
func recognize(line, output string) (Symptom, bool) {
	if comparison().MatchString(line) {
		return Symptom{}, false
	}
	line = expectation().ReplaceAllString(strings.TrimSpace(line), "")
	for _, r := range rules {
		match := r.message().FindStringSubmatch(line)
		if match == nil || r.context != nil && !r.context().MatchString(output) {
			continue
		}
		return Symptom{Cause: r.cause, Subject: strings.Join(match[1:], "")}, true
	}
	return Symptom{}, false
}

// lazy returns a regular expression that is compiled on first use.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
