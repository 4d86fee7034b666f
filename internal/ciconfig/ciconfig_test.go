package ciconfig

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pawl/internal/toolchain"
)

const workflow = ".github/workflows/ci.yml"

// tree holds the text of a repository's files, by path.
type tree map[string]string

func (t tree) read() Definition {
	read := func(name string) (string, error) { return t[name], nil }
	return Read(toolchain.Files{Paths: slices.Sorted(maps.Keys(t)), Read: read})
}

// withScripts returns a workflow with one job, whose steps run the scripts.
func withScripts(scripts ...string) string {
	var out strings.Builder
	out.WriteString("on: push\njobs:\n  test:\n    steps:\n")
	for _, script := range scripts {
		fmt.Fprintf(&out, "      - run: %q\n", script)
	}
	return out.String()
}

// describe returns a line for each command: KIND[ in DIR]: RUN[ (DOUBT)].
func describe(commands []Command) []string {
	var lines []string
	for _, c := range commands {
		line := string(c.Kind)
		if c.Dir != "" {
			line += " in " + c.Dir
		}
		line += ": " + c.Run
		if c.Doubt != "" {
			line += " (" + c.Doubt + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

type commandCase struct {
	files tree
	want  []string
	// note is a part of the only note. If it is empty, there must be none.
	note string
}

func runCommandCases(t *testing.T, cases map[string]commandCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			found := c.files.read()
			if got := describe(found.Commands); !slices.Equal(got, c.want) {
				t.Errorf("got %q\nwant %q", got, c.want)
			}
			if len(found.Notes) != min(len(c.note), 1) || !strings.Contains(strings.Join(found.Notes, ""), c.note) {
				t.Errorf("got the notes %q, want %q", found.Notes, c.note)
			}
		})
	}
}

func TestScripts(t *testing.T) {
	steps := func(scripts ...string) tree {
		return tree{workflow: withScripts(scripts...), "web/package.json": `{"scripts": {"types": "tsc --noEmit"}}`}
	}
	runCommandCases(t, map[string]commandCase{
		"each check is a command": {
			files: steps("go mod download", "go vet ./... && go test -race ./...", "uv run --locked mypy src"),
			want:  []string{"lint: go vet ./...", "test: go test -race ./...", "types: mypy src"},
		},
		"what changes or ships the project is no check": {
			files: steps("ruff check --fix", "gofmt -w .", "mvn -DskipTests package", "mvn verify deploy", "npm publish"),
		},
		"the same check counts once": {files: steps("pytest -v", "pytest -q"), want: []string{"test: pytest -v"}},
		"directories": {
			files: steps("cd web\nnpm run types\ncd ..\npytest"),
			want:  []string{"types in web: npm run types", "test: pytest"},
		},
		"variables": {
			files: steps("export MODE=fast FORCE_COLOR=1\npytest", "ARGS=./...\ngo vet $ARGS"),
			want:  []string{"test: MODE=fast pytest", "lint: export ARGS=./...; go vet $ARGS"},
		},
		"a check whose output decides": {
			files: steps("out=$(gofmt -l .)\ntest -z \"$out\""),
			want:  []string{"lint: out=$(gofmt -l .)\ntest -z \"$out\""},
		},
		"a build that the check needs": {
			files: steps("cmake -B build", "cmake --build build", "ctest --test-dir build | tee log"),
			want:  []string{"test: cmake -B build && cmake --build build && ctest --test-dir build"},
		},
		"a failure that CI ignores": {files: steps("mypy . || true"), want: []string{"types: mypy . (CI lets it fail)"}},
		"root": {
			files: steps("sudo go test ./..."),
			want:  []string{"test: sudo go test ./... (it needs root, which a gate does not have)"},
		},
		"a step with an unknown effect": {
			files: steps("protoc api.proto", "pytest"),
			want:  []string{"test: pytest (`protoc api.proto` runs before it)"},
		},
		"packages that no detected setup installs": {
			files: steps("npm install-ci-test", "composer update", "vendor/bin/phpstan", "bundle exec rubocop"),
			want: []string{
				"types: vendor/bin/phpstan (`setup` must install what vendor/bin/phpstan needs)",
				"lint: bundle exec rubocop (`setup` must install what bundle needs)",
			},
		},
		"a secret":          {files: steps("pytest --key ${{ secrets.KEY }}"), note: "what only CI has"},
		"a variable of CI":  {files: steps("pytest --junitxml $RUNNER_TEMP/a.xml"), note: "what only CI has"},
		"another directory": {files: steps("cd ../other && pytest"), note: "what only CI has"},
		"hidden text":       {files: steps("pytest 'a\u202eb'"), note: "control characters"},
		"a broken script":   {files: steps("pytest ("), note: "cannot be parsed"},
	})
}

