package ledger_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/ledger/postgres"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// writeEverything makes every kind of write, for five runs.
func writeEverything(t *testing.T, l *ledger.Ledger) {
	t.Helper()
	ctx := t.Context()
	caps := slices.Concat([]run.Cap{{Task: "t", Amount: run.Dollar}}, largeCaps)
	for i, ending := range []run.Ending{run.Success, run.SkipNoWork, run.WaitQuota, run.ErrorSetup, {}} {
		w, err := l.Begin(ctx, run.Run{ID: run.ID(fmt.Sprint("run", i)), Repo: testLoop.Repo, Loop: testLoop.Loop})
		testenv.Must(t, err)
		reservation, _, err := reserve(t, w, caps, 100)
		testenv.Must(t, err)
		_, err = w.Record(ctx, run.Key{}, run.Noted{Text: "nul \x00 \u00e9"})
		testenv.Must(t, errors.Join(
			err,
			w.Settle(ctx, reservation, run.Bill{Cost: 7}),
			w.SetFingerprint(ctx, "item"),
			w.SavePack(ctx, ledger.Pack{Base: "b", Data: []byte{0, 0xff}}),
		))
		if ending.Outcome != "" {
			_, err = w.Record(ctx, run.Key{}, run.Ended{Ending: ending})
			testenv.Must(t, err)
		}
	}
	proposal := run.Proposal{
		Repo:    testLoop.Repo,
		Loop:    testLoop.Loop,
		Branch:  "b",
		Run:     "run0",
		Number:  1,
		Status:  run.ProposalMerged,
		Created: noon,
	}
	testenv.Must(t, errors.Join(
		l.ProposalStore().Save(ctx, proposal),
		l.AuditStore().Save(ctx, testLoop.Repo, "s", []byte("{}")),
		l.SetMemo(ctx, testLoop, "a b", "v"),
		l.GateCache().MarkPassed(ctx, "g"),
		l.PauseStore().Set(ctx, ledger.Pause{RepoLoop: testLoop, Why: "w"}),
		l.SlotStore().Skip(ctx, testLoop, run.Slot{At: noon, State: run.SlotMissed}),
		l.NoticeQueue().Add(ctx, run.Notice{Key: "k"}, "hook"),
	))
	err := l.SlotStore().Skip(ctx, testLoop, run.Slot{At: noon.Add(time.Hour), State: run.SlotMissed})
	if !errors.Is(err, ledger.ErrSlotTaken) {
		t.Errorf("recording a slot that does not follow the last slot: got %v, want ErrSlotTaken", err)
	}
}

// readEverything makes every kind of query, then prunes the ledger. It returns each result as JSON.
func readEverything(t *testing.T, l *ledger.Ledger) []string {
	t.Helper()
	ctx := t.Context()
	var results []string
	add := func(value any, err error) {
		t.Helper()
		data, jsonErr := json.Marshal(value)
		testenv.Must(t, errors.Join(err, jsonErr))
		results = append(results, string(data))
	}
	packs := func() (all []ledger.Pack, err error) {
		err = l.EachPack(ctx, "run0", func(p ledger.Pack) error {
			all = append(all, p)
			return nil
		})
		return all, err
	}
	add(l.Find(ctx, "run0"))
	add(l.List(ctx, ledger.Filter{Outcome: run.Errored, NotSuperseded: true, Limit: 9}))
	add(l.Runs(ctx, testLoop, 9))
	add(l.Running(ctx))
	add(l.Events(ctx, "run0", 0))
	add(l.History(ctx, testLoop, "item"))
	add(l.LastScan(ctx, testLoop))
	add(l.OutOfQuota(ctx, testLoop))
	add(l.Memos(ctx, testLoop, "a "))
	add(l.GateCache().Passed(ctx, "g"))
	add(l.PauseStore().Active(ctx, testLoop))
	add(l.AuditStore().Get(ctx, testLoop.Repo, "s"))
	add(l.AuditStore().List(ctx, testLoop.Repo))
	add(l.ProposalStore().List(ctx, testLoop.Repo))
	add(l.SlotStore().List(ctx, testLoop, 9))
	add(l.NoticeQueue().Next(ctx, time.Minute))
	add(l.Stats().RecentOutcomes(ctx, testLoop, 1, 2))
	add(l.Stats().DailySpend(ctx, 2))
	add(l.Stats().LoopSpend(ctx, testLoop))
	add(l.Stats().Spent(ctx, testLoop, run.ScopeUser, run.PerMonth))
	add(l.Stats().ProposalCounts(ctx, testLoop, time.Time{}))
	for _, since := range []time.Time{{}, noon} {
		tallies, err := l.Stats().Tallies(ctx, testLoop, since)
		add(len(tallies), err)
	}
	add(packs())
	add(l.Maintenance().Prune(ctx, noon.Add(time.Hour)))
	add(packs())
	add(nil, l.Maintenance().Shrink(ctx))
	return results
}

