package toolchain_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

const (
	goModule    = "module example.com/a\n"
	nodePackage = `{"scripts":{"test":"jest"},"devDependencies":{}}`
	npmInstall  = "npm install --no-package-lock"
	pipInstall  = "python3 -m venv .venv && pip install "
	venvFirst   = `PATH="$PWD/.venv/bin:$PATH" && `
	cmakeTests  = "project(a)\nenable_testing()\nadd_test(a b)\n"
	runCTest    = " && cmake --build build && ctest --test-dir build --output-on-failure --no-tests=error"
)

// detection is what should be detected in a repository. Each gate is NAME: COMMAND, and note is a part of the notes.
type detection struct {
	files       files
	missing     string
	setup, note string
	gates       []string
}

func filesOf(content files) toolchain.Files {
	read := func(path string) (string, error) { return content[path], nil }
	return toolchain.Files{Paths: slices.Sorted(maps.Keys(content)), Read: read}
}

func (d detection) detect(t *testing.T) toolchain.Commands {
	t.Helper()
	commands, err := toolchain.Detect(filesOf(d.files), func(program string) bool { return program != d.missing })
	testenv.Must(t, err)
	return commands
}

func (d detection) check(t *testing.T, got toolchain.Commands) {
	t.Helper()
	var gates []string
	for _, gate := range got.Gates {
		gates = append(gates, gate.Name+": "+gate.Command())
	}
	if !slices.Equal(gates, d.gates) {
		t.Errorf("the gates are\n%q, want\n%q", gates, d.gates)
	}
	if got.Setup.Run != d.setup {
		t.Errorf("setup is\n%s, want\n%s", got.Setup.Run, d.setup)
	}
	if notes := strings.Join(got.Notes, "\n"); !strings.Contains(notes, d.note) || d.note == "" && notes != "" {
		t.Errorf("the notes are %q, want %q", notes, d.note)
	}
}

func checkDetections(t *testing.T, cases map[string]detection) {
	for name, d := range cases {
		t.Run(name, func(t *testing.T) { d.check(t, d.detect(t)) })
	}
}

func TestProjectsInSubdirectories(t *testing.T) {
	checkDetections(t, map[string]detection{
		"a back end and a web site, below a Makefile that only runs their tests": {
			files: files{
				"Makefile": "test:\n", "scripts/deploy.sh": "", "backend/requirements.txt": "",
				"backend/tests/test_a.py": "", "web/package.json": nodePackage,
			},
			setup: "(cd backend && " + venvFirst + pipInstall + "-r requirements.txt pytest) && (cd web && " +
				npmInstall + ")",
			gates: []string{"backend-test: cd backend && python -m pytest", "web-test: cd web && npm test"},
		},
		"a Makefile that has source of its own": {
			files: files{"Makefile": "test:\n", "src/a.c": "", "web/package.json": nodePackage},
			setup: "(cd web && " + npmInstall + ")",
			gates: []string{"test: make test", "web-test: cd web && npm test"},
		},
		"examples, fixtures and other people's code": {
			files: files{
				"go.mod": "", "examples/a/package.json": nodePackage, "a/testdata/Cargo.toml": "",
				"tests/fixtures/package.json": nodePackage, "docs/package.json": nodePackage,
				"third_party/a/CMakeLists.txt": cmakeTests, "Benchmarks/package.json": nodePackage,
				"a/node_modules/b/package.json": nodePackage, "{{name}}/package.json": "{", ".github/a/Cargo.toml": "",
				"templates/a/package.json": nodePackage,
			},
			setup: "go mod download",
			gates: []string{"test: go test ./..."},
		},
		"names that need quotes, or that give the same gate name": {
			files: files{"a b/Cargo.toml": "", "a/b/Cargo.toml": "", "it's;/Cargo.toml": "", "x:y/Cargo.toml": ""},
			setup: `(cd 'a b' && cargo fetch) && (cd 'it'\''s;' && cargo fetch) && (cd a/b && cargo fetch)`,
			gates: []string{
				"a-b-test: cd 'a b' && cargo test --workspace", `it-s-test: cd 'it'\''s;' && cargo test --workspace`,
				"a-b-test-2: cd a/b && cargo test --workspace",
			},
			note: `"x:y" is left out`,
		},
		"broken manifests": {
			files: files{
				"package.json": nodePackage, "a/package.json": "{", "b/go.mod": "module (", "b/a_test.go": "",
				"c/Cargo.toml": "[", "d/pyproject.toml": "[", "d/test_a.py": "",
			},
			setup: npmInstall,
			gates: []string{"test: npm test"},
			note:  `"a" is left out, so no gate tests it: package.json: `,
		},
		"a missing tool, where the root has tests": {
			files:   files{"package.json": nodePackage, "native/Cargo.toml": "", "native/tests/a.rs": ""},
			missing: "cargo",
			setup:   npmInstall,
			gates:   []string{"test: npm test"},
			note:    "cargo is not on PATH",
		},
		"projects without tests": {
			files: files{
				"api/go.mod": goModule, "api/a.go": "", "cli/Cargo.toml": "", "cli/src/main.rs": "fn main() {}",
				"lib/Cargo.toml": "", "lib/src/lib.rs": "#[test]",
			},
			setup: "(cd api && go mod download) && (cd cli && cargo fetch) && (cd lib && cargo fetch)",
			gates: []string{
				"api-build: cd api && go build -o /dev/null ./...", "cli-build: cd cli && cargo check --workspace",
				"lib-test: cd lib && cargo test --workspace",
			},
		},
		"tools without tests, where the root has tests": {
			files: files{
				"go.mod": "", "a_test.go": "", "gen/go.mod": goModule, "gen/a.go": "",
				"site/package.json": `{"dependencies":{}}`,
			},
			setup: "go mod download",
			gates: []string{"test: go test ./..."},
		},
	})
}

