package runner

import (
	"context"
	"errors"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/lock"
	"pawl/internal/meter"
	"pawl/internal/modelclient"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func loopJob() Job {
	return Job{
		Spec:    run.Spec{Kind: run.KindLoop, Repo: "repo", Loop: "loop"},
		Pattern: func(run.Spec) pattern.Pattern { return pattern.Prompt{} },
		Model:   modelclient.Model{Price: meter.Price{Rates: meter.Rates{Input: run.Dollar}}},
	}
}

func TestOnlyOneRunOfALoopIsAdmitted(t *testing.T) {
	ctx, l, dir := t.Context(), testenv.Ledger(t, time.Now), lock.Dir(t.TempDir())
	admit := func(job Job) (skip, err error) {
		locks := &heldLocks{locker: dir}
		t.Cleanup(locks.releaseAll)
		_, skip, err = newAdmission(l, locks, job).admit(ctx)
		return skip, err
	}
	testenv.Must(t, errors.Join(admit(loopJob())))

	if skip, err := admit(loopJob()); err != nil || run.EndOf(skip).Ending != run.SkipBusy {
		t.Errorf("a second run: got %v, %v, want it skipped as busy", skip, err)
	}
	queued := loopJob()
	queued.ID = "queued"
	if _, err := admit(queued); !errors.As(err, new(RefusedError)) {
		t.Errorf("a queued run: got %v, want it refused", err)
	}
	if _, err := l.Find(ctx, queued.ID); err == nil {
		t.Error("the refused run is in the ledger")
	}
	dry := loopJob()
	dry.Spec.DryRun = true
	testenv.Must(t, errors.Join(admit(dry)))
}

func TestASpentPeriodCapHaltsOnlyARunThatMustPay(t *testing.T) {
	for price, want := range map[run.Money]run.Ending{run.Dollar: run.HaltBudget, 0: run.Success} {
		job := loopJob()
		job.Spec.Caps, job.Model.Price.Input = run.Budget{run.PerDay: 0}.Caps(run.ScopeLoop), price
		locks := &heldLocks{locker: lock.Dir(t.TempDir())}
		got := run.EndOf(newAdmission(testenv.Ledger(t, time.Now), locks, job).check(t.Context()))
		if locks.releaseAll(); got.Ending != want {
			t.Errorf("at the price %v: got %v, want %v", price, got.Ending, want)
		}
	}
}

func TestALoginIsLimitedToItsRunsPerDay(t *testing.T) {
	ctx, l, dir := t.Context(), testenv.Ledger(t, time.Now), lock.Dir(t.TempDir())
	agent := run.Agent{Name: "a", Unmetered: true, RunsPerDay: 2}
	for i, want := range []run.Ending{run.Success, run.Success, run.HaltBudget} {
		use := &logins{ledger: l, locks: &heldLocks{locker: dir}}
		err := use.acquire(ctx, agent)
		if err == nil {
			err = use.acquire(ctx, agent) // A second agent of the same run does not count again.
		}
		if use.locks.releaseAll(); run.EndOf(err).Ending != want {
			t.Errorf("run %d: got %v, want %v", i+1, err, want)
		}
	}
	if memos, err := l.Memos(ctx, ledger.RepoLoop{}, "login-"); err != nil || len(memos) != 1 {
		t.Errorf("got the memos %q, %v", memos, err)
	}
}

func TestAnInterruptionDoesNotHideAViolation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for ending, want := range map[run.Ending]run.Ending{
		run.ErrorSetup:    run.Interruption,
		run.ViolateSecret: run.ViolateSecret,
	} {
		if got := run.EndOf(interrupted(ctx, ending.Errorf("cause"))).Ending; got != want {
			t.Errorf("%v became %v, want %v", ending, got, want)
		}
	}
}
