package verify

import (
	"slices"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
)

func TestWhichNewFilesAGateNames(t *testing.T) {
	base := git.Tree{}
	for _, file := range []string{"tax.py", "tests/test_posts.py", "web/a.test.ts", "src/test/java/shop/CartTest.java"} {
		base[file] = git.Entry{Mode: "100644"}
	}
	for _, test := range []struct {
		command, file string
		want          bool
	}{
		{"python -m pytest -q tests/test_tax.py", "tests/test_tax.py", true},
		{"pytest './tests/test_tax.py::TestTax::test_rate'", "tests/test_tax.py", true},
		{"cd tests && pytest test_tax.py", "tests/test_tax.py", true},
		{"pytest tests/tax/", "tests/tax/test_rate.py", true},
		{"pytest tests/test_tax*.py", "tests/test_tax_rate.py", true},
		{"python -m unittest tests.test_tax.TaxCase", "tests/test_tax.py", true},
		{"mvn -o test -Dtest=TaxTest", "src/test/java/shop/TaxTest.java", true},
		{"./gradlew test --tests shop.TaxTest", "src/test/java/shop/TaxTest.java", true},
		{"cargo test --test tax", "tests/tax.rs", true},
		{"npx vitest run tax", "web/tax.test.ts", true},
		{"go test ./tax/...", "tax/tax_test.go", true},

		{"pytest", "tests/test_tax.py", false},
		{"pytest tests", "tests/test_tax.py", false},
		{"pytest .", "tests/test_tax.py", false},
		{"pytest tests/test_*.py", "tests/test_tax.py", false},
		{"pytest tests/test_posts.py", "tests/more/test_posts.py", false},
		{"pytest test_posts.py", "test_posts.py", false},
		{"mvn test -Dtest=CartTest", "src/test/java/other/CartTest.java", false},
		{"python -m pytest", "tests/pytest.txt", false},
		{"npm test", "test/npm.js", false},
		{"go test ./...", "tax/tax_test.go", false},
	} {
		gate := run.Gate{Run: test.command}
		if got := namesNewFile(wordsOf(gate), test.file, base, TestFiles(nil, nil)); got != test.want {
			t.Errorf("`%s` names %s: got %t", test.command, test.file, got)
		}
	}
}

func TestWhichTestsAGateSelects(t *testing.T) {
	for command, want := range map[string][]string{
		"pytest tests/test_a.py::Posts::test_tax -q": {"test_tax"},
		"pytest 'tests/test_a.py::test_tax'":         {"test_tax"},
		"pytest -k tax && ruff check":                {"tax"},
		"go test -run '^TestTax$' ./...":             {"TestTax"},
		`npx jest -t "adds the tax"`:                 {"adds the tax"},
		"mvn test -Dtest=CartTest#tax":               {"tax"},
		"go test -run 'TestTax|TestTotal' ./...":     nil,
		"pytest tests/test_a.py":                     nil,
	} {
		if got := selectorsOf(run.Gate{Run: command}); !slices.Equal(got, want) {
			t.Errorf("`%s` selects %q, want %q", command, got, want)
		}
	}
}
