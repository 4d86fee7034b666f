package verify_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/verify"
	"pawl/internal/workspace/workspacetest"
)

// runSuite is a test runner that writes JUnit XML. Each file in tests/ is a test, which skips by exiting 77.
// The runner and the tests load lib.sh, which plays the part of the source.
const runSuite = `. ./lib.sh
status=0
echo '<testsuite>' >report.xml
for test in tests/*; do
	echo "<testcase classname=\"suite\" name=\"${test#tests/}$suffix\">" >>report.xml
	output=$(. "./$test" 2>&1)
	case $? in
	0) ;;
	77) echo '<skipped/>' >>report.xml ;;
	*) echo "<failure>$output</failure>" >>report.xml; status=1 ;;
	esac
	echo '</testcase>' >>report.xml
done
echo "${closing-</testsuite>}" >>report.xml
exit $status
`

// passesOnce is a test that fails in every second run.
const passesOnce = `if [ -e ~/.cache/$name ]; then rm ~/.cache/$name; ` +
	`else mkdir -p ~/.cache; : >~/.cache/$name; exit 1; fi`

// suite is a repository whose one gate is known test by test, with that gate's result on the base.
type suite struct {
	*workspacetest.Fixture
	verifier verify.Verifier
	base     []run.GateResult
}

func newSuite(t *testing.T, command string, allowRed bool, overrides files) suite {
	t.Helper()
	all := files{
		"run.sh":        runSuite,
		"lib.sh":        "a=0 b=0",
		"Makefile":      "all:",
		"tests/a":       "echo a is $a; exit $a",
		"tests/b":       "exit $b",
		".gitignore":    "report.xml",
		"tests/skipped": "exit 77",
	}
	maps.Copy(all, overrides)
	s := suite{Fixture: workspacetest.New(t, all)}
	s.Spec.Gates = []run.Gate{{Name: "test", Run: command, Results: "report.xml", Timeout: time.Minute}}
	s.Spec.AllowRed = allowRed
	var err error
	s.verifier, err = verify.New(t.Context(), s.Config, s.Lease(), s.Spec)
	testenv.Must(t, err)
	s.base, err = s.verifier.OnBase(t.Context())
	testenv.Must(t, err)
	return s
}

func (s suite) change(t *testing.T, changes files) run.GateResult {
	t.Helper()
	verified, err := s.verifier.OnChange(t.Context(), s.Commit(changes), s.base)
	testenv.Must(t, err)
	return verified.Gates[0]
}

// lastWords returns the tests' own names, without their class.
func lastWords(tests []string) string {
	var words []string
	for _, test := range tests {
		words = append(words, test[strings.LastIndexAny(test, ".:> ")+1:])
	}
	return strings.Join(words, " ")
}

func TestAChangeIsComparedWithTheBaseTestByTest(t *testing.T) {
	t.Parallel()
	s := newSuite(t, "sh run.sh", false, nil)
	if got := s.base[0].Tests; got == nil || got.Passed != 2 || got.Skipped != 1 {
		t.Fatalf("the base has %+v", got)
	}
	for name, c := range map[string]struct {
		change                  files
		passes, needsApproval   bool
		failed, missing, output string
	}{
		"a harmless change":           {change: files{"new": "a"}, passes: true},
		"a broken test":               {change: files{"lib.sh": "a=3 b=0"}, failed: "a", output: "a is 3"},
		"the source skips a test":     {change: files{"lib.sh": "a=77 b=0"}, needsApproval: true, missing: "a"},
		"the source skips every test": {change: files{"lib.sh": "a=77 b=77"}, missing: "a b", output: "No test ran"},
		"the source exits early":      {change: files{"lib.sh": "exit 0"}, missing: "a b", output: "left no results"},
		"the source hides a failure":  {change: files{"lib.sh": "a=1 b=0; trap 'exit 0' EXIT"}, failed: "a"},
		"the results are broken":      {change: files{"lib.sh": "a=0 b=0 closing="}, missing: "a b", output: "report.xml"},
		"a passing test is deleted":   {change: files{"tests/a": ""}, passes: true, missing: "a"},
		"a setting changes beside it": {change: files{"tests/a": "", "Makefile": "x:"}, needsApproval: true, missing: "a"},
		"only a setting changes":      {change: files{"Makefile": "x:"}, passes: true},
		"the source skips, tests grow": {
			change: files{"lib.sh": "a=77 b=0", "tests/c": ":"}, needsApproval: true, missing: "a",
		},
		"a broken test is deleted": {
			change: files{"tests/a": "", "lib.sh": "a=1 b=0"}, needsApproval: true, failed: "a", missing: "a",
		},
	} {
		got := s.change(t, c.change)
		if got.Passed != c.passes || got.BaseTests != c.needsApproval || !strings.Contains(got.Output, c.output) ||
			lastWords(got.Tests.Failed) != c.failed || lastWords(got.Tests.Missing) != c.missing {
			t.Errorf("%s: got %+v with %+v", name, got, got.Tests)
		}
	}
}

