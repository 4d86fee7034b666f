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

// finish records a whole run of the loop r/l.
func finish(t *testing.T, l *ledger.Ledger, item string, ending run.Ending) run.ID {
	t.Helper()
	id, j := testenv.Begin(t, l, "r", "l")
	_, err := j.Record(t.Context(), run.Key{}, run.Ended{Ending: ending})
	testenv.Must(t, errors.Join(err, j.Claim(t.Context(), item)))
	return id
}

func TestPruningKeepsTheScanThatClearedFindings(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		l, owner := newLedger(t, time.Now), ledger.Owner{Repo: "r", Loop: "l"}
		finish(t, l, "todo", run.Success)
		for range 2 {
			finish(t, l, "", run.SkipNoWork)
			clean := finish(t, l, "", run.SkipNoWork)
			finish(t, l, "", run.SkipPaused)
			pruned, pruneErr := l.Prune(t.Context(), time.Now())
			history, historyErr := l.History(t.Context(), owner, "todo")
			runs, runsErr := l.Runs(t.Context(), owner, 9)
			testenv.Must(t, errors.Join(pruneErr, historyErr, runsErr))
			if !history.Cleared || pruned < 3 || len(runs) != 2 || runs[0].ID != clean {
				t.Errorf("%d runs were pruned, leaving %+v with the history %+v", pruned, runs, history)
			}
		}
	})
}

func checkShrinksInPlace(t *testing.T, path string) {
	t.Helper()
	var mode int
	testenv.Must(t, openSQL(t, "sqlite", path).QueryRowContext(t.Context(), `PRAGMA auto_vacuum`).Scan(&mode))
	if mode != 2 {
		t.Errorf("auto_vacuum is %d, so shrinking needs room for a second copy", mode)
	}
}

func TestShrinkingGivesSpaceBack(t *testing.T) {
	for name, create := range map[string]func(path string){
		"a new file": func(string) {},
		"a file without incremental vacuum": func(path string) {
			db := openSQL(t, "sqlite", path)
			testenv.Must(t, ledger.CreateSchema(t.Context(), db, goose.DialectSQLite3, int64(ledger.Format())))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "ledger.db")
			create(path)
			l, err := ledger.OpenFile(t.Context(), path, time.Now)
			testenv.Must(t, err)
			defer l.Close()
			for range 2 {
				_, j := testenv.Begin(t, l, "r", "l")
				testenv.Must(t, j.SavePack(t.Context(), ledger.Pack{Data: []byte(strings.Repeat("x", 3<<20))}))
				_, err = j.Record(t.Context(), run.Key{}, run.Ended{Ending: run.Success})
				_, pruneErr := l.Prune(t.Context(), time.Now())
				testenv.Must(t, errors.Join(err, pruneErr, l.Shrink(t.Context())))
				for _, file := range []string{path, path + "-wal"} {
					if info, err := os.Stat(file); err != nil || info.Size() > 1<<18 {
						t.Errorf("%s has %d bytes: %v", file, info.Size(), err)
					}
				}
			}
			checkShrinksInPlace(t, path)
		})
	}
}

func TestPruningSparesPaidWorkThatAnErrorHasJustCutShort(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		now := noon
		l := newLedger(t, func() time.Time { return now })
		finish(t, l, "", run.ErrorSetup) // It has no step to lose.
		_, j := testenv.Begin(t, l, "r", "l")
		_, stepErr := j.Record(t.Context(), run.Key{}, run.StepFinished{})
		_, endErr := j.Record(t.Context(), run.Key{}, run.Ended{Ending: run.ErrorSetup})
		testenv.Must(t, errors.Join(stepErr, endErr))
		for _, now = range []time.Time{noon, noon.Add(25 * time.Hour)} {
			if pruned, err := l.Prune(t.Context(), now); pruned != 1 {
				t.Errorf("at %s, %d runs are pruned, want 1: %v", now, pruned, err)
			}
		}
	})
}
