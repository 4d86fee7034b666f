package toolchain_test

import (
	"strings"
	"testing"

	"pawl/internal/toolchain"
)

func TestLaunchersAreSkippedWithTheirOptions(t *testing.T) {
	for command, want := range map[string]string{
		"env -u CI go test ./...":                     "go",
		"env -iu CI --unset HOME -uX -- A=$B go test": "go",
		"env - A=1 go test":                           "go",
		"/usr/bin/env -S 'go test' ./...":             "go",
		"timeout -k 5 --signal KILL $LIMIT go test":   "go",
		"timeout --signal=KILL 1.5m nice -n 5 go vet": "go",
		"nice -10 stdbuf -o L go vet":                 "go",
		"ls | xargs -P 4 -n1 -I {} sh -c 'gofmt {}'":  "ls sh gofmt",
		"uv --directory a run --with b -p 3 pytest":   "pytest",
		"poetry -C a run mypy":                        "mypy",
		"npx -y -p typescript tsc":                    "tsc",
		"pnpm -F web exec vitest":                     "vitest",
		"uv sync && poetry install && pnpm test":      "uv poetry pnpm",
		"env":                                         "env",
		"timeout -k":                                  "timeout",
	} {
		if got := strings.Join(toolchain.ParseCommand(command).Programs, " "); got != want {
			t.Errorf("`%s` runs %q, want %q", command, got, want)
		}
	}
	if !toolchain.ParseCommand("npx tsc").Dynamic || toolchain.ParseCommand("nice tsc").Dynamic {
		t.Error("only a program that its launcher provides may be missing from PATH")
	}
}

func TestDefaultScriptsAreThoseOfTheCurrentDirectory(t *testing.T) {
	invoked := toolchain.ParseCommand("(cd web && make deps) && (cd lib && cmake .)")
	invoked.Scripts = invoked.DefaultScripts()
	for file, want := range map[string]bool{"web/Makefile": true, "lib/a/CMakeLists.txt": true, "lib/Makefile": false} {
		if got := invoked.Runs(file); got != want {
			t.Errorf("%s: Runs is %t, want %t", file, got, want)
		}
	}
}

func TestInvokedScripts(t *testing.T) {
	for command, want := range map[string]string{
		"./check.sh && grep -q x data.txt":            "check.sh",
		"CI=1 timeout 5 bash -e 'ci/run it' input.go": "ci/run it",
		"cd web && node --test run.js | tee log.txt":  "run.js web/run.js",
		"(cd web && ls) && ./ci/check":                "ci/check",
		"env -C web sh run.sh && ./b":                 "run.sh web/run.sh b",
		"uv run --with a.b check.py data.py":          "check.py",
		"sh -c 'python3 -u judge.py main.py'":         "judge.py",
		"pytest a.py::x b.py":                         "a.py b.py",
		"go test ./... && $RUNNER x.sh":               "",
	} {
		if got := strings.Join(toolchain.ParseCommand(command).Scripts, " "); got != want {
			t.Errorf("`%s` runs %q, want %q", command, got, want)
		}
	}
}