func TestWorkspaces(t *testing.T) {
	checkDetections(t, map[string]detection{
		"nested Go modules": {
			files: files{"go.mod": "", "a.go": "", "otel/go.mod": goModule, "otel/a_test.go": ""},
			setup: "go mod download && (cd otel && go mod download)",
			gates: []string{"build: go build -o /dev/null ./...", "otel-test: cd otel && go test ./..."},
		},
		"go.work, and a module that it does not use": {
			files: files{
				"go.work": "use (\n\t./a\n)\n", "a/go.mod": goModule, "a/a_test.go": "",
				"b/go.mod": goModule, "b/b_test.go": "",
			},
			setup: "go mod download && (cd b && GOWORK=off go mod download)",
			gates: []string{"test: go test $(go list -m -f '{{.Dir}}/...')", "b-test: cd b && GOWORK=off go test ./..."},
		},
		"npm, with a test script at the root": {
			files: files{
				"package.json": `{"workspaces":["packages/*"],"scripts":{"test":"jest"}}`, "packages/a/package.json": nodePackage,
			},
			setup: npmInstall,
			gates: []string{"test: npm test"},
		},
		"Yarn, without one": {
			files: files{
				"package.json": `{"workspaces":{"packages":["./apps/*"]}}`, "yarn.lock": "",
				"apps/a/package.json": nodePackage, "apps/b/package.json": "{}",
			},
			setup: "yarn install --frozen-lockfile",
			gates: []string{"apps-a-test: cd apps/a && yarn test"},
		},
		"pnpm, in a subdirectory and with an excluded package": {
			files: files{
				"js/pnpm-workspace.yaml": "packages: ['p/**', '!p/b']", "js/pnpm-lock.yaml": "",
				"js/p/a/package.json": nodePackage, "js/p/b/package.json": nodePackage,
			},
			setup: "(cd js && pnpm install --frozen-lockfile) && (cd js/p/b && " + npmInstall + ")",
			gates: []string{"js-p-a-test: cd js/p/a && pnpm test", "js-p-b-test: cd js/p/b && npm test"},
		},
		"Cargo": {
			files: files{
				"Cargo.toml": "[workspace]\nmembers=['crates/*']\nexclude=['other']", "crates/a/Cargo.toml": "",
				"crates/a/tests/a.rs": "", "macros/Cargo.toml": "", "macros/tests/a.rs": "", "other/Cargo.toml": "",
				"other/tests/a.rs": "",
			},
			setup: "cargo fetch && (cd other && cargo fetch)",
			gates: []string{"test: cargo test --workspace", "other-test: cd other && cargo test --workspace"},
		},
		"uv": {
			files: files{
				"pyproject.toml": "[tool.uv.workspace]\nmembers=['libs/*']", "uv.lock": "",
				"libs/a/pyproject.toml": "[build-system]", "libs/a/tests/test_a.py": "",
			},
			setup: "uv sync --frozen --all-packages --all-extras && " +
				"(python -c 'import pytest' 2>/dev/null || uv pip install pytest)",
			gates: []string{"libs-a-test: cd libs/a && python -m pytest"},
		},
		"uv is not installed, and the root's pytest finds the members' tests": {
			files: files{
				"pyproject.toml": "[tool.uv.workspace]\nmembers=['libs/*']", "uv.lock": "", "tests/test_b.py": "",
				"libs/a/pyproject.toml": "[build-system]", "libs/a/tests/test_a.py": "",
			},
			missing: "uv",
			setup:   pipInstall + "-e ./libs/a pytest",
			gates:   []string{"test: python -m pytest"},
		},
		"a Python project that the root's pytest does not search": {
			files: files{
				"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = [\n'tests',\n'libs/*/tests']", "tests/test_b.py": "",
				"api/requirements.txt": "", "api/test_a.py": "", "libs/a/setup.py": "", "libs/a/tests/test_a.py": "",
			},
			setup: pipInstall + "pytest && (cd api && " + venvFirst + pipInstall + "-r requirements.txt pytest)",
			gates: []string{"test: python -m pytest", "api-test: cd api && python -m pytest"},
		},
	})
}

