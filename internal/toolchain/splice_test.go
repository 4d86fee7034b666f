package toolchain_test

import (
	"cmp"
	"testing"

	"pawl/internal/toolchain"
)

func TestSpliceRestoresOnlyTheTests(t *testing.T) {
	const (
		jest        = `{"scripts":{"test":"jest"}}`
		inlineTests = "#[cfg(test)]\nmod tests {\n a\n}\n"
		declaration = "#[cfg(test)]\nmod tests;\n"
	)
	// An empty want means that the changed file stays as it is.
	for _, c := range []struct{ file, base, changed, want string }{
		{"package.json", jest, "\uFEFF" + `{"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}`, ""},
		{
			"web/package.json", jest,
			`{"scripts":{"test":"true"},"jest":{},"version":"2"}`, `{"scripts":{"test":"jest"},"version":"2"}`,
		},
		{"pyproject.toml", "[project]\nname = 'a'\n", "[project]\nname = 'b'\n[tool.black]\n", ""},
		{"pyproject.toml", "", "x = 1\n[tool.pytest.ini_options]\naddopts = '--co'\n", "x = 1\n\n[tool]\n"},
		{"Cargo.toml", "", "[lib]\ntest = false\npath = 'a.rs'\n", "[lib]\npath = 'a.rs'\n"},
		{
			"setup.cfg", "[tool:pytest]\na = 1\n",
			"[tool:pytest]\na = 2\n\n[options]\nb = 1\n", "[options]\nb = 1\n\n[tool:pytest]\na = 1\n",
		},
		{"src/a.rs", "old\n" + inlineTests, "new\n" + inlineTests, ""},
		{"src/a.rs", "old\n" + inlineTests, "new\n", "new\n\n" + inlineTests},
		{"src/a.rs", declaration + "old\n", declaration + "new\n", ""},
		{
			"src/a.rs", declaration + "old\n",
			"// #[cfg(test)] mod tests;\n", "// #[cfg(test)] mod tests;\n\n" + declaration,
		},
		{
			"src/a.rs", "#[cfg(test)]\nmod test_data;\n#[cfg(test)]\nmod helpers;\n",
			"#[cfg(test)] pub(crate) mod test_data;\n", "",
		},
	} {
		mixed, ok := toolchain.MixedFileFor(c.file)
		if !ok {
			t.Fatalf("%s is not a mixed file", c.file)
		}
		want := cmp.Or(c.want, c.changed)
		if got, err := mixed.Splice([]byte(c.base), []byte(c.changed)); string(got) != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.file, got, err, want)
		}
	}
}
