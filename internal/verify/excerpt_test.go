package verify

import (
	"fmt"
	"strings"
	"testing"
)

func TestExcerptLocatesTheFailure(t *testing.T) {
	for runner, c := range map[string]struct{ noise, failure, want string }{
		"go": {
			"--- PASS: TestErrorHandling (0.00s)", "    a_test.go:12: got 5\n--- FAIL: TestTotal (0.00s)",
			"a_test.go:12",
		},
		"compiler": {"ok  \tshop/errors\t0.1s", "# shop\n./a.go:3:9: undefined: x", "a.go:3:9"},
		"pytest": {
			"tests/test_a.py::test_error PASSED",
			">       assert total(2, 3) == 6\nE       assert 5 == 6\n\ntests/test_a.py:4: AssertionError",
			"test_a.py:4",
		},
		"jest": {
			"  ✓ throws TypeError: on null", "  \x1b[31m● total › multiplies\x1b[0m\n\n    at a.test.js:7",
			"a.test.js:7",
		},
		"tap": {"ok 7 - Error: is thrown", "not ok 8 - total\n  location: a.test.js:7", "a.test.js:7"},
		"cargo": {
			"test errors::FAILS ... ok", "thread 'total' panicked at src/lib.rs:9:9:\nassertion failed", "src/lib.rs:9",
		},
	} {
		var e excerpt
		noise := strings.Repeat(c.noise+"\n", 2000)
		fmt.Fprint(&e, noise, c.failure, "\n", noise, strings.Repeat("x", 1<<20), "\nthe end")
		got := e.String()
		if !strings.Contains(got, c.want) || !strings.HasSuffix(got, "the end\n") || len(got) > 11_000 {
			t.Errorf("%s: the excerpt has %d bytes:\n%.3000s", runner, len(got), got)
		}
	}
}

func TestExcerptKeepsAllOfAShortOutput(t *testing.T) {
	for _, want := range []string{"", "one\n\ntwo\n", "one\nFAIL\n" + strings.Repeat("more\n", 30)} {
		var e excerpt
		fmt.Fprint(&e, want)
		if got := e.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
