package readiness

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
	"pawl/internal/workspace/workspacetest"
)

func TestAuditMeasuresWhatTheGatesNotice(t *testing.T) {
	t.Parallel()
	checkSum := func(_ context.Context, files fs.FS) error {
		source, err := fs.ReadFile(files, "calc.py")
		if !strings.Contains(string(source), "a + b") {
			return errors.Join(err, errors.New("the sum is wrong"))
		}
		return nil
	}
	f := workspacetest.New(t, map[string]string{"calc.py": "x = a + b\ny = c * d\n"})
	v := verify.Verifier{
		Store:     f.Config.Store,
		Workspace: f.Lease().Check,
		Base:      f.Spec.Base.Commit,
		Funcs:     map[string]verify.Func{"gate": checkSum},
	}
	for command, want := range map[string]struct {
		green          bool
		noticed, tried int
	}{
		"grep -qF 'a + b' calc.py": {true, 1, 2},
		"":                         {true, 1, 2}, // The gate is written in Go.
		"false":                    {false, 0, 0},
	} {
		v.Gates = []run.Gate{{Name: "gate", Run: command, Timeout: time.Minute}}
		a, err := Auditor{Verifier: v, Time: time.Minute, Progress: func(string, float64) {}}.Audit(t.Context())
		testenv.Must(t, err)
		d := a.Detection
		if a.Green != want.green || d.Hits != want.noticed || d.N != want.tried || d.Exhaustive != want.green {
			t.Errorf("`%s`: green is %t and the detection is %+v, want %+v", command, a.Green, d, want)
		}
		total := 0
		for _, c := range a.Checks {
			total += c.Max
		}
		if total != 100 || (a.Ceiling == run.L2) != want.green {
			t.Errorf("`%s`: the score is %d of %d, and the ceiling is %s", command, a.Score, total, a.Ceiling)
		}
	}
}

func TestAQuickAuditTrustsOnlyAStableGate(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, map[string]string{"total.sh": "echo 1"})
	v := verify.Verifier{Store: f.Config.Store, Workspace: f.Lease().Check, Base: f.Spec.Base.Commit}
	const countRuns = "echo >> $TMPDIR/runs; runs=$(wc -l < $TMPDIR/runs); "
	for _, c := range []struct {
		name, command string
		limit         time.Duration
		ceiling       run.Level
		// evidence is expected of the first two checks.
		evidence string
	}{
		{"stable", "test -s total.sh", time.Minute, run.L2, "runs agreed"},
		{"flaky without a fault", countRuns + "[ $runs != 2 ]", time.Minute, run.L1, "is flaky"},
		{"flaky with a fault", countRuns + "[ -s total.sh ] || [ $runs != 1 ]", time.Minute, run.L1, "is flaky"},
		{"too slow", "sleep 60", 300 * time.Millisecond, run.L1, "did not finish"},
	} {
		v.Gates = []run.Gate{{Name: "gate", Run: c.command, Timeout: time.Minute}}
		auditor := Auditor{Verifier: v, Time: c.limit, Until: run.L2, Progress: func(string, float64) {}}
		a, err := auditor.Audit(t.Context())
		testenv.Must(t, err)
		evidence := a.Checks[0].Evidence + "; " + a.Checks[1].Evidence
		// The stable gate reaches L3 only in a sandbox that enforces everything.
		if min(a.Ceiling, run.L2) != c.ceiling || !strings.Contains(evidence, c.evidence) {
			t.Errorf("%s: the ceiling is %s, with the evidence %q", c.name, a.Ceiling, evidence)
		}
	}
}

func TestCheckLinter(t *testing.T) {
	const manifest = "{\"scripts\": {\n\"check\": \"eslint .\",\n\"test\": \"jest\"\n}}"
	files := toolchain.Files{Read: func(string) (string, error) { return manifest, nil }}
	for command, want := range map[string]string{
		"go vet ./...":  "the gate g runs go vet",
		"npm run check": "the gate g runs eslint",
		"npm test":      "no gate lints or checks types",
	} {
		if got := checkLinter(files, []run.Gate{{Name: "g", Run: command}}).Evidence; got != want {
			t.Errorf("`%s`: got %q, want %q", command, got, want)
		}
	}
}
