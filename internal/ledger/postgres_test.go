package ledger_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/ledger/postgres"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// opener returns a new ledger.
type opener func(testing.TB, func() time.Time) *ledger.Ledger

func connect(tb testing.TB, server *testenv.Server, now func() time.Time) (*ledger.Ledger, *postgres.Locks) {
	tb.Helper()
	l, locks, err := postgres.Open(tb.Context(), server.Address, now)
	testenv.Must(tb, err)
	tb.Cleanup(func() { locks.Close(); l.Close() })
	return l, locks
}

func onPostgres(tb testing.TB, now func() time.Time) *ledger.Ledger {
	tb.Helper()
	l, _ := connect(tb, testenv.Postgres(tb), now)
	return l
}

// both runs a test on each database.
func both(t *testing.T, test func(*testing.T, opener)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, testenv.Ledger) })
	t.Run("postgres", func(t *testing.T) { test(t, onPostgres) })
}

// write makes every kind of write.
func write(t *testing.T, l *ledger.Ledger, owner ledger.Owner, at time.Time) {
	t.Helper()
	ctx := t.Context()
	for i, ending := range []run.Ending{run.Success, run.SkipNoWork, run.WaitQuota, run.ErrorSetup, {}} {
		id := run.ID(fmt.Sprint("run", i))
		j, err := l.Begin(ctx, run.Run{ID: id, Repo: owner.Repo, Loop: owner.Loop})
		testenv.Must(t, err)
		r, _, err := reserve(t, j, append([]run.Cap{{Task: "t", Amount: run.Dollar}}, roomy...), 100)
		_, noteErr := j.Record(ctx, run.Key{}, run.Noted{Text: "nul \x00 \u00e9"})
		testenv.Must(t, errors.Join(err, noteErr, j.Settle(ctx, r, run.Bill{Cost: 7}), j.Claim(ctx, "item"), j.SavePack(ctx, ledger.Pack{Base: "b", Data: []byte{0, 0xff}})))
		if ending.Outcome != "" {
			_, err = j.Record(ctx, run.Key{}, run.Ended{Ending: ending})
			testenv.Must(t, err)
		}
	}
	testenv.Must(t, errors.Join(
		l.SaveProposal(ctx, run.Proposal{Repo: owner.Repo, Loop: owner.Loop, Branch: "b", Run: "run0", Number: 1, Status: run.ProposalMerged, Created: at}),
		l.SaveAudit(ctx, owner.Repo, "s", []byte("{}")), l.SetMemo(ctx, owner, "a b", "v"), l.MarkGreen(ctx, "g"), l.Pause(ctx, ledger.Pause{Owner: owner, Why: "w"}),
		l.PassSlot(ctx, owner, run.Slot{At: at, State: run.SlotMissed}), l.Notify(ctx, run.Notice{Key: "k"}, "hook")))
	if err := l.PassSlot(ctx, owner, run.Slot{At: at.Add(time.Hour), State: run.SlotMissed}); !errors.Is(err, ledger.ErrSlotTaken) {
		t.Errorf("a slot was recorded without sight of the last: %v", err)
	}
}

// read makes every kind of query, and then prunes.
func read(t *testing.T, l *ledger.Ledger, owner ledger.Owner, at time.Time) (answers []string) {
	t.Helper()
	ctx := t.Context()
	add := func(value any, err error) {
		t.Helper()
		data, jsonErr := json.Marshal(value)
		testenv.Must(t, errors.Join(err, jsonErr))
		answers = append(answers, string(data))
	}
	add(l.Find(ctx, "run0"))
	add(l.Page(ctx, ledger.Page{Outcome: run.Errored, Standing: true, Limit: 9}))
	add(l.Runs(ctx, owner, 9))
	add(l.Running(ctx))
	add(l.Events(ctx, "run0", 0))
	add(l.History(ctx, owner, "item"))
	add(l.Last(ctx, owner))
	add(l.OutOfQuota(ctx, owner))
	add(l.IsGreen(ctx, "g"))
	add(l.Briefs(ctx, owner, 1, 2))
	add(l.Days(ctx, 2))
	add(l.LoopSpend(ctx, owner))
	add(l.Spent(ctx, owner, run.ScopeUser, run.PerMonth))
	add(l.Paused(ctx, owner))
	add(l.Audit(ctx, owner.Repo, "s"))
	add(l.Audits(ctx, owner.Repo))
	add(l.Memos(ctx, owner, "a "))
	add(l.Proposals(ctx, owner.Repo))
	add(l.Fates(ctx, owner, time.Time{}))
	add(l.Slots(ctx, owner, 9))
	add(l.TakePost(ctx, time.Minute))
	for _, since := range []time.Time{{}, at} {
		tallies, err := l.Tallies(ctx, owner, since)
		add(len(tallies), err)
	}
	packs := func() (all []ledger.Pack, err error) {
		err = l.EachPack(ctx, "run0", func(p ledger.Pack) error { all = append(all, p); return nil })
		return all, err
	}
	add(packs())
	add(l.Prune(ctx, at.Add(time.Hour)))
	add(packs())
	add(nil, l.Shrink(ctx))
	return answers
}

