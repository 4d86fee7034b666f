package proof_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/verify"
	"pawl/internal/workspace/workspacetest"
)

type files = map[string]string

// prove verifies a change as a run does, and returns its proof.
func prove(t *testing.T, base, change files, limit time.Duration, commands ...string) run.Proof {
	t.Helper()
	f := workspacetest.New(t, base)
	for i, command := range commands {
		f.Spec.Gates = append(f.Spec.Gates, run.Gate{Name: fmt.Sprint("gate", i), Run: command, Timeout: time.Minute})
	}
	f.Spec.EditTests = true
	v, err := verify.New(t.Context(), f.Config, f.Lease(), f.Spec)
	testenv.Must(t, err)
	onBase, err := v.OnBase(t.Context())
	testenv.Must(t, err)
	commit := f.Commit(change)
	verified, err := v.OnChange(t.Context(), commit, onBase)
	if err != nil || verified.Failed() {
		t.Fatalf("the change does not pass its gates: %+v, %v", verified, err)
	}
	p, err := proof.Prover{Verifier: v, Time: limit}.Prove(t.Context(), commit)
	testenv.Must(t, err)
	return p
}

func needPython(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("python3"); err != nil {
		testenv.Missing(t, err)
	}
}

// unittests returns a file with a test for each pair of a name and a statement.
func unittests(pairs ...string) string {
	var file strings.Builder
	file.WriteString("import os, unittest, calc\nclass T(unittest.TestCase):\n")
	for pair := range slices.Chunk(pairs, 2) {
		fmt.Fprintf(&file, "    def test_%s(self):\n        %s\n", pair[0], pair[1])
	}
	return file.String()
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	needPython(t)
	const (
		wrong  = "def total(a, b):\n    return a + b\n"
		right  = "def total(a, b):\n    return a * b\n"
		old    = "assert calc.total(2, 2) == 4"
		newOne = "def less(a, b):\n    return a - b\n"
		// everyOtherRun fails on the first run in a checkout that has the bug, and then passes.
		everyOtherRun = `assert calc.total(2, 3) == 6 or os.path.exists("ran") or open("ran", "w").close()`
	)
	for name, c := range map[string]struct {
		change                files
		verdict               run.ProofVerdict
		failed, passed, flaky string
		survivors             []string
	}{
		"a fix with a test": {
			change: files{
				"calc.py":      right,
				"test_calc.py": unittests("old", old, "new", "assert calc.total(2, 3) == 6", "idle", "pass"),
			},
			verdict: run.Proven, failed: "new", passed: "idle",
		},
		"an edited test": {
			change:  files{"calc.py": right, "test_calc.py": unittests("old", "assert calc.total(3, 3) == 9")},
			verdict: run.Proven, failed: "old",
		},
		"a test that passes anyway": {
			change: files{
				"calc.py":      wrong + newOne,
				"test_calc.py": unittests("old", old+" # edited", "new", "assert calc.total(0, 0) == 0"),
			},
			verdict: run.Unproven, passed: "new old", survivors: []string{"- became +", "return a - b was dropped"},
		},
		"a refactoring": {
			change:  files{"calc.py": "def total(a, b):\n    return b + a\n"},
			verdict: run.Covered,
		},
		"a new name with a real test": {
			change: files{
				"calc.py":      wrong + newOne,
				"test_calc.py": unittests("old", old, "new", "assert calc.less(3, 1) == 2"),
			},
			verdict: run.Proven, failed: "new",
		},
		"a new name that is only called": {
			change:  files{"calc.py": wrong + newOne, "test_calc.py": unittests("old", old, "new", "calc.less(3, 1)")},
			verdict: run.Unproven, failed: "new", survivors: []string{"- became +", "return a - b was dropped"},
		},
		"a test that fails only some of the time": {
			change:  files{"calc.py": right, "test_calc.py": unittests("new", everyOtherRun)},
			verdict: run.Unproven, flaky: "new", survivors: []string{"* became +", "return a * b was dropped"},
		},
		"a test of the source's text": {
			change: files{
				"calc.py":      wrong + "# fixed\n" + newOne,
				"test_calc.py": unittests("old", old, "new", `assert "fixed" in open("calc.py").read()`),
			},
			verdict: run.Unproven, failed: "new", survivors: []string{"- became +", "return a - b was dropped"},
		},
		"a hunk that no test needs": {
			change: files{
				"calc.py":      "UNIT = 'kg'\ndef total(a, b):\n    return a * b\n",
				"test_calc.py": unittests("old", old, "new", "assert calc.total(2, 3) == 6"),
			},
			verdict: run.Proven, failed: "new", survivors: []string{"the change to this line was undone"},
		},
		"only comments, documents and tests": {
			change:  files{"calc.py": "# Sums.\n" + wrong, "README.md": "a", "test_more.py": unittests("more", old)},
			verdict: run.NotNeeded,
		},
		"a test that a name exists": {
			change: files{
				"calc.py":      "UNIT = 'kg'\n" + wrong + newOne,
				"test_calc.py": unittests("old", old, "new", `assert hasattr(calc, "less")`),
			},
			verdict: run.Unproven, failed: "new",
			survivors: []string{"the change to this line was undone", "- became +", "return a - b was dropped"},
		},
		"a test that a file exists": {
			change:  files{"prices.json": "{}", "test_calc.py": unittests("old", old, "new", `open("prices.json").close()`)},
			verdict: run.Unproven, failed: "new",
		},
		"a package that is named example": {change: files{"src/com/example/A.java": "class A {}"}, verdict: run.Unproven},
		"a package called build":          {change: files{"build/a.py": "import os\n"}, verdict: run.Unproven},
		"data that no test reads":         {change: files{"prices.json": "{}"}, verdict: run.Unproven},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := prove(t, files{"calc.py": wrong, "test_calc.py": unittests("old", old)}, c.change, 0, "python3 -m unittest")
			short := func(tests []string) string {
				return strings.ReplaceAll(strings.Join(tests, " "), "test_calc.py::T.test_", "")
			}
			var survivors []string
			for _, s := range p.Faults.Survivors {
				survivors = append(survivors, s.Change)
			}
			if p.Verdict != c.verdict || short(p.FailedBefore) != c.failed || short(p.PassedBefore) != c.passed ||
				short(p.FlakyBefore) != c.flaky || !slices.Equal(survivors, c.survivors) {
				t.Errorf("got %+v, want %+v", p, c)
			}
		})
	}
}