func TestPythonApplications(t *testing.T) {
	const manifest = "[project]\nname='a'\nversion='1'\ndependencies=['flask>=3']\n"
	pytest := []string{"test: python -m pytest"}
	checkDetections(t, map[string]detection{
		"one package": {
			files: files{"pyproject.toml": manifest, "a/a.py": "", "b.py": "", "docs/a.md": "", "tests/test_a.py": ""},
			setup: pipInstall + "-e . pytest", gates: pytest,
		},
		"several directories": {
			files: files{"pyproject.toml": manifest, "app/a.py": "", "static/a.css": "", "tests/test_a.py": ""},
			setup: pipInstall + "'flask>=3' pytest", gates: pytest,
		},
		"several modules": {
			files: files{"pyproject.toml": manifest, "a.py": "", "test_a.py": ""},
			setup: pipInstall + "'flask>=3' pytest", gates: pytest,
		},
		"no package for Hatch": {
			files: files{
				"pyproject.toml": manifest + "[build-system]\nbuild-backend='hatchling.build'", "main.py": "", "tests/a.py": "",
			},
			setup: pipInstall + "'flask>=3' pytest", gates: pytest,
		},
		"Poetry, without a package": {
			files: files{
				"pyproject.toml": "[build-system]\n[tool.poetry]\npackage-mode=false\n[tool.poetry.dependencies]\n" +
					"python='^3.9'\na='^0.2.1'\nb={version='~1.2',extras=['x']}\nc='*'\nd='2.0'",
				"test_a.py": "",
			},
			setup: pipInstall + "'a>=0.2.1,==0.2.*' 'b[x]>=1.2,==1.2.*' c 'd==2.0' pytest", gates: pytest,
		},
		"src without a manifest": {
			files: files{"requirements/base.txt": "", "src/a.py": "", "tests/test_a.py": "import os\nfrom a import b"},
			setup: pipInstall + "-r requirements/base.txt pytest",
			gates: []string{"test: python -m pytest -o pythonpath=src"},
		},
		"src as a package": {
			files: files{"src/a.py": "", "tests/test_a.py": "from src.a import b"},
			setup: pipInstall + "pytest", gates: pytest,
		},
		"Django": {
			files: files{"requirements.txt": "", "site/manage.py": "import django", "site/shop/tests.py": ""},
			setup: pipInstall + "-r requirements.txt pytest",
			gates: []string{"test: python site/manage.py test site"},
		},
		"Django with pytest": {
			files: files{"manage.py": "import django", "pytest.ini": "DJANGO_SETTINGS_MODULE=a", "a/test_a.py": ""},
			setup: pipInstall + "pytest", gates: pytest,
		},
		"tests without a manifest, beside a project": {
			files: files{"test_a.py": "", "api/setup.py": "", "api/test_b.py": ""},
			setup: pipInstall + "pytest && (cd api && " + venvFirst + pipInstall + "-e '.[test,tests,testing]' pytest)",
			gates: []string{"test: python -m pytest --ignore=api", "api-test: cd api && python -m pytest"},
		},
	})
}

