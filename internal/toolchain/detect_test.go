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
	paths := []string{"shop/_cart.py", "tests/test_cart.py"}
	for _, c := range []struct{ command, file, want string }{
		{"go test -race ./...", "shop/cart.go", "go test -race ./shop/"},
		{"go test ./...", "main.go", ""},
		{"go test ./...", "a b/cart.go", ""},
		{"go test ./...", "shop/_cart.py", ""},
		{"python -m pytest", "shop/_cart.py", "python -m pytest -x ./tests/test_cart.py"},
		{"pytest", "shop/other.py", ""},
		{"make test", "shop/cart.go", ""},
	} {
		if got := toolchain.NarrowTests(run.Gate{Run: c.command}, c.file, paths); got != c.want {
			t.Errorf("`%s` for %s: got %q, want %q", c.command, c.file, got, c.want)
		}
		inAPI := run.Gate{Run: c.command, Dir: "api"}
		paths := []string{"admin/tests/test_cart.py", "api/" + paths[0], "api/" + paths[1]}
		if got := toolchain.NarrowTests(inAPI, "api/"+c.file, paths); got != c.want {
			t.Errorf("`%s` in api, for %s: got %q, want %q", c.command, c.file, got, c.want)
		}
		if got := toolchain.NarrowTests(inAPI, "apis/"+c.file, paths); got != "" {
			t.Errorf("`%s` in api, for a file elsewhere: got %q", c.command, got)
		}
	}
}