func TestAnUnknownNameInTheSourceIsABug(t *testing.T) {
	t.Parallel()
	needPython(t)
	const source = "def separator():\n    return os.sep\n"
	base := files{"calc.py": source, "test_calc.py": unittests("a", "pass")}
	fix := files{"calc.py": "import os\n" + source, "test_calc.py": unittests("a", "assert calc.separator()")}
	if p := prove(t, base, fix, 0, "python3 -m unittest"); p.Verdict != run.Proven || p.Failures[0].MissingName {
		t.Errorf("got %+v", p)
	}
}

func TestAFailureThatADocumentFixesProvesNothing(t *testing.T) {
	t.Parallel()
	change := files{"total.sh": "echo $(($2 + $1))\n", "README.md": "a", "rates.json": "{}"}
	p := prove(t, files{"total.sh": "echo $(($1 + $2))\n"}, change, 0, `test -e README.md && [ "$(sh total.sh 2 3)" = 5 ]`)
	notes := []string{"No fault could be seeded in the change to rates.json."}
	if p.Verdict != run.Covered || !slices.Equal(p.Notes, notes) {
		t.Errorf("got %+v", p)
	}
}

func TestATestThatPassesOnlyOnceProvesNothing(t *testing.T) {
	t.Parallel()
	needPython(t)
	// Like a row in a database, the directory outlives the checkout.
	once := unittests("a", "pass", "b", `os.makedirs(os.environ["GOCACHE"] + "/passes-once")`)
	base := files{"calc.py": "X = 2 + 3\n", "test_calc.py": unittests("a", "pass")}
	p := prove(t, base, files{"calc.py": "X = 3 + 2\n", "test_calc.py": once}, time.Hour, "python3 -m unittest")
	if p.Verdict != run.Unproven || len(p.FlakyBefore) != 1 || len(p.FailedBefore) > 0 || p.Faults.Noticed > 0 {
		t.Errorf("got %+v", p)
	}
}

func TestANewFileThatTheBuildLists(t *testing.T) {
	t.Parallel()
	base := files{"total.sh": "echo $(($1 + $2))\n"}
	fix := files{"total.sh": "echo $(($1 * $2))\n", "new.c": "int x;\n", "CMakeLists.txt": "add_library(a new.c)\n"}
	if p := prove(t, base, fix, 0, `ls new.c && [ "$(sh total.sh 2 3)" = 6 ]`); p.Failures[0].MissingName {
		t.Errorf("got %+v", p)
	}
}

func TestAFaultThatBreaksTheBuildIsNotNoticed(t *testing.T) {
	t.Parallel()
	const gate = `grep -q '1 \* ' total.sh || { echo 'total.sh:1:1: error: wrong type'; exit 1; }`
	p := prove(t, files{"total.sh": "echo $(($1 * $2))\n"}, files{"total.sh": "echo $(($1 * $3))\n"}, 0, gate)
	if p.Verdict != run.Unproven || p.Faults.Seeded != 0 || p.Faults.Discarded != 2 {
		t.Errorf("got %+v", p)
	}
}

