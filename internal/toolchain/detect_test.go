package toolchain_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/toolchain"
)

type files = map[string]string

func TestDetect(t *testing.T) {
	const (
		node   = `{"scripts":{"test":"jest"},"devDependencies":{}}`
		pip    = "python3 -m venv .venv && pip install "
		pytest = "test: python -m pytest"
	)
	for name, c := range map[string]struct {
		files        files
		setup, gates string
	}{
		"nothing": {files: files{"README": "", "Makefile": "test := 1\nbuild:\n"}},
		"make":    {files: files{"Makefile": "lint check: all\n"}, gates: "test: make check"},
		"vendored Go, with a Makefile and a stray Python test": {
			files: files{"go.mod": "", "vendor/modules.txt": "", "Makefile": "test:\n", "tools/test_x.py": ""},
			gates: "test: go test ./...",
		},
		"npm without dependencies": {
			files: files{"package.json": `{"scripts":{"test":"node --test"}}`},
			gates: "test: npm test",
		},
		"npm without tests": {
			files: files{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\""},"dependencies":{}}`},
			setup: "npm install --no-package-lock",
		},
		"pnpm": {
			files{"package.json": node, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "test: pnpm test",
		},
		"Yarn 1": {files{"package.json": node, "yarn.lock": ""}, "yarn install --frozen-lockfile", "test: yarn test"},
		"Yarn 2": {
			files{"package.json": node, "yarn.lock": "", ".yarnrc.yml": ""},
			"yarn install --immutable", "test: yarn test",
		},
		"Cargo": {files{"Cargo.toml": ""}, "cargo fetch", "test: cargo test --workspace"},
		"Go and Node": {
			files{"go.mod": "", "a_test.go": "", "package.json": node, "package-lock.json": ""},
			"go mod download && npm ci", "go-test: go test ./..., node-test: npm test",
		},
		"only a Python test": {files{"test_a.py": ""}, pip + "pytest", pytest},
		"requirements": {
			files{"tests/a.py": "", "requirements.txt": "", "pyproject.toml": "[tool.black]"},
			pip + "-r requirements.txt pytest", pytest,
		},
		"extras and a cycle of groups, where Poetry is not installed": {
			files{
				"tests/a.py":  "",
				"poetry.lock": "",
				"pyproject.toml": "[project.optional-dependencies]\ntest=[]\ndev=[]\n[dependency-groups]\n" +
					"dev=['a; b>1',{include-group='x'}]\nx=['c',{include-group='dev'}]",
			},
			pip + "-e '.[test]' 'a; b>1' c pytest", pytest,
		},
	} {
		read := func(path string) (string, error) { return c.files[path], nil }
		commit := toolchain.Files{Paths: slices.Sorted(maps.Keys(c.files)), Read: read}
		project, err := toolchain.Detect(commit, func(string) bool { return false })
		var gates []string
		for _, gate := range project.Gates {
			gates = append(gates, gate.Name+": "+gate.Run)
		}
		if got := strings.Join(gates, ", "); err != nil || got != c.gates || project.Setup.Run != c.setup {
			t.Errorf("%s: got %q and %q (%v), want %q and %q", name, project.Setup.Run, got, err, c.setup, c.gates)
		}
	}
}

func TestSetupForBuildsIfItCopiesTheProject(t *testing.T) {
	for command, want := range map[string]bool{
		"pip install .":                   true,
		"pip install -q '.[test]' pytest": true,
		"pip install -e .":                false,
		"pip install -r ./r.txt":          false,
	} {
		if got := (toolchain.Commands{}).SetupFor(command).Builds; got != want {
			t.Errorf("`%s`: Builds is %t, want %t", command, got, want)
		}
	}
}

func TestManifestsAndOutputs(t *testing.T) {
	for file, want := range map[string]struct{ manifest, built bool }{
		"sub/go.mod":           {manifest: true},
		"requirements/dev.pip": {manifest: true},
		"app/build.gradle.kts": {manifest: true},
		"web/node_modules":     {},
		"shop.egg-info":        {},
		"subprojects/zlib-1.3": {},
		"subprojects/z.wrap":   {manifest: true},
		"dist":                 {built: true},
		"go.mod.bak":           {built: true},
	} {
		if manifest, built := toolchain.IsManifest(file), toolchain.IsBuilt(file); manifest != want.manifest ||
			built != want.built {
			t.Errorf("%s: IsManifest is %t and IsBuilt is %t, want %+v", file, manifest, built, want)
		}
	}
}

func TestNarrowTests(t *testing.T) {
	paths := []string{"shop/_cart.py", "tests/test_cart.py", "web/cart.test.ts", "test/CartTest.java", "tests/carts.py"}
	const mvn = "mvn --batch-mode --fail-at-end test"
	for _, c := range []struct{ command, file, want string }{
		{"go test -race ./...", "shop/cart.go", "go test -race ./shop/"},
		{"go test ./...", "main.go", "go test ./"},
		{"go test ./...", "a b/cart.go", ""},
		{"go test ./...", "shop/_cart.py", ""},
		{"python -m pytest", "shop/_cart.py", "python -m pytest ./tests/test_cart.py"},
		{"pytest", "shop/other.py", ""},
		{"npm test", "web/cart.ts", "npm test -- ./web/cart.test.ts"},
		{mvn, "src/Cart.java", mvn + " -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -Dtest=CartTest"},
		{"gradle --continue test", "src/Cart.java", "gradle --continue test --tests CartTest"},
		{"make test", "shop/cart.go", ""},
	} {
		if got := toolchain.NarrowTests(run.Gate{Run: c.command}, toolchain.TestsOf(c.file, paths)); got != c.want {
			t.Errorf("`%s` for %s: got %q, want %q", c.command, c.file, got, c.want)
		}
		inAPI, moved := run.Gate{Run: c.command, Dir: "api"}, []string{"admin/tests/test_cart.py"}
		for _, file := range paths {
			moved = append(moved, "api/"+file)
		}
		if got := toolchain.NarrowTests(inAPI, toolchain.TestsOf("api/"+c.file, moved)); got != c.want {
			t.Errorf("`%s` in api, for %s: got %q, want %q", c.command, c.file, got, c.want)
		}
		if got := toolchain.NarrowTests(inAPI, toolchain.TestsOf("apis/"+c.file, paths)); got != "" {
			t.Errorf("`%s` in api, for a file elsewhere: got %q", c.command, got)
		}
	}
}

func TestNarrowToChangedTests(t *testing.T) {
	for _, c := range []struct {
		command string
		tests   toolchain.Selection
		want    string
	}{
		{
			"go test ./...",
			toolchain.Selection{Files: []string{"a/x_test.go"}, Names: []string{"x.io/a.TestB/c.d", "x.io/a.TestB"}},
			"go test -run '^(TestB)$' ./a/",
		},
		{"cargo test", toolchain.Selection{Files: []string{"tests/a.rs", "src/b.rs"}}, "cargo test --lib --test=a"},
		{
			"pnpm test",
			toolchain.Selection{Files: []string{"a.test.ts"}, Read: func(string) (string, error) {
				return `{"scripts": {"test": "pnpm lint && vitest run"}}`, nil
			}},
			`PATH="$PWD/node_modules/.bin:$PATH" vitest run ./a.test.ts`,
		},
		{"cargo test", toolchain.Selection{Files: []string{"tests/common/mod.rs"}}, ""},
	} {
		if got := toolchain.NarrowTests(run.Gate{Run: c.command}, c.tests); got != c.want {
			t.Errorf("`%s` for %v: got %q, want %q", c.command, c.tests, got, c.want)
		}
	}
}