func TestEachQueryHasOneAnswerOnBothAndInACopy(t *testing.T) {
	owner, at := ledger.Owner{Repo: "r", Loop: "l"}, time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
	filled := func(open opener) *ledger.Ledger {
		now, ticking := at, true
		l := open(t, func() time.Time {
			if ticking {
				now = now.Add(time.Second)
			}
			return now
		})
		write(t, l, owner, at)
		ticking = false
		return l
	}
	original, copied := filled(testenv.Ledger), onPostgres(t, func() time.Time { return at.Add(time.Minute) })
	if n, err := copied.CopyFrom(t.Context(), original); n != 5 || err != nil {
		t.Fatalf("%d runs copied: %v", n, err)
	} else if _, err := copied.CopyFrom(t.Context(), original); err == nil {
		t.Error("it was copied twice")
	}
	want := read(t, original, owner, at)
	for name, l := range map[string]*ledger.Ledger{"PostgreSQL": filled(onPostgres), "the copy": copied} {
		for i, got := range read(t, l, owner, at) {
			if got != want[i] {
				t.Errorf("answer %d of %s is %s, want %s", i, name, got, want[i])
			}
		}
	}
}

func TestMachinesThatReserveTogetherKeepToTheirCap(t *testing.T) {
	server, caps := testenv.Postgres(t), []run.Cap{{Scope: run.ScopeUser, Period: run.PerMonth, Amount: 100}}
	var machines sync.WaitGroup
	var l *ledger.Ledger
	for i := range 8 {
		l, _ = connect(t, server, time.Now)
		_, j := testenv.Begin(t, l, fmt.Sprint(i), "l")
		machines.Go(func() {
			for err := error(nil); err == nil; {
				_, _, err = reserve(t, j, caps, 1)
			}
		})
	}
	machines.Wait()
	if spent, err := l.Spent(t.Context(), ledger.Owner{}, run.ScopeUser, run.PerMonth); spent != 100 {
		t.Errorf("%d of 100 is spent: %v", spent, err)
	}
}

func TestALockHasOneHolderAndGoesWithARestart(t *testing.T) {
	server := testenv.Postgres(t)
	_, a := connect(t, server, time.Now)
	_, b := connect(t, server, time.Now)
	takes := func(locks *postgres.Locks) bool {
		release, _ := locks.Try("x")
		return release != nil
	}
	if !takes(a) || takes(a) || takes(b) || !a.Held("x") {
		t.Fatal("a lock is not its first holder's alone")
	}
	server.Stop()
	server.Start()
	if a.Held("x") || b.Held("x") || !takes(b) {
		t.Error("a lock has outlived its server")
	}
}

// BenchmarkSharedSteps has eight machines make the writes of a step, and compares them with as many on SQLite.
func BenchmarkSharedSteps(b *testing.B) {
	const machines, steps = 8, 25
	server, file := testenv.Postgres(b), testenv.Ledger(b, time.Now)
	caps := []run.Cap{{Scope: run.ScopeUser, Period: run.PerDay, Amount: run.Dollar}}
	timed := func(open func() *ledger.Ledger) time.Duration {
		var all sync.WaitGroup
		began := time.Now()
		for range machines {
			_, j := testenv.Begin(b, open(), "r", "l")
			all.Go(func() {
				for range steps {
					r, err := j.Reserve(b.Context(), caps, time.Minute, func(ledger.Room) (run.Money, error) { return 1, nil })
					err = errors.Join(err, j.Settle(b.Context(), r, run.Bill{Cost: 1}))
					_, replyErr := j.Record(b.Context(), run.Key{}, run.Replied{})
					_, stepErr := j.Record(b.Context(), run.Key{}, run.StepFinished{})
					if err := errors.Join(err, replyErr, stepErr, j.SavePack(b.Context(), ledger.Pack{Data: make([]byte, 2000)})); err != nil {
						b.Error(err)
					}
				}
			})
		}
		all.Wait()
		return time.Since(began)
	}
	var pool []*ledger.Ledger
	for range machines {
		l, _ := connect(b, server, time.Now)
		pool = append(pool, l)
	}
	var shared, alone time.Duration
	for b.Loop() {
		shared += timed(func() *ledger.Ledger { pool = append(pool[1:], pool[0]); return pool[0] })
		alone += timed(func() *ledger.Ledger { return file })
	}
	b.ReportMetric(float64(b.N*machines*steps)/shared.Seconds(), "steps/s")
	b.ReportMetric(float64(shared)/float64(alone), "of-sqlite")
}