func TestCIDefinitions(t *testing.T) {
	runCommandCases(t, map[string]commandCase{
		"matrix and conditions": {
			files: tree{"api/go.mod": "", workflow: `
on: [pull_request]
jobs:
  test:
    runs-on: ${{ matrix.os }}
    defaults: {run: {working-directory: api}}
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
        tags: [a, b]
        exclude: [{tags: b}]
        include: [{os: ubuntu-latest, lint: true}, {os: windows-latest, flags: -short}]
    steps:
      - run: go test -tags ${{ matrix.tags }} ${{ matrix.flags || '-race' }}
      - {run: go vet, if: "matrix.lint && startsWith(matrix.os, 'ubuntu')"}
      - {run: staticcheck, if: runner.os == 'macOS'}
      - {run: revive, continue-on-error: true}
  release:
    steps: [{run: pytest}]
`},
			want: []string{"test in api: go test -tags a -race", "lint in api: go vet", "lint in api: revive (CI lets it fail)"},
		},
		"a workflow for releases": {
			files: tree{workflow: "on: {push: {tags: [v*]}}\njobs: {test: {steps: [{run: pytest}]}}"},
		},
		"actions and called workflows": {
			files: tree{
				workflow: `
on: push
jobs:
  a: {uses: ./.github/workflows/called.yml, with: {path: unit}}
  b: {steps: [{uses: ./.github/types}, {uses: golangci/golangci-lint-action@v8}, {uses: org/ci/test-go@main}]}
`,
				".github/workflows/called.yml": "on: workflow_call\njobs: {a: {steps: [{run: 'pytest ${{ inputs.path }}'}]}}",
				".github/types/action.yml":     "inputs: {of: {default: src}}\nruns: {steps: [{run: 'mypy ${{ inputs.of }}'}]}",
			},
			want: []string{"test: pytest unit", "types: mypy src", "lint: golangci-lint run"},
			note: "org/ci/test-go are in another repository",
		},
		"GitLab": {
			files: tree{
				".gitlab-ci.yml": `
include: [{local: /ci/*.yml}]
variables: {SUITE: unit}
test: {extends: .python, script: [pytest $SUITE, !reference [.python, script]]}
slow: {when: manual, script: [pytest slow]}
lint: {allow_failure: true, script: ruff check}
`,
				"ci/base.yml": ".python: {script: [mypy]}",
			},
			want: []string{
				"test: export SUITE=unit; pytest $SUITE", "types: SUITE=unit mypy",
				"lint: SUITE=unit ruff check (CI lets it fail)",
			},
		},
		"CircleCI": {
			files: tree{".circleci/config.yml": `
commands:
  check: {parameters: {path: {default: src}}, steps: [{run: mypy << parameters.path >>}]}
shared: &shared {steps: [checkout, {run: {command: pytest}}, {check: {path: lib}}]}
jobs: {test: {<<: *shared}}
`},
			want: []string{"test: pytest", "types: mypy lib"},
		},
		"BOM, CRLF and upper case": {
			files: tree{".gitea/workflows/CI.YAML": "\ufeff" + strings.ReplaceAll(withScripts("pytest"), "\n", "\r\n")},
			want:  []string{"test: pytest"},
		},
		"broken YAML": {files: tree{workflow: "jobs: ["}, note: workflow + ": not read"},
		"a large file": {
			files: tree{workflow: withScripts("pytest") + strings.Repeat("#", maxFileSize)},
			note:  "larger than 512 KiB",
		},
		"an alias of itself":           {files: tree{workflow: "a: &a [*a]"}, note: "not read"},
		"a workflow that calls itself": {files: tree{workflow: "on: push\njobs: {a: {uses: ./" + workflow + "}}"}},
	})
}

func TestTaskFiles(t *testing.T) {
	runCommandCases(t, map[string]commandCase{
		"just": {
			files: tree{"Justfile": "check: lint\n  pytest\nlint:\n  ruff check\ntest-one name:\n  pytest {{name}}\n" +
				"[private]\ntypes:\n  mypy\nlint-fix:\n  ruff check --fix\n"},
			want: []string{"test: just check", "lint: just lint"},
		},
		"mise": {
			files: tree{
				"mise.toml":        "[tasks]\ntest = 'go test ./...'\n[tasks.ci]\ndepends = ['test']\nhide = true\n",
				".mise/tasks/lint": "#!/bin/sh\nshellcheck bin/*\n",
			},
			want: []string{"lint: mise run lint", "test: mise run test"},
		},
		"make": {
			files: tree{
				workflow:   withScripts("make all-checks", "make gen"),
				"Makefile": "GO := go\nall-checks: vet\nvet:\n\t@$(GO) vet ./...\ngen:\n\tgo generate\n",
			},
			want: []string{"lint: make all-checks"},
		},
		"tox.ini": {
			files: tree{"tox.ini": `
[tox]
envlist = py{311,312}
[testenv]
commands =
    pytest {posargs:tests}
    cov: coverage report
[testenv:typing]
commands = mypy {toxinidir}/src
[testenv:docs]
commands = pytest docs
`},
			want: []string{"test: pytest tests", "types: mypy ./src"},
		},
		"tox in pyproject.toml": {
			files: tree{"pyproject.toml": "[tool.tox.env_run_base]\n" +
				"commands = [['pytest', {replace = 'posargs', default = ['a b'], extend = true}]]"},
			want: []string{"test: pytest 'a b'"},
		},
		"nox": {
			files: tree{"noxfile.py": `
@nox.session(python=["3.12"])
def tests(session):
    session.install("pytest", ".")
    session.run("pytest", "-x", *session.posargs)

@nox.session(name="lint")
def other(session):
    session.run("flake8", *FILES)
`},
			want: []string{"test: pytest -x", "lint: nox -s lint -R"},
		},
		"pre-commit": {
			files: tree{".pre-commit-config.yaml": "repos: [{repo: local}]"},
			want:  []string{"lint: pre-commit run --all-files"},
		},
	})
}

