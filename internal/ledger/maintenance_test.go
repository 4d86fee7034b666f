package ledger_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func testPruneKeepsTheLastCleanScan(t *testing.T, newLedger newLedgerFunc) {
	l := newLedger(t, time.Now)
	recordRun(t, l, "todo", run.Success)
	for range 2 {
		recordRun(t, l, "", run.SkipNoWork)
		lastClean := recordRun(t, l, "", run.SkipNoWork)
		recordRun(t, l, "", run.SkipPaused)
		pruned, pruneErr := l.Maintenance().Prune(t.Context(), time.Now())
		history, historyErr := l.History(t.Context(), testLoop, "todo")
		runs, runsErr := l.Runs(t.Context(), testLoop, 9)
		testenv.Must(t, errors.Join(pruneErr, historyErr, runsErr))
		if !history.Cleared || pruned < 3 || len(runs) != 2 || runs[0].ID != lastClean {
			t.Errorf("%d runs were pruned, leaving %+v with the history %+v", pruned, runs, history)
		}
	}
}

func testPruneSparesRunsWithARecentError(t *testing.T, newLedger newLedgerFunc) {
	now := noon
	l := newLedger(t, func() time.Time { return now })
	recordRun(t, l, "", run.ErrorSetup) // This run has no step to lose, so it is pruned at once.
	_, w := begin(t, l)
	_, stepErr := w.Record(t.Context(), run.Key{}, run.StepFinished{})
	_, endErr := w.Record(t.Context(), run.Key{}, run.Ended{Ending: run.ErrorSetup})
	testenv.Must(t, errors.Join(stepErr, endErr))
	for _, now = range []time.Time{noon, noon.Add(25 * time.Hour)} {
		if pruned, err := l.Maintenance().Prune(t.Context(), now); pruned != 1 {
			t.Errorf("at %s, %d runs are pruned, want 1: %v", now, pruned, err)
		}
	}
}

func checkIncrementalVacuum(t *testing.T, path string) {
	t.Helper()
	const incremental = 2
	var mode int
	testenv.Must(t, openSQL(t, "sqlite", path).QueryRowContext(t.Context(), `PRAGMA auto_vacuum`).Scan(&mode))
	if mode != incremental {
		t.Errorf("auto_vacuum is %d, so shrinking needs room for a second copy", mode)
	}
}

func TestShrinkFreesDiskSpace(t *testing.T) {
	t.Parallel()
	for name, exists := range map[string]bool{"a new file": false, "a file without incremental vacuum": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			path := filepath.Join(t.TempDir(), "ledger.db")
			if exists {
				db := openSQL(t, "sqlite", path)
				testenv.Must(t, ledger.CreateSchema(ctx, db, goose.DialectSQLite3, int64(ledger.Format())))
			}
			l, err := ledger.OpenFile(ctx, path, time.Now)
			testenv.Must(t, err)
			defer l.Close()
			for range 2 {
				_, w := begin(t, l)
				testenv.Must(t, w.SavePack(ctx, ledger.Pack{Data: make([]byte, 3<<20)}))
				_, endErr := w.Record(ctx, run.Key{}, run.Ended{Ending: run.Success})
				_, pruneErr := l.Maintenance().Prune(ctx, time.Now())
				testenv.Must(t, errors.Join(endErr, pruneErr, l.Maintenance().Shrink(ctx)))
				for _, file := range []string{path, path + "-wal"} {
					info, err := os.Stat(file)
					testenv.Must(t, err)
					if info.Size() > 256<<10 {
						t.Errorf("%s has %d bytes", file, info.Size())
					}
				}
			}
			checkIncrementalVacuum(t, path)
		})
	}
}

func testProbeAcceptsAHealthyLedger(t *testing.T, newLedger newLedgerFunc) {
	if err := newLedger(t, time.Now).Maintenance().Probe(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestProbeFindsDamageThatOpeningMisses(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "ledger.db")
	l, err := ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	testenv.Must(t, l.SetMemo(t.Context(), ledger.RepoLoop{}, "long", strings.Repeat("x", 50_000)))
	testenv.Must(t, l.Close())
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	clear(data[len(data)-20_000:])
	testenv.Must(t, os.WriteFile(path, data, 0o600))

	l, err = ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	defer l.Close()
	if err := l.Maintenance().Probe(t.Context()); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("got %v", err)
	}
}