func TestIsNeeded(t *testing.T) {
	t.Parallel()
	const (
		arms = "fn f() {\n    match x {\n        #[cfg(test)]\n        A => 0,\n        B => %d,\n    }\n}\n"
		lib  = "pub mod a;\n"
	)
	f := workspacetest.New(t, files{
		"a.py": "A = '''a\nb'''\n", "a.go": "package a\nvar a = `a\nb`\n", "a.sh": "cat <<E\na\nE\n",
		"src/lib.rs": lib, "src/a.rs": fmt.Sprintf(arms, 1),
	})
	v := verify.Verifier{Store: f.Config.Store, Base: f.Spec.Base.Commit}
	for _, c := range []struct {
		change files
		want   bool
	}{
		{files{"a.py": "\nA = '''a\nb''' \n", "LICENSE-MIT": "a", "example/a.py": "a"}, false},
		{files{"a.py": "A = '''a\n\nb'''\n"}, true},
		{files{"a.go": "package a\nvar a = `a \nb`\n"}, true},
		{files{"a.sh": "cat <<E\n\na\nE\n"}, true},
		{files{"bin/newsletter": "echo a"}, true},
		{files{"src/a.rs": fmt.Sprintf(arms, 2)}, true},
		{files{"src/lib.rs": lib + "#[cfg(test)]\nmod b;\n", "src/b.rs": "mod c;\n", "src/b/c.rs": "fn c() {}\n"}, false},
		{files{"src/b.rs": "fn b() {}\n"}, true},
	} {
		if got, err := proof.IsNeeded(t.Context(), v, f.Commit(c.change)); err != nil || got != c.want {
			t.Errorf("%q: got %t, %v", c.change, got, err)
		}
	}
}

func TestAGateWhoseTestsAreNotKnown(t *testing.T) {
	t.Parallel()
	const gate = `[ "$(sh total.sh 2 3)" = 6 ]`
	right := files{"total.sh": "echo $(($1 * $2))\n"}
	p := prove(t, files{"total.sh": "echo $(($1 + $2))\n"}, right, 0, gate)
	if p.Verdict != run.Proven || !slices.Equal(p.FailedBefore, []string{"gate0"}) || p.Failures[0].MissingName {
		t.Errorf("a fix: got %+v", p)
	}
	p = prove(t, files{"README.md": "a"}, right, 0, "sh total.sh 2 3 || exit 1")
	if p.Verdict != run.Unproven || !p.Failures[0].MissingName {
		t.Errorf("a script that only has to exist: got %+v", p)
	}
}

func TestLaterGatesGetWhatEarlierOnesBuild(t *testing.T) {
	t.Parallel()
	base := files{"total.sh": "echo $(($1 + $2))\n"}
	p := prove(t, base, files{"total.sh": "echo $(($2 + $1))\n", "a_test.sh": ":"}, 0, ": >built", "test -e built")
	if p.Verdict != run.Unproven || len(p.FailedBefore) > 0 || p.Faults.Noticed > 0 {
		t.Errorf("got %+v", p)
	}
}

func TestAGateThatRunsOnlyOnceInACheckout(t *testing.T) {
	t.Parallel()
	needPython(t)
	base := files{"calc.py": "X = 2 + 3\n", "test_calc.py": unittests("a", "assert calc.X > 0")}
	fix := files{"calc.py": "X = 2 * 3\n", "test_calc.py": unittests("a", "assert calc.X == 6")}
	if p := prove(t, base, fix, 0, "mkdir out && python3 -m unittest"); p.Verdict != run.Proven || p.Faults.Noticed != 1 {
		t.Errorf("got %+v", p)
	}
}

func TestWhatIsNotTriedIsNotNoticed(t *testing.T) {
	t.Parallel()
	base, fix := files{"total.sh": "echo $(($1 + $2))\n"}, files{"total.sh": "echo $(($1 * $2))\n"}
	p := prove(t, base, fix, time.Nanosecond, `[ "$(sh total.sh 2 3)" = 6 ]`)
	if p.Verdict != run.Unproven || p.Faults.NotTried != 2 || p.Faults.Noticed != 0 || len(p.Notes) != 1 {
		t.Errorf("got %+v", p)
	}
}

func TestAFaultThatHangsOrEatsMemoryIsStopped(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	needPython(t)
	for name, step := range map[string]string{"time": "pass", "memory": "kept.append(b'x' * 50_000_000)"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const loop = "def f(i):\n    kept = []\n    while i:\n        %s\n        %s\n"
			base := files{"calc.py": fmt.Sprintf(loop, step, "break"), "test_calc.py": unittests("f", "calc.f(1)")}
			p := prove(t, base, files{"calc.py": fmt.Sprintf(loop, step, "i = None")}, 5*time.Minute, "python3 -m unittest")
			if p.Faults.Seeded != 1 || p.Faults.Noticed != 1 {
				t.Errorf("got %+v", p)
			}
		})
	}
}
