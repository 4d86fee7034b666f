package ledger_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func testCapsCountTheirScopeAndPeriod(t *testing.T, newLedger newLedgerFunc) {
	var now time.Time
	l := newLedger(t, func() time.Time { return now })
	for _, call := range []struct {
		day        int // December 7 is a Monday.
		repo, loop string
		cost       run.Money
	}{
		{0, "a", "x", 1},
		{1, "a", "x", 2},
		{7, "a", "x", 4},
		{9, "a", "x", 8},
		{9, "a", "y", 16},
		{9, "b", "x", 32},
	} {
		now = time.Date(2026, time.December, call.day, 23, 59, 59, 0, time.UTC)
		_, w := testenv.Begin(t, l, call.repo, call.loop)
		reservation, _, err := reserve(t, w, largeCaps, run.Dollar)
		testenv.Must(t, err)
		now = now.Add(2 * time.Second) // A call belongs to the day on which it was reserved.
		testenv.Must(t, w.Settle(t.Context(), reservation, run.Bill{Cost: call.cost}))
	}
	now = now.Add(-time.Hour)
	for c, spent := range map[run.Cap]run.Money{
		{Scope: run.ScopeLoop, Period: run.PerDay}:   8,
		{Scope: run.ScopeLoop, Period: run.PerWeek}:  8 + 4,
		{Scope: run.ScopeLoop, Period: run.PerMonth}: 8 + 4 + 2,
		{Scope: run.ScopeRepo, Period: run.PerDay}:   8 + 16,
		{Scope: run.ScopeUser, Period: run.PerDay}:   8 + 16 + 32,
	} {
		c.Amount = 100
		free := c.Amount - spent
		_, w := testenv.Begin(t, l, "a", "x")
		_, room, err := reserve(t, w, slices.Concat([]run.Cap{c}, largeCaps), free+1)
		if room.Free != free || room.Cap != c || err == nil {
			t.Errorf("under %v: got the room %+v and the error %v, want %d free and an error", c, room, err, free)
		}
	}
}

func testReservationIsInFlightForATime(t *testing.T, newLedger newLedgerFunc) {
	now := noon
	l := newLedger(t, func() time.Time { return now })
	daily := run.Cap{Scope: run.ScopeUser, Period: run.PerDay, Amount: 100}
	_, w := begin(t, l)
	_, _, err := reserve(t, w, []run.Cap{daily}, 70)
	testenv.Must(t, err)
	for _, wantMax := range []run.Money{100, 30} {
		room, err := l.Headroom(t.Context(), ledger.RepoLoop{}, daily)
		testenv.Must(t, err)
		if room.Free != 30 || room.MaxAvailable != wantMax {
			t.Errorf("got %+v, want 30 free and at most %d available", room, wantMax)
		}
		now = now.Add(2 * time.Minute) // This passes the reservation's deadline.
	}
}

func testReservingNeedsACap(t *testing.T, newLedger newLedgerFunc) {
	_, w := begin(t, newLedger(t, time.Now))
	if _, _, err := reserve(t, w, nil, 1); err == nil {
		t.Error("a reservation without a cap succeeded")
	}
}

func testAbandonedRunIsChargedAndFenced(t *testing.T, newLedger newLedgerFunc) {
	l := newLedger(t, time.Now)
	id, stale := begin(t, l)
	reservation, _, err := reserve(t, stale, largeCaps, 70)
	testenv.Must(t, err)
	testenv.Must(t, l.Abandon(t.Context(), id))

	_, _, reserveErr := reserve(t, stale, largeCaps, 1)
	_, recordErr := stale.Record(t.Context(), run.Key{}, run.Ended{Ending: run.Success})
	settleErr := stale.Settle(t.Context(), reservation, run.Bill{})
	for _, err := range []error{reserveErr, recordErr, settleErr} {
		if !errors.Is(err, ledger.ErrFenced) {
			t.Errorf("a stale write returned %v, want ErrFenced", err)
		}
	}
	r, err := l.Find(t.Context(), id[:4])
	testenv.Must(t, err)
	if r.Outcome != run.Interrupted || r.Cost != 70 || !r.Estimated {
		t.Errorf("got %+v, want an interrupted run with an estimated cost of 70", r)
	}
}