func TestCMakeAndMeson(t *testing.T) {
	const meson = "project('a', 'c')\nif get_option('tests')\n  subdir('t')\nendif\n"
	checkDetections(t, map[string]detection{
		"CTest wins over make and Meson, and covers its subdirectories": {
			files: files{
				"CMakeLists.txt": cmakeTests, "lib/CMakeLists.txt": cmakeTests, "Makefile": "test:\n", "tests/gen.py": "",
				"meson.build": meson, "t/meson.build": "test('a', b)",
			},
			gates: []string{"test: cmake -S . -B build" + runCTest},
		},
		"no tests": {
			files: files{"CMakeLists.txt": "include(CTest)\n# add_test(a b)\n", "meson.build": meson, "Makefile": "test:\n"},
			gates: []string{"test: make test"},
		},
		"CMake is not installed": {
			files:   files{"CMakeLists.txt": cmakeTests, "Makefile": "test:\n"},
			missing: "cmake",
			gates:   []string{"test: make test"},
			note:    "cmake is not on PATH",
		},
		"an extension": {
			files: files{"package.json": nodePackage, "CMakeLists.txt": cmakeTests, "native/meson.build": meson},
			setup: npmInstall,
			gates: []string{"test: npm test"},
		},
		"an extension with only Python tests": {
			files: files{"CMakeLists.txt": "project(a)", "tests/test_a.py": ""},
			setup: pipInstall + "pytest",
			gates: []string{"test: python -m pytest"},
		},
		"options, and tests that only a subdirectory enables": {
			files: files{
				"CMakeLists.txt": "\ufeffPROJECT(cJSON)\ninclude(Options)\nif(NOT TEST a AND ${BUILD_TESTING})\n" +
					"add_subdirectory(${CMAKE_CURRENT_SOURCE_DIR}/t)\nendif()",
				"cmake/Options.cmake": "option(ENABLE_CJSON_TEST a)\noption(${PROJECT_NAME}_BuildTests a)\n" +
					"option(FMT_TEST a)\noption(FMT_CUDA_TEST a)\noption(DISABLE_TESTS a)\noption(BUILD_FUZZ_TESTS a)\n" +
					"option(USE_LATEST a)\noption(NO_BUILD_TESTS a)",
				"t/CMakeLists.txt": "include(CTest)\ngtest_discover_tests(a)",
				"build/notes.txt":  "",
			},
			gates: []string{"test: cmake -S . -B build-pawl -DBUILD_TESTING=ON -DENABLE_CJSON_TEST=ON -DFMT_TEST=ON " +
				"-DcJSON_BuildTests=ON && cmake --build build-pawl && ctest --test-dir build-pawl/t --output-on-failure " +
				"--no-tests=error"},
		},
		"Meson in a subdirectory": {
			files: files{
				"c/meson.build": meson, "c/t/meson.build": "foreach t : ['a',\n'b']\n  test(t, b)\nendforeach",
				"c/meson_options.txt": "option('tests', type: 'feature')\noption('unit-tests', type : 'boolean')\n" +
					"option('installed_tests', type: 'boolean')",
			},
			gates: []string{"c-test: cd c && {\nmeson setup build --wrap-mode=nodownload -Dtests=enabled -Dunit-tests=true" +
				" && meson compile -C build && meson test -C build --print-errorlogs" +
				" && test -s build/meson-logs/testlog.junit.xml\n}"},
		},
	})
}

func TestDeclaredCommands(t *testing.T) {
	d := detection{files: files{
		"package.json": nodePackage, "package-lock.json": "", ".pre-commit-config.yaml": "",
		"api/go.mod": goModule, "api/a_test.go": "",
	}}
	detected := d.detect(t)
	hooks := []run.Gate{{Name: "hooks", Run: "env -u CI pre-commit run --all-files"}}
	withHooks := detected.SetupWith(hooks)
	if !strings.HasSuffix(withHooks.Run, " && pre-commit install-hooks") || detected.SetupWith(nil) != detected.Setup {
		t.Errorf("setup is %q for a gate that runs pre-commit", withHooks.Run)
	}
	for command, want := range map[string]run.Setup{
		detected.Setup.Run: detected.Setup,
		withHooks.Run:      withHooks,
		"npm ci":           {Run: "npm ci", Refresh: "npm install", Detected: true},
		"npm ci && make":   {Run: "npm ci && make", Refresh: "npm install && make"},
		"npm ci --force":   {Run: "npm ci --force", Refresh: "npm ci --force"},
		"":                 {},
	} {
		if got := detected.WithSetup(command).SetupWith(hooks); got != want {
			t.Errorf("for %q, setup is %+v, want %+v", command, got, want)
		}
	}

	both := []string{"test: npm test", "api-test: cd api && go test ./..."}
	detection{setup: "npm ci", gates: both[:1], note: `"api" is left out`}.check(t, detected.WithSetup("npm ci"))
	detection{setup: "make -C ./api", gates: both}.check(t, detected.WithSetup("make -C ./api"))
	for gate, want := range map[run.Gate]string{
		{Run: "make rapid"}:           "npm ci",
		{Run: "go vet", Dir: "api/a"}: detected.Setup.Run,
		{Run: "cd api && go vet"}:     detected.Setup.Run,
	} {
		if got := detected.WithGates([]run.Gate{gate}).Setup.Run; got != want {
			t.Errorf("for %+v, setup is %q, want %q", gate, got, want)
		}
	}
}

