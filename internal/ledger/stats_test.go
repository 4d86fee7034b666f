package ledger

import (
	"testing"
	"time"

	"pawl/internal/run"
)

// ledgerWithoutProfiles returns a ledger with n runs whose grade column is empty, as migration 4 leaves it.
// One run in ten has delivered a change that was merged.
func ledgerWithoutProfiles(tb testing.TB, n int) *Ledger {
	tb.Helper()
	l := newSQLiteLedger(tb)
	_, err := l.db.pool.ExecContext(tb.Context(), `
		WITH RECURSIVE counter (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter WHERE i < $1)
		INSERT INTO runs (id, epoch, repo, loop, outcome, started, summary, cost, branch)
		SELECT i, 1, 'r', 'l' || (i % 7), 'done', i,
			json_object('id', i || '', 'steps', i % 40, 'repairs', i % 3 / 2, 'report', hex(zeroblob(500))),
			1000, IIF(i % 10, '', i)
		FROM counter;
		INSERT INTO proposals SELECT repo, branch, loop, 'merged', started, '{}' FROM runs WHERE branch <> ''`, n)
	if err != nil {
		tb.Fatal(err)
	}
	return l
}

func TestTalliesCountRunsWithoutAStoredProfile(t *testing.T) {
	t.Parallel()
	tallies, err := ledgerWithoutProfiles(t, 120).Stats().Tallies(t.Context(), RepoLoop{Repo: "r"}, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	var runs, steps, repaired, merged int
	for _, tally := range tallies {
		runs += tally.Runs
		steps += tally.Runs * tally.Steps
		if tally.Repaired {
			repaired += tally.Runs
		}
		if tally.ProposalStatus == run.ProposalMerged {
			merged += tally.Runs
		}
	}
	if runs != 120 || steps != 3*780 || repaired != 40 || merged != 12 {
		t.Errorf("got %d runs, %d steps, %d repaired, %d merged", runs, steps, repaired, merged)
	}
}

// BenchmarkTallies also reports the time as a share of the time that reading the same runs takes.
func BenchmarkTallies(b *testing.B) {
	const n = 100_000
	l := ledgerWithoutProfiles(b, n)
	owner := RepoLoop{Repo: "r"}
	start := time.Now()
	if _, err := l.Runs(b.Context(), owner, n); err != nil {
		b.Fatal(err)
	}
	reading := time.Since(start)
	if err := l.Stats().backfillProfiles(b.Context(), owner.Repo); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := l.Stats().Tallies(b.Context(), owner, time.Time{}); err != nil {
			b.Fatal(err)
		}
		if _, err := l.Stats().ProposalCounts(b.Context(), owner, time.Time{}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(reading), "of-reading")
}