// filledLedger returns a ledger after [writeEverything]. Its clock advances with each reading, and then stops.
func filledLedger(t *testing.T, newLedger newLedgerFunc) *ledger.Ledger {
	t.Helper()
	now := noon
	tick := time.Second
	l := newLedger(t, func() time.Time {
		now = now.Add(tick)
		return now
	})
	writeEverything(t, l)
	tick = 0
	return l
}

func testEnginesAndCopiesAgree(t *testing.T, server *postgresServer) {
	original := filledLedger(t, testenv.Ledger)
	copied := server.newLedger(t, func() time.Time { return noon.Add(time.Minute) })
	if n, err := postgres.Copy(t.Context(), copied, original); n != 5 || err != nil {
		t.Fatalf("%d runs were copied, want 5: %v", n, err)
	}
	if _, err := postgres.Copy(t.Context(), copied, original); err == nil {
		t.Error("copying into a ledger that has runs succeeded")
	}
	want := readEverything(t, original)
	for name, l := range map[string]*ledger.Ledger{"PostgreSQL": filledLedger(t, server.newLedger), "a copy": copied} {
		for i, got := range readEverything(t, l) {
			if got != want[i] {
				t.Errorf("result %d of %s is %s, want %s", i, name, got, want[i])
			}
		}
	}
}

func testConcurrentMachinesObeyTheCap(t *testing.T, server *postgresServer) {
	_, url := server.newDatabase(t)
	caps := []run.Cap{{Scope: run.ScopeUser, Period: run.PerMonth, Amount: 100}}
	var l *ledger.Ledger
	var writers []*ledger.RunWriter
	for i := range 8 {
		l = openPostgres(t, url, time.Now)
		_, w := testenv.Begin(t, l, fmt.Sprint(i), "l")
		writers = append(writers, w)
	}
	var machines sync.WaitGroup
	for _, w := range writers {
		machines.Go(func() {
			for {
				if _, _, err := reserve(t, w, caps, 1); err != nil {
					return
				}
			}
		})
	}
	machines.Wait()
	if spent, err := l.Stats().Spent(t.Context(), ledger.RepoLoop{}, run.ScopeUser, run.PerMonth); spent != 100 {
		t.Errorf("%d of 100 is spent: %v", spent, err)
	}
}

// writeStep makes the writes of one step of a run.
func writeStep(b *testing.B, w *ledger.RunWriter) error {
	ctx := b.Context()
	reservation, _, err := reserve(b, w, []run.Cap{{Scope: run.ScopeUser, Period: run.PerDay, Amount: run.Dollar}}, 1)
	if err != nil {
		return err
	}
	settleErr := w.Settle(ctx, reservation, run.Bill{Cost: 1})
	_, replyErr := w.Record(ctx, run.Key{}, run.Replied{})
	_, stepErr := w.Record(ctx, run.Key{}, run.StepFinished{})
	return errors.Join(settleErr, replyErr, stepErr, w.SavePack(ctx, ledger.Pack{Data: make([]byte, 2000)}))
}

// timeSteps runs one run in each ledger concurrently, and returns how long they take together.
func timeSteps(b *testing.B, ledgers []*ledger.Ledger, steps int) time.Duration {
	var runs sync.WaitGroup
	start := time.Now()
	for _, l := range ledgers {
		_, w := begin(b, l)
		runs.Go(func() {
			for range steps {
				if err := writeStep(b, w); err != nil {
					b.Error(err)
				}
			}
		})
	}
	runs.Wait()
	return time.Since(start)
}

// BenchmarkSharedSteps compares eight machines that write steps to PostgreSQL with eight runs on one SQLite file.
func BenchmarkSharedSteps(b *testing.B) {
	const machines, steps = 8, 25
	url := testenv.Postgres(b).Address
	var onPostgres []*ledger.Ledger
	for range machines {
		onPostgres = append(onPostgres, openPostgres(b, url, time.Now))
	}
	onSQLite := slices.Repeat([]*ledger.Ledger{testenv.Ledger(b, time.Now)}, machines)
	var postgresTime, sqliteTime time.Duration
	for b.Loop() {
		postgresTime += timeSteps(b, onPostgres, steps)
		sqliteTime += timeSteps(b, onSQLite, steps)
	}
	b.ReportMetric(float64(b.N*machines*steps)/postgresTime.Seconds(), "steps/s")
	b.ReportMetric(float64(postgresTime)/float64(sqliteTime), "of-sqlite")
}
