package history

import (
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/text"
)

func newLoop(t *testing.T) Loop {
	t.Helper()
	spec := run.Spec{Kind: run.KindLoop, Repo: "repo", Loop: "loop", ConfigDigest: "declaration", Model: "model"}
	return Loop{Ledger: testenv.Ledger(t, time.Now), Spec: spec}
}

func TestFingerprintsMatchThoseThatAreStored(t *testing.T) {
	for suffix, spec := range map[string]run.Spec{
		"":                 {Model: "m"},
		" by rule":         {},
		" lowered":         {Model: "m", DeclaredLevel: run.L2, Level: run.L1},
		" by rule lowered": {DeclaredLevel: run.L2, Level: run.L1},
	} {
		spec.ConfigDigest = "d"
		if got, want := (Loop{Spec: spec}).Fingerprint("f"), text.Digest("d", "f"+suffix); got != want {
			t.Errorf("the fingerprint with the suffix %q is %s, want %s", suffix, got, want)
		}
	}
}

func TestCheckFindings(t *testing.T) {
	for _, test := range []struct {
		name    string
		earlier []run.Ending
		want    run.Ending
	}{
		{"new", nil, run.Success},
		{"done", []run.Ending{run.Success}, run.SkipUnchanged},
		{"waiting", []run.Ending{run.WaitQuestion}, run.SkipParked},
		{"failed once", []run.Ending{run.FailGate}, run.Success},
		{"failed twice", []run.Ending{run.FailGate, run.HaltSteps}, run.SkipParked},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, loop := t.Context(), newLoop(t)
			for _, ending := range test.earlier {
				_, writer := testenv.Begin(t, loop.Ledger, "repo", "loop")
				testenv.Must(t, writer.SetFingerprint(ctx, loop.Fingerprint("findings")))
				_, err := writer.Record(ctx, run.Key{}, run.Ended{Ending: ending})
				testenv.Must(t, err)
			}
			if got := run.EndOf(loop.CheckFindings(ctx, "findings", false)); got.Ending != test.want {
				t.Errorf("got %v (%s), want %v", got.Ending, got.Detail, test.want)
			}
			testenv.Must(t, loop.CheckFindings(ctx, "other findings", false))
			loop.Spec.Force = true
			testenv.Must(t, loop.CheckFindings(ctx, "findings", false))
		})
	}
}

func TestStreaks(t *testing.T) {
	var (
		broken    = run.Ended{Ending: run.ErrorSetup, Detail: "no compiler"}
		other     = run.Ended{Ending: run.ErrorSetup, Detail: "no disk"}
		outage    = run.Ended{Ending: run.ErrorProvider, Until: time.Now()}
		protected = run.Ended{Ending: run.ViolateProtected}
		leak      = run.Ended{Ending: run.ViolateSecret}
		busy      = run.Ended{Ending: run.SkipBusy}
		noWork    = run.Ended{Ending: run.SkipNoWork}
	)
	for _, test := range []struct {
		name    string
		endings []run.Ended
		resumes int
		paused  bool
	}{
		{"the same error", []run.Ended{broken, broken, broken}, 0, true},
		{"different errors", []run.Ended{broken, other, broken}, 0, false},
		{"any violations", []run.Ended{protected, leak, protected}, 0, true},
		{"outages", []run.Ended{outage, outage, outage}, 0, false},
		{"runs that say nothing", []run.Ended{broken, busy, broken, outage, broken}, 0, true},
		{"a healthy run in between", []run.Ended{broken, broken, noWork, broken}, 0, false},
		{"resumes of one run", []run.Ended{broken, broken, broken}, 1, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, loop := t.Context(), newLoop(t)
			for _, ended := range test.endings {
				_, err := loop.RecordEnding(ctx, run.Run{ID: "a", Resumes: test.resumes}, ended)
				testenv.Must(t, err)
			}
			err := loop.CheckPause(ctx, "key", false)
			if paused := run.EndOf(err).Ending == run.SkipPaused; paused != test.paused {
				t.Errorf("CheckPause = %v, want paused = %t", err, test.paused)
			}
		})
	}
}

func TestANewKeyLiftsThePauseForARefusedKey(t *testing.T) {
	ctx, loop := t.Context(), newLoop(t)
	_, err := loop.PauseForRefusedKey(ctx, "a", "old")
	testenv.Must(t, err)
	if err := loop.CheckPause(ctx, "old", false); run.EndOf(err).Ending != run.SkipPaused {
		t.Errorf("with the same key, CheckPause = %v", err)
	}
	testenv.Must(t, loop.CheckPause(ctx, "new", false))
	testenv.Must(t, loop.CheckPause(ctx, "old", false))
}
