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
	reader *reader
	// runner is the name of the runner whose hook has recorded the invocation, if one has.
	runner   string
	tests    []Test
	problems []Problem
	// earlyExits is the invocation's part of [Report.EarlyExits].
	earlyExits []string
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

// message returns s as one line of bounded length.
func (r *reader) message(s string) string {
	s = r.clean(s[:min(len(s), maxOutputSize)])
	return text.FirstLine(strings.Join(strings.Fields(s), " "), maxMessageSize)
}

// objectAddress matches how Java and Python print an object that has no text of its own, as they do in the name of a
// parameterized test. The address differs from run to run.
var objectAddress = lazyRegexp(`(\$\$Lambda)[$\d]*/(?:0x)?[0-9a-f]+(?:@[0-9a-f]+)?|` +
	`((?:[A-Z][\w$]*;?)@)[0-9a-f]{5,8}\b|( at 0x)[0-9a-f]{6,}`)

// add records a test. If another test of this invocation has the same name, the name gets a number.
func (in *invocation) add(test Test) {
	name := test.Name
	if strings.Contains(name, "@") || strings.Contains(name, "0x") {
		name = objectAddress().ReplaceAllString(name, "$1$2$3")
	}
	name = in.reader.testName(name)
	for test.Name = name; in.uses[test.Name] > 0; {
		in.uses[name]++
		test.Name = name + " #" + strconv.Itoa(in.uses[name])
	}
	in.uses[test.Name] = 1
	in.record(test)
}

// addRun records one run of a test whose runner keeps names unique, so that an equal name means the same test.
func (in *invocation) addRun(test Test) {
	test.Name = in.reader.testName(test.Name)
	in.record(test)
}

// record cleans and shortens what a test has said. The cause of a failure follows from its message, unless it is set.
func (in *invocation) record(test Test) {
	if test.Status == Failed {
		test.Message = in.reader.message(test.Message)
		test.Cause = cmp.Or(test.Cause, causeOf(test.Message))
		test.Output = text.TruncateMiddle(strings.Trim(in.reader.clean(test.Output), "\n"), maxOutputSize)
	} else {
		test = Test{Name: test.Name, Status: test.Status}
	}
	in.reader.tests++
	in.tests = append(in.tests, test)
}

// problemf records a failure that belongs to no single test.
func (in *invocation) problemf(cause Cause, format string, args ...any) {
	problem := Problem{cause, strings.TrimRight(in.reader.message(fmt.Sprintf(format, args...)), ".: ") + "."}
	if len(in.problems) < maxProblems && !slices.Contains(in.problems, problem) {
		in.problems = append(in.problems, problem)
	}
}

// exitedEarly records one of [Report.EarlyExits].
func (in *invocation) exitedEarly(program string) {
	in.reader.tests++
	in.earlyExits = append(in.earlyExits, in.reader.testName(program))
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
		report.EarlyExits = append(report.EarlyExits, in.earlyExits...)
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
	slices.Sort(report.EarlyExits)
	report.EarlyExits = slices.Compact(report.EarlyExits)
	slices.SortFunc(report.Problems, func(a, b Problem) int { return strings.Compare(a.Message, b.Message) })
	report.Problems = slices.Compact(report.Problems)
	report.Problems = report.Problems[:min(len(report.Problems), maxProblems)]
	return report
}
