package ledger_test

import (
	"errors"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

var noon = time.Date(2026, time.December, 1, 12, 0, 0, 0, time.UTC)

// spentToday begins a run, and returns what the day's cap then counts.
func spentToday(t *testing.T, l *ledger.Ledger) run.Money {
	t.Helper()
	owner := ledger.Owner{Repo: "r", Loop: "l"}
	testenv.Begin(t, l, owner.Repo, owner.Loop)
	spent, err := l.Spent(t.Context(), owner, run.ScopeUser, run.PerDay)
	shown, shownErr := l.LoopSpend(t.Context(), owner)
	if testenv.Must(t, errors.Join(err, shownErr)); shown[run.PerDay] != spent {
		t.Errorf("%d counts against the cap, and %d is shown", spent, shown[run.PerDay])
	}
	return spent
}

func charge(t *testing.T, l *ledger.Ledger, amount run.Money) {
	t.Helper()
	_, j := testenv.Begin(t, l, "r", "l")
	_, _, err := reserve(t, j, roomy, amount)
	testenv.Must(t, err)
}

func TestSpendUnderAClockThatWasAheadCountsOnce(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		now := noon.AddDate(1, 0, 0)
		l := newLedger(t, func() time.Time { return now })
		charge(t, l, 70)
		for day, want := range []run.Money{70, 0, 0} {
			if now = noon.AddDate(0, 0, day); spentToday(t, l) != want {
				t.Errorf("on day %d, %d is spent, want %d", day, spentToday(t, l), want)
			}
		}
		now = noon.AddDate(1, 0, 0)
		charge(t, l, 5)
		if now = noon.AddDate(0, 0, 3); spentToday(t, l) < 5 {
			t.Error("new spend under the same wrong date does not count")
		}
	})
}

func TestAClockThatWasBehindResetsNoCap(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		now := noon
		l := newLedger(t, func() time.Time { return now })
		charge(t, l, 70)
		id := finish(t, l, "", run.Success)
		clocks := []time.Time{time.Unix(9, 0), noon, noon.AddDate(0, 0, -9), noon, noon.AddDate(0, -2, 0), noon}
		for _, now = range clocks {
			if spent := spentToday(t, l); spent != 70 {
				t.Errorf("at %s, %d is spent", now, spent)
			}
			_, err := l.Prune(t.Context(), now.AddDate(0, 0, -30))
			if r, findErr := l.Find(t.Context(), id); r.Pruned || err != nil || findErr != nil {
				t.Errorf("at %s, the run is pruned: %v, %v", now, err, findErr)
			}
		}
	})
}

func TestAClockThatWasAheadHoldsNothingUp(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		ctx, now := t.Context(), noon.AddDate(1, 0, 0)
		l := newLedger(t, func() time.Time { return now })
		first := finish(t, l, "old", run.Success)
		now = now.Add(time.Second)
		second := finish(t, l, "old", run.Success)
		testenv.Must(t, errors.Join(l.MarkGreen(ctx, "base"), l.Notify(ctx, run.Notice{Key: "k"}, "hook")))

		now = noon
		third := finish(t, l, "new", run.Success)
		runs, err := l.Runs(ctx, ledger.Owner{}, 9)
		if err != nil || runs[0].ID != third || runs[1].ID != second || runs[2].ID != first {
			t.Errorf("the runs are out of order: %+v, %v", runs, err)
		}
		if green, err := l.IsGreen(ctx, "base"); green || err != nil {
			t.Errorf("a base stays green for a year: %v", err)
		}
		if post, err := l.TakePost(ctx, time.Minute); post == nil {
			t.Errorf("a notice is not sent: %v", err)
		}
		// Each run ages from the time that was recorded for it.
		for year, want := range []int{1, 2} {
			now = noon.AddDate(year, 0, 31)
			if pruned, err := l.Prune(ctx, now.AddDate(0, 0, -30)); pruned != want {
				t.Errorf("at %s, %d runs are pruned, want %d: %v", now, pruned, want, err)
			}
		}
	})
}
