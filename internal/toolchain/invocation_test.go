package toolchain_test

import (
	"strings"
	"testing"

	"pawl/internal/toolchain"
)

func TestInvokedScripts(t *testing.T) {
	for command, want := range map[string]string{
		"./check.sh && grep -q x data.txt":            "check.sh",
		"CI=1 timeout 5 bash -e 'ci/run it' input.go": "ci/run it",
		"cd web && node --test run.js | tee log.txt":  "run.js web/run.js",
		"(cd web && ls) && ./ci/check":                "ci/check web/ci/check",
		"sh -c 'python3 -u judge.py main.py'":         "judge.py",
		"pytest a.py::x b.py":                         "a.py b.py",
		"go test ./... && $RUNNER x.sh":               "",
	} {
		if got := strings.Join(toolchain.ParseCommand(command).Scripts, " "); got != want {
			t.Errorf("`%s` runs %q, want %q", command, got, want)
		}
	}
}
