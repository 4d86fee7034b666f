package fleet

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/sdk/temporal"

	"pawl/internal/home"
	"pawl/internal/run"
	"pawl/internal/service"
	"pawl/internal/testenv"
)

func newService(t *testing.T) *service.Service {
	t.Helper()
	dir := testenv.Dir(t, nil)
	session, err := home.NewSession(dir, append(testenv.Env(), "HOME="+dir, "PAWL_HOME="+dir), nil)
	testenv.Must(t, err)
	t.Cleanup(func() { session.Close() })
	s, err := service.New(t.Context(), session, service.Options{Log: slog.New(slog.DiscardHandler)})
	testenv.Must(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestStoppingAWorkerIsNoFailure(t *testing.T) {
	s := newService(t)
	s.Close()
	a := &attempt{processor: &processor{service: s, slots: new(restingSlots)}}
	got, _ := errors.AsType[*temporal.ApplicationError](a.retry(context.Canceled))
	if got.Category() != temporal.ApplicationErrorCategoryBenign {
		t.Errorf("got %v", got)
	}
}

func TestAWorkerIsNotBlamedForTheFaultsOfARepository(t *testing.T) {
	s := newService(t)
	first, second := newRoster(s, time.Minute), newRoster(s, time.Minute)
	second.name, second.self.Name = "second", "second"
	testenv.Must(t, second.announce(t.Context()))

	failInEachLoop := func(r *roster, ending run.Ending, wantPassed bool, wantTroubles int) {
		t.Helper()
		for _, loop := range []string{"a", "b", "c"} {
			if passed := r.passOn(run.Run{Repo: "shop", Loop: loop}, run.Ended{Ending: ending}); passed != wantPassed {
				t.Errorf("%s in %s: passed on is %t", ending, loop, passed)
			}
		}
		testenv.Must(t, first.announce(t.Context()))
		if troubles, err := new(Fleet).Troubles(t.Context(), s.Runner.Ledger); len(troubles) != wantTroubles || err != nil {
			t.Errorf("%s: got %v, %v", ending, troubles, err)
		}
	}
	failInEachLoop(first, run.SkipBaseRed, true, 0)
	failInEachLoop(second, run.SkipBaseRed, false, 0)
	failInEachLoop(first, run.ErrorSetup, true, 1)
	failInEachLoop(second, run.ErrorSetup, false, 0)
}
