package ledger_test

import (
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// spentToday begins a run, and returns the spend that then counts against the day's cap.
func spentToday(t *testing.T, l *ledger.Ledger) run.Money {
	t.Helper()
	begin(t, l)
	spent, err := l.Stats().Spent(t.Context(), testLoop, run.ScopeUser, run.PerDay)
	testenv.Must(t, err)
	shown, err := l.Stats().LoopSpend(t.Context(), testLoop)
	testenv.Must(t, err)
	if shown[run.PerDay] != spent {
		t.Errorf("%d counts against the cap, but %d is shown", spent, shown[run.PerDay])
	}
	return spent
}

func testFutureSpendCountsOnce(t *testing.T, newLedger newLedgerFunc) {
	nextYear := noon.AddDate(1, 0, 0)
	now := nextYear
	l := newLedger(t, func() time.Time { return now })
	charge(t, l, 70)
	for day, want := range []run.Money{70, 0, 0} {
		now = noon.AddDate(0, 0, day)
		if got := spentToday(t, l); got != want {
			t.Errorf("on day %d, %d is spent, want %d", day, got, want)
		}
	}
	now = nextYear
	charge(t, l, 5)
	now = noon.AddDate(0, 0, 3)
	if spentToday(t, l) < 5 {
		t.Error("new spend under the same wrong date does not count")
	}
}

func testSlowClockResetsNoCap(t *testing.T, newLedger newLedgerFunc) {
	now := noon
	l := newLedger(t, func() time.Time { return now })
	charge(t, l, 70)
	id := recordRun(t, l, "", run.Success)
	for _, now = range []time.Time{time.Unix(9, 0), noon, noon.AddDate(0, 0, -9), noon, noon.AddDate(0, -2, 0), noon} {
		if spent := spentToday(t, l); spent != 70 {
			t.Errorf("at %s, %d is spent, want 70", now, spent)
		}
		_, err := l.Maintenance().Prune(t.Context(), now.AddDate(0, 0, -30))
		testenv.Must(t, err)
		if r, err := l.Find(t.Context(), id); r.Pruned || err != nil {
			t.Errorf("at %s, the run is pruned: %v", now, err)
		}
	}
}

func testFastClockBlocksNothing(t *testing.T, newLedger newLedgerFunc) {
	ctx := t.Context()
	now := noon.AddDate(1, 0, 0)
	l := newLedger(t, func() time.Time { return now })
	first := recordRun(t, l, "old", run.Success)
	now = now.Add(time.Second)
	second := recordRun(t, l, "old", run.Success)
	testenv.Must(t, l.GateCache().MarkPassed(ctx, "base"))
	testenv.Must(t, l.NoticeQueue().Add(ctx, run.Notice{Key: "k"}, "hook"))

	now = noon
	third := recordRun(t, l, "new", run.Success)
	runs, err := l.Runs(ctx, ledger.RepoLoop{}, 9)
	if err != nil || runs[0].ID != third || runs[1].ID != second || runs[2].ID != first {
		t.Errorf("the runs are out of order: %+v, %v", runs, err)
	}
	if passed, err := l.GateCache().Passed(ctx, "base"); passed || err != nil {
		t.Errorf("a gate result stays cached for a year: %v", err)
	}
	if notice, err := l.NoticeQueue().Next(ctx, time.Minute); notice == nil {
		t.Errorf("a notice is not due: %v", err)
	}
	// Each run ages from the time that was recorded for it.
	for year, want := range []int{1, 2} {
		now = noon.AddDate(year, 0, 31)
		if pruned, err := l.Maintenance().Prune(ctx, now.AddDate(0, 0, -30)); pruned != want {
			t.Errorf("at %s, %d runs are pruned, want %d: %v", now, pruned, want, err)
		}
	}
}
