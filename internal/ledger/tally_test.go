package ledger

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"pawl/internal/run"
)

// fill writes runs as they were before they had grades. One in ten has delivered a change.
func fill(tb testing.TB, n int) *Ledger {
	tb.Helper()
	l, err := OpenFile(tb.Context(), filepath.Join(tb.TempDir(), "ledger.db"), time.Now)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { l.Close() })
	_, err = l.db.ExecContext(tb.Context(), `
		WITH RECURSIVE counter (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter WHERE i < $1)
		INSERT INTO runs (id, epoch, repo, loop, outcome, started, summary, cost, branch)
		SELECT i, 1, 'r', 'l' || (i % 7), 'done', i, json_object('id', i || '', 'steps', i % 40, 'repairs', i % 3 / 2, 'report', hex(zeroblob(500))), 1000, IIF(i % 10, '', i) FROM counter;
		INSERT INTO proposals SELECT repo, branch, loop, 'merged', started, '{}' FROM runs WHERE branch <> ''`, n)
	if err != nil {
		tb.Fatal(err)
	}
	return l
}

func TestRunsFromBeforeGradesAreCounted(t *testing.T) {
	tallies, err := fill(t, 120).Tallies(t.Context(), Owner{Repo: "r"}, time.Time{})
	var runs, steps, repaired, merged int
	for _, tally := range tallies {
		if runs, steps = runs+tally.Runs, steps+tally.Runs*tally.Steps; tally.Repaired {
			repaired += tally.Runs
		}
		if tally.ProposalStatus == run.ProposalMerged {
			merged += tally.Runs
		}
	}
	if err != nil || runs != 120 || steps != 3*780 || repaired != 40 || merged != 12 {
		t.Errorf("got %d runs, %d steps, %d repaired, %d merged, %v", runs, steps, repaired, merged, err)
	}
}

// BenchmarkTallies also gives the time as a share of that of reading the same runs.
func BenchmarkTallies(b *testing.B) {
	const n = 100_000
	l, owner := fill(b, n), Owner{Repo: "r"}
	began := time.Now()
	_, err := l.Runs(b.Context(), owner, n)
	reading := time.Since(began)
	if err := errors.Join(err, l.gradeOlder(b.Context(), "r")); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		_, err := l.Tallies(b.Context(), owner, time.Time{})
		if _, fatesErr := l.Fates(b.Context(), owner, time.Time{}); err != nil || fatesErr != nil {
			b.Fatal(err, fatesErr)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(reading), "of-reading")
}
