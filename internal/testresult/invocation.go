package testresult

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/text"
)

// invocation holds the results of one invocation of a runner, or of one result file.
type invocation struct {
	reader   *reader
	tests    []Test
	problems []string
	// tolerant is true if the runner obeys [Config.Tolerate].
	tolerant bool
	// empty is true if the invocation turned out to be no test run.
	empty bool
	// uses counts the tests that have each name.
	uses map[string]int
}

func newReader(config Config, tree *os.Root) *reader {
	r := &reader{config: config, tree: tree, prefixes: []string{config.Tree + "/"}}
	// The resolved path goes first, because on macOS it ends in the other one: /private/tmp and /tmp.
	if resolved, err := filepath.EvalSymlinks(config.Tree); err == nil && resolved != config.Tree {
		r.prefixes = slices.Insert(r.prefixes, 0, resolved+"/")
	}
	return r
}

func (r *reader) newInvocation() *invocation { return &invocation{reader: r, uses: map[string]int{}} }

// clean makes the paths in s relative to the checkout, and removes what a terminal would obey.
func (r *reader) clean(s string) string {
	for _, prefix := range r.prefixes {
		if dir := prefix[:len(prefix)-1]; strings.Contains(s, dir) {
			s = strings.NewReplacer("file://"+prefix, "", prefix, "", dir, ".").Replace(s)
		}
	}
	if strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		s = text.StripControl(strings.ToValidUTF8(s, "\uFFFD"))
	}
	return s
}

// testName returns the name under which a test is reported: one line of bounded length.
func (r *reader) testName(name string) string {
	name = r.clean(name)
	if strings.ContainsAny(name, "\n\t") {
		name = strings.Join(strings.Fields(name), " ")
	}
	if len(name) > maxNameSize {
		name = strings.ToValidUTF8(name[:maxNameSize], "") + "… " + text.Digest(name)
	}
	return name
}

// add records a test. If another test of this invocation has the same name, the name gets a number.
func (in *invocation) add(name string, status Status, output string) {
	name = in.reader.testName(name)
	unique := name
	for in.uses[unique] > 0 {
		in.uses[name]++
		unique = name + " #" + strconv.Itoa(in.uses[name])
	}
	in.uses[unique] = 1
	in.record(unique, status, output)
}

// addRun records one run of a test whose runner keeps names unique, so that an equal name means the same test.
func (in *invocation) addRun(name string, status Status, output string) {
	in.record(in.reader.testName(name), status, output)
}

func (in *invocation) record(name string, status Status, output string) {
	test := Test{Name: name, Status: status}
	if status == Failed {
		test.Output = text.TruncateMiddle(strings.Trim(in.reader.clean(output), "\n"), maxOutputSize)
	}
	in.reader.tests++
	in.tests = append(in.tests, test)
}

// problemf records a failure that belongs to no single test.
func (in *invocation) problemf(format string, args ...any) {
	problem := strings.Join(strings.Fields(in.reader.clean(fmt.Sprintf(format, args...))), " ")
	problem = strings.TrimRight(text.FirstLine(problem, maxProblemSize), ".: ") + "."
	if len(in.problems) < maxProblems && !slices.Contains(in.problems, problem) {
		in.problems = append(in.problems, problem)
	}
}

// failed reports whether the invocation has recorded any failure.
func (in *invocation) failed() bool {
	return len(in.problems) > 0 || slices.ContainsFunc(in.tests, func(t Test) bool { return t.Status == Failed })
}

// precedence decides the status of a test that ran more than once: the first of these that it had.
var precedence = []Status{Failed, Passed, Skipped}

// merge combines the invocations of one run of a gate.
func merge(invocations []*invocation, tolerate bool) *Report {
	report := &Report{Tolerated: tolerate}
	for _, in := range invocations {
		report.Tests = append(report.Tests, in.tests...)
		report.Problems = append(report.Problems, in.problems...)
		report.Tolerated = report.Tolerated && in.tolerant
	}
	slices.SortFunc(report.Tests, func(a, b Test) int {
		if order := strings.Compare(a.Name, b.Name); order != 0 {
			return order
		}
		return cmp.Compare(slices.Index(precedence, a.Status), slices.Index(precedence, b.Status))
	})
	report.Tests = slices.CompactFunc(report.Tests, func(a, b Test) bool { return a.Name == b.Name })
	total := 0
	for i := range report.Tests {
		if total += len(report.Tests[i].Output); total > maxTotalOutput {
			report.Tests[i].Output = ""
		}
	}
	slices.Sort(report.Problems)
	report.Problems = slices.Compact(report.Problems)
	report.Problems = report.Problems[:min(len(report.Problems), maxProblems)]
	return report
}