func testEventsRoundTrip(t *testing.T, newLedger newLedgerFunc) {
	l := newLedger(t, time.Now)
	id, w := begin(t, l)
	var want []run.Event
	for i, data := range []run.EventData{
		run.StageStarted{Stage: run.StageWork},
		run.Replied{
			Reply: run.Reply{Stop: run.StopToolUse, Native: []byte(`{"signature":"a+/="}`)},
			Bill:  run.Bill{Cost: 1},
		},
		run.StepFinished{
			Results:  []run.ToolResult{{CallID: "1", Output: "'; DROP TABLE runs; \x00"}},
			Snapshot: run.Snapshot{Checkpoint: "abc"},
		},
		run.Ended{Ending: run.HaltBudget},
	} {
		event, err := w.Record(t.Context(), run.Key{Task: "main", Round: 1, Step: i, Iteration: 2}, data)
		testenv.Must(t, err)
		want = append(want, event)
	}
	if got, err := l.Events(t.Context(), id, 0); !reflect.DeepEqual(got, want) || err != nil {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func testOnlyOneResumeSucceeds(t *testing.T, newLedger newLedgerFunc) {
	ctx := t.Context()
	l := newLedger(t, time.Now)
	id, first := begin(t, l)
	ended, err := first.Record(ctx, run.Key{}, run.Ended{Ending: run.HaltSteps})
	testenv.Must(t, err)

	second, err := l.Resume(ctx, id, ended.Seq, run.Event{Data: run.Resumed{}})
	testenv.Must(t, err)
	if _, _, err := reserve(t, first, largeCaps, 1); !errors.Is(err, ledger.ErrFenced) {
		t.Errorf("the first process's reservation returned %v, want ErrFenced", err)
	}
	_, err = second.Record(ctx, run.Key{}, run.Ended{Ending: run.HaltSteps})
	testenv.Must(t, err)

	// A third process read the events before the second process added to them.
	if _, err := l.Resume(ctx, id, ended.Seq, run.Event{Data: run.Resumed{}}); !errors.Is(err, ledger.ErrFenced) {
		t.Errorf("a late resume returned %v, want ErrFenced", err)
	}
}

func testFiltersKnowBenchmarks(t *testing.T, newLedger newLedgerFunc) {
	l := newLedger(t, time.Now)
	for _, r := range []run.Run{
		{ID: "bench", Kind: run.KindBench},
		{ID: "goal", Kind: run.KindGoal, Title: `","kind":"bench","tier":"trial"`},
		{ID: "trial", Kind: run.KindGoal, Tier: run.TierTrial, Parent: "bench"},
	} {
		_, err := l.Begin(t.Context(), r, run.Event{Data: run.Noted{Text: "begun"}})
		testenv.Must(t, err)
	}
	for filter, want := range map[ledger.Filter][]run.ID{
		{OnlyBenchmarks: true, Limit: 9}: {"bench"},
		{NoTrials: true, Limit: 9}:       {"bench", "goal"},
	} {
		runs, err := l.List(t.Context(), filter)
		var got []run.ID
		for _, r := range runs {
			got = append(got, r.ID)
		}
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			t.Errorf("%+v: got %q, %v, want %q", filter, got, err, want)
		}
	}
}

func testStopAndPauseBlockReservations(t *testing.T, newLedger newLedgerFunc) {
	l := newLedger(t, time.Now)
	id, w := testenv.Begin(t, l, "a", "x")
	for owner, wantBlocked := range map[ledger.RepoLoop]bool{
		{}:                     true,
		{Repo: "a", Loop: "x"}: true,
		{Repo: "a", Loop: "y"}: false,
		{Repo: "b", Loop: "x"}: false,
	} {
		testenv.Must(t, l.PauseStore().Set(t.Context(), ledger.Pause{RepoLoop: owner}))
		if _, _, err := reserve(t, w, largeCaps, 1); (err != nil) != wantBlocked {
			t.Errorf("after pausing %+v, reserving returned %v", owner, err)
		}
		testenv.Must(t, l.PauseStore().Clear(t.Context(), owner))
	}
	testenv.Must(t, l.Stop(t.Context(), id))
	if _, _, err := reserve(t, w, largeCaps, 1); err == nil {
		t.Error("a reservation after a stop succeeded")
	}
}

func testNoticesAreRetriedUntilDone(t *testing.T, newLedger newLedgerFunc) {
	now := noon
	l := newLedger(t, func() time.Time { return now })
	queue := l.NoticeQueue()
	// next advances the clock, and checks the tries of the notice that is then due. 0 stands for no notice.
	next := func(wait time.Duration, wantTries int) *ledger.QueuedNotice {
		t.Helper()
		now = now.Add(wait)
		notice, err := queue.Next(t.Context(), time.Minute)
		testenv.Must(t, err)
		if (notice == nil) != (wantTries == 0) || notice != nil && notice.Tries != wantTries {
			t.Fatalf("at %s: got %+v, want %d tries", now, notice, wantTries)
		}
		return notice
	}
	testenv.Must(t, queue.Add(t.Context(), run.Notice{Key: "k"}, "hook"))
	// Neither a dry run nor a canceled caller uses up a try.
	if queued, err := l.Discarding().NoticeQueue().Next(t.Context(), time.Minute); queued != nil || err != nil {
		t.Fatalf("a discarding view got %+v, %v, want nothing", queued, err)
	}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := queue.Next(canceled, time.Minute); !errors.Is(err, context.Canceled) {
		t.Fatalf("a canceled caller got %v, want %v", err, context.Canceled)
	}
	next(0, 1)
	next(0, 0)
	next(time.Minute, 2)
	next(3*time.Minute, 0)
	testenv.Must(t, queue.Done(t.Context(), next(time.Minute, 3)))
	testenv.Must(t, queue.Add(t.Context(), run.Notice{Key: "k"}, "hook"))
	next(time.Hour, 0)
}