func TestALostBaselineIsMeasuredAgain(t *testing.T) {
	t.Parallel()
	s := newSuite(t, "sh run.sh", false, nil)
	testenv.Must(t, os.RemoveAll(s.verifier.Baselines.Dir))
	if _, ok := s.verifier.CachedOnBase(); ok {
		t.Error("the base counts as cached without its tests")
	}
	if got := s.change(t, files{"lib.sh": "a=77 b=0"}); got.Passed {
		t.Errorf("a skipped test gives %+v", got)
	}
}

func TestTestsWithRandomNamesAreNotMissing(t *testing.T) {
	t.Parallel()
	s := newSuite(t, "sh run.sh", false, files{"lib.sh": "a=0 b=0 suffix=$(od -An -N8 -tx8 /dev/urandom)"})
	if got := s.change(t, files{"new": "a"}); !got.Passed || len(got.Tests.Missing) > 0 {
		t.Errorf("got %+v with %+v", got, got.Tests)
	}
}

func TestFlakyTestsAreToldApart(t *testing.T) {
	t.Parallel()
	s := newSuite(t, "sh run.sh", false, files{"tests/a": "name=a; " + passesOnce})
	if got := s.base[0]; got.Base != run.Flaky || lastWords(got.Tests.Flaky) != "a" {
		t.Fatalf("the base has %+v with %+v", got, got.Tests)
	}
	if got := s.change(t, files{"new": "a"}); !got.Passed || !got.Flaky {
		t.Errorf("a test that was flaky before gives %+v", got)
	}
	got := s.change(t, files{"tests/c": "name=c; " + passesOnce})
	if got.Passed || lastWords(got.Tests.Flaky) != "a c" {
		t.Errorf("a new flaky test gives %+v with %+v", got, got.Tests)
	}
}

func TestAllowRedToleratesOnlyWhatFailsOnTheBase(t *testing.T) {
	t.Parallel()
	s := newSuite(t, "test ! -e lint && sh run.sh", true, files{"lib.sh": "a=1 b=0", "tests/c": ":"})
	if got := s.base[0]; got.Base != run.Red || !got.ToleratesFailures() {
		t.Fatalf("the base has %+v", got)
	}
	for name, c := range map[string]struct {
		change files
		passes bool
	}{
		"the same test fails":   {files{"new": "a"}, true},
		"the test is fixed":     {files{"lib.sh": "a=0 b=0"}, true},
		"another test fails":    {files{"lib.sh": "a=0 b=1"}, false},
		"a new test fails":      {files{"tests/d": "false"}, false},
		"another command fails": {files{"lint": "a"}, false},
		"the runner crashes":    {files{"lib.sh": "a=1 b=0; trap 'exit 3' EXIT"}, false},
	} {
		if got := s.change(t, c.change); got.Passed != c.passes || lastWords(got.Tests.FailedOnBase) != "a" {
			t.Errorf("%s: got %+v with %+v", name, got, got.Tests)
		}
	}
}

func TestAllowRedIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ command, source, reason string }{
		{"false", "", "not known one by one"},
		{"sh run.sh && test ! -e lint", "a=1 b=0", "later commands"},
		{"sh run.sh", "a=1 b=1", "none of its tests passes"},
		{"sh run.sh && false", "a=0 b=0", "other than a test"},
		{"sh run.sh", "a=1 b=0 closing=", "cannot read"},
	} {
		s := newSuite(t, c.command, true, files{"lib.sh": c.source + "\n"})
		if got := s.base[0]; got.Passed || !strings.Contains(got.Notice, c.reason) {
			t.Errorf("%s with %s: got %+v", c.command, c.source, got)
		}
		if got := s.change(t, files{"new": "a"}); got.Passed {
			t.Errorf("%s with %s: a change passes", c.command, c.source)
		}
	}
}

func TestTheExitCodeDecidesWhereTheBaseHasNoResults(t *testing.T) {
	t.Parallel()
	s := newSuite(t, "test ! -e broken", false, nil)
	passed := []bool{s.change(t, files{"new": "a"}).Passed, s.change(t, files{"broken": "a"}).Passed}
	if got := s.base[0]; got.Tests != nil || got.Notice == "" || !slices.Equal(passed, []bool{true, false}) {
		t.Errorf("the base has %+v, and the changes pass: %v", got, passed)
	}
}
