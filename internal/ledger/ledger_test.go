package ledger_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

var roomy = []run.Cap{{Scope: run.ScopeLoop, Period: run.PerRun, Amount: 100 * run.Dollar}}

func reserve(t *testing.T, j *ledger.RunWriter, caps []run.Cap, amount run.Money) (ledger.Reservation, ledger.Room, error) {
	t.Helper()
	var seen ledger.Room
	r, err := j.Reserve(t.Context(), caps, time.Minute, func(room ledger.Room) (run.Money, error) {
		seen = room
		return amount, nil
	})
	return r, seen, err
}

func TestEachCapCountsItsOwnScopeAndPeriod(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		var now time.Time
		l := newLedger(t, func() time.Time { return now })
		for i, spend := range []struct {
			day        int
			repo, loop string
		}{{0, "a", "x"}, {1, "a", "x"}, {7, "a", "x"}, {9, "a", "x"}, {9, "a", "y"}, {9, "b", "x"}} {
			now = time.Date(2026, time.December, spend.day, 23, 59, 59, 0, time.UTC) // The 7th is a Monday.
			_, j := testenv.Begin(t, l, spend.repo, spend.loop)
			r, _, err := reserve(t, j, roomy, run.Dollar)
			testenv.Must(t, err)
			now = now.Add(2 * time.Second) // A call belongs to the day on which it was reserved.
			testenv.Must(t, j.Settle(t.Context(), r, run.Bill{Cost: 1 << i}))
		}
		now = now.Add(-time.Hour)
		for c, want := range map[run.Cap]run.Money{
			{Scope: run.ScopeLoop, Period: run.PerDay}:   8,
			{Scope: run.ScopeLoop, Period: run.PerWeek}:  8 + 4,
			{Scope: run.ScopeLoop, Period: run.PerMonth}: 8 + 4 + 2,
			{Scope: run.ScopeRepo, Period: run.PerDay}:   8 + 16,
			{Scope: run.ScopeUser, Period: run.PerDay}:   8 + 16 + 32,
		} {
			c.Amount = 100
			_, j := testenv.Begin(t, l, "a", "x")
			if _, room, err := reserve(t, j, append([]run.Cap{c}, roomy...), 100-want+1); room.Free != 100-want || room.Cap != c || err == nil {
				t.Errorf("under %v: room %+v and error %v, want %d free and a refusal", c, room, err, 100-want)
			}
		}
	})
}

func TestAReservationIsHopeUntilItsDeadline(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		now := time.Date(2026, time.December, 1, 12, 0, 0, 0, time.UTC)
		l := newLedger(t, func() time.Time { return now })
		daily := run.Cap{Scope: run.ScopeUser, Period: run.PerDay, Amount: 100}
		_, j := testenv.Begin(t, l, "a", "")
		_, _, err := reserve(t, j, []run.Cap{daily}, 70)
		testenv.Must(t, err)
		for _, hope := range []run.Money{100, 30} {
			if room, err := l.Room(t.Context(), ledger.Owner{}, daily); room.Free != 30 || room.MaxAvailable != hope || err != nil {
				t.Errorf("room %+v, %v; want 30 free and %d hope", room, err, hope)
			}
			now = now.Add(2 * time.Minute)
		}
	})
}

func TestWithoutACapNothingCanBeReserved(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		_, j := testenv.Begin(t, newLedger(t, time.Now), "a", "")
		if _, _, err := reserve(t, j, nil, 1); err == nil {
			t.Error("the reservation was made")
		}
	})
}

func TestAnAbandonedRunStaysChargedAndIsFenced(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		l := newLedger(t, time.Now)
		id, stale := testenv.Begin(t, l, "a", "")
		open, _, err := reserve(t, stale, roomy, 70)
		testenv.Must(t, err)
		testenv.Must(t, l.Abandon(t.Context(), id))

		_, _, reserveErr := reserve(t, stale, roomy, 1)
		_, recordErr := stale.Record(t.Context(), run.Key{}, run.Ended{Ending: run.Success})
		for _, err := range []error{reserveErr, recordErr, stale.Settle(t.Context(), open, run.Bill{})} {
			if !errors.Is(err, ledger.ErrFenced) {
				t.Errorf("a stale write gave %v", err)
			}
		}
		if r, err := l.Find(t.Context(), id[:4]); r.Outcome != run.Interrupted || r.Cost != 70 || !r.Estimated || err != nil {
			t.Errorf("the run is %+v, %v", r, err)
		}
	})
}

