package shell_test

import (
	"os/exec"
	"strings"
	"testing"

	"pawl/internal/shell"
)

func run(t *testing.T, script string) (status int, output string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), string(out)
}

// Each script must pass if CHECK passes, and fail if CHECK fails.
func TestStrictHasTheResultOfTheCheck(t *testing.T) {
	t.Parallel()
	for _, script := range []string{
		"CHECK",
		"CHECK | tail -n 20",
		"CHECK 2>&1 | tee log | tail -n 1",
		"CHECK |& cat",
		"CHECK | head -n 1",
		"CHECK | tr a b | head -n 1",
		"CHECK | grep -q 1",
		"CHECK | true",
		"CHECK | (exec head -n 1)",
		"CHECK && echo ok\necho checked",
		"true && CHECK && echo ok; echo checked",
		"CHECK &&\n  echo ok # comment\necho checked",
		"false || CHECK && echo ok\necho checked",
		"CHECK; echo status $?",
		"CHECK; [ $? = 0 ]; echo checked",
		"CHECK\nif [ $? != 0 ]; then exit 1; fi",
		"(CHECK; echo inner) && echo ok\necho checked",
		"{ CHECK && echo ok; echo inner; } | cat",
		"for i in 1 2; do [ $i = 2 ] || CHECK && echo ok; done && echo ok\necho checked",
		"if true; then CHECK && echo ok; echo inner; fi",
		"if false; then :; elif false; then :; else CHECK | cat; fi",
		"case a in a) CHECK && echo ok; echo inner;; esac",
		"echo a | while read -r x; do CHECK | head -n 1; done",
		"f() { CHECK && echo ok; echo inner; }; f",
		"f() { CHECK && true; }; if f; then :; else exit 1; fi",
		"out=$(CHECK | head -n 1)\necho $out",
		"time CHECK | head -n 1",
		"CHECK | cat || exit 1",
		"if CHECK | tee log; then echo ok; else exit 1; fi",
		"! { ! CHECK; }\necho checked",
		"! CHECK | grep FAIL\necho checked",
		"if CHECK | grep FAIL; then exit 1; fi",
		"CHECK | grep FAIL && exit 1 || true",
		"CHECK & true & wait",
		"CHECK | cat &\nwait\necho checked",
		"sh -c 'sh check | head -n 1'",
		`bash -ec "sh check && echo ok; echo inner"`,
		"cat <<EOF | sh | head -n 1 && echo ok\nCHECK\nEOF\necho checked",
		"echo a | sh <<'EOF' && echo ok\nCHECK\nEOF\necho checked",
		"CHECK | cat; exit ${PIPESTATUS[0]}",
		"set -o pipefail; if ! CHECK | grep -v x; then exit 1; fi",
		"set -euo pipefail; if CHECK | awk 1; then exit 0; fi; exit 1",
		"if ! CHECK | grep -v x; then echo failed; exit 1; fi",
		"CHECK | grep -v x && echo ok || exit 1",
		"failed() { CHECK | grep FAIL; }; if failed; then exit 1; fi",
		"failed() { CHECK | grep FAIL; }; ask() { failed; }; ! ask",
		"f() { CHECK | grep -v x; }; f",
		"CHECK | grep FAIL || exit 0; exit 1",
		"set +e; CHECK | grep FAIL; status=$?; [ $status -ne 0 ]",
		"CHECK | grep FAIL; test $? -eq 1",
		"CHECK | grep FAIL && exit 1; echo ok",
		"/bin/sh -c 'sh check | tail'",
		"bash -e -c 'sh check | tail'",
		"timeout 60 env A=1 bash -o errexit -c 'sh check | tail'",
		"out=$(CHECK; echo x)",
		"CHECK & true & wait || exit 1",
		"(CHECK; echo x) || exit 1",
		"{ CHECK && echo ok; echo x; } || { echo failed; exit 1; }",
	} {
		script = strings.ReplaceAll(script, "CHECK", "sh check")
		// The check prints more than a pipe can buffer before it exits.
		checks := map[string]bool{"seq 30000 || exit 9": true, "seq 30000; echo FAIL; exit 3": false}
		for check, passes := range checks {
			strict := shell.Strict(script)
			if status, output := run(t, "echo '"+check+"' > check\n"+strict); (status == 0) != passes {
				t.Errorf("%q with %q exits %d:\n%s\n%.300s", script, check, status, strict, output)
			}
		}
	}
}

func TestStrictKeepsTheMeaningOfAScriptThatPasses(t *testing.T) {
	t.Parallel()
	for _, script := range []string{
		"false || true\necho a",
		"false | cat || true; echo a",
		"false && echo a || echo b",
		"if false && true; then echo a; fi; echo b",
		"while false; do :; done; echo a",
		"yes | head -n 2",
		"yes | sed s/y/n/ | head -n 1",
		"while true; do echo a; done | head -n 1",
		"tr '\\0' a </dev/zero | head -c 3",
		"sh -c 'exit 2'; [ $? = 2 ] && echo a",
		"set +e; false && echo a; echo $?",
		"x=1 && cd / && echo $x $PWD",
		"! false && echo a",
		"n=$(echo a | grep b | wc -l); [ $n -eq 0 ]",
		"while sleep 0.01; do echo a; done | head -n 1",
		"(while true; do echo a; done) | head -n 1",
		"echo ready > log; timeout 0.2 tail -f log | grep -q ready",
		"{ cat <<EOF\na\nEOF\necho b; } || exit 1",
		"echo sh -c 'a | b'",
		"sleep 60 & kill $!; wait; echo a",
		"cat <<EOF | tr a b && cat <<END\na $((1+1))\nEOF\nc\nEND\necho d",
		`sh -c 'echo "$0" "$1" | cat' a "b'c"`,
		"",
	} {
		_, want := run(t, script)
		if status, got := run(t, shell.Strict(script)); status != 0 || got != want {
			t.Errorf("%q exits %d and prints %q, want %q:\n%s", script, status, got, want, shell.Strict(script))
		}
	}
}

func TestStrictNeverPassesAScriptThatFails(t *testing.T) {
	t.Parallel()
	const check = "sh -c 'echo FAIL; exit 3'"
	for _, script := range []string{
		"! CHECK | grep FAIL | cat",
		"! CHECK | grep -v ok",
		"if CHECK | grep -v ok; then exit 1; fi",
	} {
		if status, _ := run(t, shell.Strict(strings.ReplaceAll(script, "CHECK", check))); status == 0 {
			t.Errorf("%q passes", script)
		}
	}
}

func TestSearchDistinguishesAFailureFromFindingNothing(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{
		"echo a | grep b":                            1,
		"echo a | grep b | sort":                     0,
		"echo /dev/null | xargs grep b | head":       0,
		"echo a | grep b\necho found":                0,
		"seq 100000 | awk 1 | head -n 1":             0,
		"grep -s a missing | sort":                   2,
		"grep -s a missing\necho found":              2,
		"grep -s a missing && echo a\necho found":    2,
		"(grep -s a missing; echo found) | sort":     2,
		"grep -s a missing || true\necho a | grep b": 1,
	} {
		if status, output := run(t, shell.Search(script)); status != want {
			t.Errorf("%q exits %d, want %d:\n%s", script, status, want, output)
		}
	}
}
