package mutation_test

import (
	"context"
	"errors"
	"io/fs"
	"testing"
	"time"

	"pawl/internal/mutation"
	"pawl/internal/probe"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/verify"
	"pawl/internal/workspace/workspacetest"
)

// newSeeder returns a seeder for a commit with two mutants, on lines 1 and 2.
func newSeeder(t *testing.T, funcs map[string]verify.Func) (*mutation.Seeder, []mutation.Mutant) {
	t.Helper()
	const source = "x = a + b\ny = c * d\n"
	f := workspacetest.New(t, map[string]string{"calc.py": source, "test_calc.py": source})
	v := verify.Verifier{Store: f.Config.Store, Workspace: f.Lease().Check, Base: f.Spec.Base.Commit, Funcs: funcs}
	testenv.Must(t, v.Workspace.Prepare(t.Context(), v.Base))
	seeder, err := mutation.NewSeeder(t.Context(), v, v.Base)
	testenv.Must(t, err)
	mutants := seeder.Sample(nil, 1).Mutants
	if len(mutants) != 2 {
		t.Fatalf("the mutants are %+v, want the two in calc.py", mutants)
	}
	return seeder, mutants
}

func gate(name, command string) *probe.Gate {
	return probe.NewGate(run.Gate{Name: name, Run: command, Timeout: time.Minute}, verify.Observation{Green: true})
}

func TestTryReportsWhichGateNoticesAFault(t *testing.T) {
	t.Parallel()
	seeder, mutants := newSeeder(t, nil)
	sum := gate("sum", "grep -qF 'a + b' calc.py")
	for _, m := range mutants {
		trial, err := seeder.Try(t.Context(), m, []*probe.Gate{gate("nothing", "true"), sum}, 2)
		want := map[int]*probe.Gate{1: sum, 2: nil}[m.Line]
		if err != nil || !trial.Viable || trial.NoticedBy != want || len(trial.FlakyFailures) > 0 {
			t.Errorf("line %d: got %+v, %v", m.Line, trial, err)
		}
	}
}

func TestAGoGateThatFailsOnlyOnceIsFlaky(t *testing.T) {
	t.Parallel()
	calls := 0
	failOnce := func(context.Context, fs.FS) error {
		calls++
		if calls == 1 {
			return errors.New("bad luck")
		}
		return nil
	}
	seeder, mutants := newSeeder(t, map[string]verify.Func{"flaky": failOnce})
	flaky := gate("flaky", "")
	trial, err := seeder.Try(t.Context(), mutants[0], []*probe.Gate{flaky}, 3)
	if err != nil || trial.NoticedBy != nil || trial.FlakyFailures[flaky] != 1 {
		t.Errorf("got %+v, %v", trial, err)
	}
}

func TestAnInterruptedTrialDoesNotMakeAGateFlaky(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	calls := 0
	alwaysFail := func(context.Context, fs.FS) error {
		calls++
		if calls == 2 {
			cancel()
		}
		return errors.New("noticed")
	}
	seeder, mutants := newSeeder(t, map[string]verify.Func{"steady": alwaysFail})
	trial, err := seeder.Try(ctx, mutants[0], []*probe.Gate{gate("steady", "")}, 3)
	if !errors.Is(err, context.Canceled) || len(trial.FlakyFailures) > 0 {
		t.Errorf("got %+v, %v", trial, err)
	}
}

func TestAFaultThatOnlyBreaksTheBuildIsNotNoticed(t *testing.T) {
	t.Parallel()
	seeder, mutants := newSeeder(t, nil)
	for command, viable := range map[string]bool{
		`echo "NameError: name 'y' is not defined"; exit 1`: false,
		`echo "calc.c:3:1: error: expected ';'"; exit 1`:    false,
		`exit 1 # ruff`: true,
	} {
		trial, err := seeder.Try(t.Context(), mutants[0], []*probe.Gate{gate("a", command), gate("b", "true")}, 1)
		if err != nil || trial.Viable != viable || trial.NoticedBy != nil {
			t.Errorf("%s: got %+v, %v", command, trial, err)
		}
	}
}