func TestEventsComeBackAsTheyWereRecorded(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		l := newLedger(t, time.Now)
		id, j := testenv.Begin(t, l, "a", "")
		var want []run.Event
		for i, fact := range []run.EventData{
			run.StageStarted{Stage: run.StageWork},
			run.Replied{Reply: run.Reply{Stop: run.StopToolUse, Native: []byte(`{"signature":"a+/="}`)}, Bill: run.Bill{Cost: 1}},
			run.StepFinished{Results: []run.ToolResult{{CallID: "1", Output: "'; DROP TABLE runs; \x00"}}, Snapshot: run.Snapshot{Checkpoint: "abc"}},
			run.Ended{Ending: run.HaltBudget},
		} {
			event, err := j.Record(t.Context(), run.Key{Task: "main", Round: 1, Step: i, Iteration: 2}, fact)
			testenv.Must(t, err)
			want = append(want, event)
		}
		if got, err := l.Events(t.Context(), id, 0); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	})
}

func TestALedgerFromANewerPawlIsRefusedUntouched(t *testing.T) {
	path := filepath.Join(testenv.Dir(t, map[string]string{"odd ?#% name/.keep": ""}), "odd ?#% name", "ledger.db")
	l, err := ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	testenv.Must(t, l.Close())
	t.Chdir(filepath.Dir(path))
	db, err := sql.Open("sqlite", "ledger.db")
	testenv.Must(t, err)
	_, err = db.ExecContext(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`)
	testenv.Must(t, errors.Join(err, db.Close()))

	before := testenv.Sh(t, ".", "cksum *")
	if _, err := ledger.OpenFile(t.Context(), path, time.Now); err == nil || !strings.Contains(err.Error(), "upgrade Pawl") {
		t.Errorf("got %v", err)
	}
	if after := testenv.Sh(t, ".", "cksum *"); after != before {
		t.Errorf("the files were\n%s\nand are\n%s", before, after)
	}
}

func TestOfTwoResumesOneWins(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		l := newLedger(t, time.Now)
		id, first := testenv.Begin(t, l, "a", "")
		ended, err := first.Record(t.Context(), run.Key{}, run.Ended{Ending: run.HaltSteps})
		testenv.Must(t, err)
		second, err := l.Resume(t.Context(), id, ended.Seq, run.Event{Data: run.Resumed{}})
		testenv.Must(t, err)
		_, _, stale := reserve(t, first, roomy, 1)
		_, err = second.Record(t.Context(), run.Key{}, run.Ended{Ending: run.HaltSteps})
		testenv.Must(t, err)
		// This one read the events before the second process added to them.
		if _, late := l.Resume(t.Context(), id, ended.Seq, run.Event{Data: run.Resumed{}}); !errors.Is(late, ledger.ErrFenced) || !errors.Is(stale, ledger.ErrFenced) {
			t.Errorf("a late resume gave %v, and the first process's reservation %v", late, stale)
		}
	})
}

func TestNothingIsReservedAfterAStopOrAPause(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		for _, c := range []struct {
			pause  *ledger.Owner
			hinder bool
		}{{nil, true}, {&ledger.Owner{}, true}, {&ledger.Owner{Repo: "a", Loop: "x"}, true}, {&ledger.Owner{Repo: "a", Loop: "y"}, false}, {&ledger.Owner{Repo: "b", Loop: "x"}, false}} {
			l := newLedger(t, time.Now)
			id, j := testenv.Begin(t, l, "a", "x")
			if c.pause == nil {
				testenv.Must(t, l.Stop(t.Context(), id))
			} else {
				testenv.Must(t, l.Pause(t.Context(), ledger.Pause{Owner: *c.pause}))
			}
			if _, _, err := reserve(t, j, roomy, 1); (err != nil) != c.hinder {
				t.Errorf("after pausing %+v, reserving gave %v", c.pause, err)
			}
		}
	})
}