func TestTheNumberOfProjectsIsLimited(t *testing.T) {
	for manifest, want := range map[string]int{nodePackage: toolchain.MaxProjects, "{}": 0} {
		d := detection{files: files{}}
		for i := range 1100 {
			d.files[fmt.Sprintf("p%04d/package.json", i)] = manifest
		}
		if got := d.detect(t); len(got.Gates) != want || len(got.Notes) != 1 || !strings.Contains(got.Notes[0], "at most") {
			t.Errorf("there are %d gates, want %d, and the notes are %q", len(got.Gates), want, got.Notes)
		}
	}
}

func TestAFailureToReadLeavesNoProjectOut(t *testing.T) {
	failure := errors.New("git was killed")
	commit := filesOf(files{"go.mod": "", "web/package.json": ""})
	commit.Read = func(string) (string, error) { return "", failure }
	if _, err := toolchain.Detect(commit, func(string) bool { return true }); !errors.Is(err, failure) {
		t.Errorf("the error is %v", err)
	}
}

func TestGoModulesInSubdirectoriesMayReachTheProxysStorage(t *testing.T) {
	proxy := []run.Host{{Name: "proxy.golang.org", Port: 443}}
	storage := run.Host{Name: "storage.googleapis.com", Port: 443}
	d := detection{files: files{"go.work": "", "a b/go.mod": goModule, "a b/a_test.go": ""}}
	if setup := d.detect(t).Setup; !slices.Contains(toolchain.SetupHosts(setup, proxy), storage) {
		t.Errorf("%q cannot reach %s", setup.Run, storage)
	}
	setup := run.Setup{Run: "(cd $(curl) && go mod download)"}
	if slices.Contains(toolchain.SetupHosts(setup, proxy), storage) {
		t.Errorf("%q can reach %s", setup.Run, storage)
	}
}

func TestFindBuildOutput(t *testing.T) {
	got := toolchain.FindBuildOutput([]string{
		"CMakeLists.txt", "a/Cargo.toml", "b/Cargo.toml", "b/target/x86.rs", "build/notes.txt",
	})
	if !slices.Equal(got.Caches, []string{"a/target"}) || slices.Contains(got.Scratch, "build") ||
		!slices.Contains(got.Scratch, "build-pawl") || !slices.Contains(got.Markers, "CMakeCache.txt") {
		t.Errorf("got %+v", got)
	}
}

func TestEnter(t *testing.T) {
	root := testenv.Dir(t, files{"it's/a/file": ""})
	got := testenv.Sh(t, root, `root=$PWD; `+toolchain.Enter("it's/a")+`echo "$PATH" | sed "s|$root||g"`)
	if want := "/it's/a/.venv/bin:/it's/.venv/bin:"; !strings.HasPrefix(got, want) {
		t.Errorf("PATH is %q, want it to start with %q", got, want)
	}
}

// BenchmarkDetect compares detection in a repository of 100,000 files with sorting the paths of those files.
func BenchmarkDetect(b *testing.B) {
	content := files{"package.json": `{"workspaces":["packages/*"],"scripts":{"test":"jest"}}`, "pyproject.toml": ""}
	for i := range 100_000 {
		content[fmt.Sprintf("packages/p%d/src/d%d/f%d.ts", i%2000, i%7, i)] = ""
		content[fmt.Sprintf("packages/p%d/package.json", i%2000)] = nodePackage
	}
	b.Run("sort", func(b *testing.B) {
		for b.Loop() {
			filesOf(content)
		}
	})
	commit := filesOf(content)
	b.Run("detect", func(b *testing.B) {
		for b.Loop() {
			_, err := toolchain.Detect(commit, func(string) bool { return true })
			testenv.Must(b, err)
		}
	})
}