func TestEnvironmentThatCIRuns(t *testing.T) {
	found := tree{
		workflow:  withScripts("tox -e types"),
		"tox.ini": "[testenv:types]\ndeps = mypy==1.8\nextras = cli\ncommands = mypy\n[testenv:lint]\ncommands = flake8",
	}.read()
	if got := describe(found.Commands); !slices.Equal(got, []string{"types: mypy", "lint: flake8"}) {
		t.Fatalf("got %q", got)
	}
	types, lint := found.Commands[0], found.Commands[1]
	if !types.InCI || types.Task != "tox -e types" || strings.Join(types.Packages, " ") != "mypy==1.8 -e .[cli]" {
		t.Errorf("got %+v, want a command of CI with its packages", types)
	}
	if lint.InCI {
		t.Error("CI does not run the environment lint")
	}
}

func TestServices(t *testing.T) {
	type env = map[string]string
	for name, c := range map[string]struct {
		files tree
		want  Service
	}{
		"a published port": {
			tree{workflow: `
jobs:
  test:
    services: {cache: {image: "redis:7", ports: ["6390:6379"]}}
    steps: [{run: pytest, env: {CACHE: "redis://localhost:6390", REDIS_KEY: "${{ secrets.KEY }}", MODE: fast}}]
`},
			Service{
				Server: Redis, Image: "redis:7", File: workflow, Used: true, Port: 6390,
				Env: env{"CACHE": "redis://localhost:6390"},
			},
		},
		"a host that has the name of its user": {
			tree{".gitlab-ci.yml": `
test:
  services: [postgres:16]
  variables: {POSTGRES_DB: app, URL: "postgres://postgres:pw@postgres:5432/$POSTGRES_DB"}
  script: [createdb -h postgres other, pytest]
`},
			Service{
				Server: PostgreSQL, Image: "postgres:16", File: ".gitlab-ci.yml", Used: true, Port: 5432,
				Databases: []string{"app", "other"},
				Env:       env{"POSTGRES_DB": "app", "URL": "postgres://postgres:pw@127.0.0.1:5432/app"},
			},
		},
		"docker run": {
			tree{workflow: withScripts("docker run -d -p 7000:6379 valkey/valkey --requirepass pw")},
			Service{Server: Valkey, Image: "valkey/valkey", File: workflow, Used: true, Port: 7000, Password: "pw", Env: env{}},
		},
		"Compose in CI": {
			tree{
				workflow:       withScripts("docker compose up -d db"),
				"compose.yaml": "services: {db: {image: postgres, environment: ['POSTGRES_USER=${U:-me}']}, b: {image: nginx}}",
			},
			Service{
				Server: PostgreSQL, Image: "postgres", File: "compose.yaml", Used: true, Port: 5432, User: "me",
				Databases: []string{"me"}, Env: env{},
			},
		},
		"Compose that may be for deployment": {
			tree{"docker-compose.yml": "services: {cache: {image: redis}, web: {image: nginx}}"},
			Service{Server: Redis, Image: "redis", File: "docker-compose.yml", Port: 6379, Env: env{}},
		},
		"another server": {
			tree{".circleci/config.yml": "jobs: {test: {docker: [{image: python}, {image: 'mysql:8'}]}}"},
			Service{Image: "mysql:8", File: ".circleci/config.yml", Used: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := c.files.read().Services
			if len(got) == 1 && len(got[0].Databases) == 0 {
				got[0].Databases = nil
			}
			if !reflect.DeepEqual(got, []Service{c.want}) {
				t.Errorf("got  %+v\nwant %+v", got, c.want)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	f.Add(withScripts("cd a && X=$(pytest ${{ matrix.a || 'b' }})", "docker run -p 1:2 redis", "tox -e a; just b"))
	f.Add("a: {extends: a, services: [redis], script: [!reference [a, script], make test]}")
	f.Add("[testenv:a{b,c}]\ncommands = b: pytest {posargs}")
	f.Add("test: test\n\tpytest\n@nox.session\ndef test(s):\n    s.run('pytest')")
	f.Fuzz(func(t *testing.T, source string) {
		files := tree{}
		for _, name := range []string{
			workflow, ".gitlab-ci.yml", ".circleci/config.yml", "compose.yml", "tox.ini", "noxfile.py", "justfile",
			"mise.toml", "Makefile",
		} {
			files[name] = source
		}
		for _, c := range files.read().Commands {
			if c.Name == "" || hasHiddenText(c.Run) || isUnknown(c.Run) && !isUnknown(source) {
				t.Errorf("got %+v", c)
			}
		}
	})
}
