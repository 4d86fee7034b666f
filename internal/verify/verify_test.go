package verify

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnExcerptLocatesTheFailure(t *testing.T) {
	for runner, c := range map[string]struct{ noise, failure, want string }{
		"go":      {"--- PASS: TestErrorHandling (0.00s)", "    a_test.go:12: got 5\n--- FAIL: TestTotal (0.00s)", "a_test.go:12"},
		"compile": {"ok  \tshop/errors\t0.1s", "# shop\n./a.go:3:9: undefined: x", "a.go:3:9"},
		"pytest":  {"tests/test_a.py::test_error PASSED", ">       assert total(2, 3) == 6\nE       assert 5 == 6\n\ntests/test_a.py:4: AssertionError", "test_a.py:4"},
		"jest":    {"  ✓ throws TypeError: on null", "  \x1b[31m● total › multiplies\x1b[0m\n\n    at a.test.js:7", "a.test.js:7"},
		"tap":     {"ok 7 - Error: is thrown", "not ok 8 - total\n  location: a.test.js:7", "a.test.js:7"},
		"cargo":   {"test errors::FAILS ... ok", "thread 'total' panicked at src/lib.rs:9:9:\nassertion failed", "src/lib.rs:9"},
	} {
		var e excerpt
		noise := strings.Repeat(c.noise+"\n", 2000)
		fmt.Fprint(&e, noise, c.failure, "\n", noise, strings.Repeat("x", 1<<20), "\nthe end")
		if got := e.String(); !strings.Contains(got, c.want) || !strings.HasSuffix(got, "the end\n") || len(got) > 11_000 {
			t.Errorf("%s: the excerpt has %d bytes:\n%.3000s", runner, len(got), got)
		}
	}
}

func TestAShortOutputIsKeptWhole(t *testing.T) {
	for _, want := range []string{"", "one\n\ntwo\n", "one\nFAIL\n" + strings.Repeat("more\n", 30)} {
		var e excerpt
		fmt.Fprint(&e, want)
		if got := e.String(); got != want {
			t.Errorf("%q came out as %q", want, got)
		}
	}
}

func TestOnlyTheTestSettingsOfAManifestArePutBack(t *testing.T) {
	for _, c := range []struct{ file, base, changed, want string }{
		{"package.json", `{"scripts":{"test":"jest"}}`, "\uFEFF{\"scripts\": {\"test\": \"jest\"}, \"dependencies\": {\"a\": \"1\"}}", ""},
		{"web/package.json", `{"scripts":{"test":"jest"}}`, `{"scripts":{"test":"true"},"jest":{},"version":"2"}`, `{"scripts":{"test":"jest"},"version":"2"}`},
		{"pyproject.toml", "[project]\nname = 'a'\n", "[project]\nname = 'b'\n[tool.black]\n", ""},
		{"pyproject.toml", "", "x = 1\n[tool.pytest.ini_options]\naddopts = '--co'\n", "x = 1\n\n[tool]\n"},
		{"Cargo.toml", "", "[lib]\ntest = false\npath = 'a.rs'\n", "[lib]\npath = 'a.rs'\n"},
		{"setup.cfg", "[tool:pytest]\na = 1\n", "[tool:pytest]\na = 2\n\n[options]\nb = 1\n", "[options]\nb = 1\n\n[tool:pytest]\na = 1\n"},
		{"src/a.rs", "old\n#[cfg(test)]\nmod tests {\n a\n}\n", "new\n#[cfg(test)]\nmod tests {\n a\n}\n", ""},
		{"src/a.rs", "old\n#[cfg(test)]\nmod tests {\n a\n}\n", "new\n", "new\n\n#[cfg(test)]\nmod tests {\n a\n}\n"},
		{"src/a.rs", "#[cfg(test)]\nmod tests;\nold\n", "#[cfg(test)]\nmod tests;\nnew\n", ""},
		{"src/a.rs", "#[cfg(test)]\nmod tests;\nold\n", "// #[cfg(test)] mod tests;\n", "// #[cfg(test)] mod tests;\n\n#[cfg(test)]\nmod tests;\n"},
		{"src/a.rs", "#[cfg(test)]\nmod test_data;\n#[cfg(test)]\nmod helpers;\n", "#[cfg(test)] pub(crate) mod test_data;\n", ""},
	} {
		if c.want == "" {
			c.want = c.changed
		}
		if got, err := splicerFor(c.file)([]byte(c.base), []byte(c.changed)); string(got) != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.file, got, err, c.want)
		}
	}
}
