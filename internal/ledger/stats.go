package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"pawl/internal/run"
)

// Stats computes the totals and summaries that reports show.
type Stats struct{ db *database }

// Stats returns the ledger's statistics.
func (l *Ledger) Stats() Stats { return Stats{l.db} }

// Spent returns the amount that a scope has been charged in the current day, week or month.
func (s Stats) Spent(ctx context.Context, owner RepoLoop, scope run.Scope, period run.Period) (run.Money, error) {
	used, err := periodUsage(ctx, s.db.pool, owner, scope, period, s.db.now())
	return used.spent, err
}

// LoopSpend returns the amounts that a loop has been charged in the current day, week and month.
func (s Stats) LoopSpend(ctx context.Context, owner RepoLoop) (run.Budget, error) {
	now := s.db.now()
	start := func(period run.Period) int64 {
		t, _ := period.Bounds(now)
		return t.UnixMilli()
	}
	sumSince := func(placeholder string) string {
		return `COALESCE(SUM(CASE WHEN ` + spentSince(placeholder, "$7") + ` THEN cost END), 0)`
	}
	var day, week, month run.Money
	err := s.db.pool.QueryRowContext(ctx, `
		SELECT `+sumSince("$1")+`, `+sumSince("$2")+`, `+sumSince("$3")+`
		FROM spend WHERE repo = $4 AND loop = $5 AND day >= $6`,
		start(run.PerDay), start(run.PerWeek), start(run.PerMonth), owner.Repo, owner.Loop,
		min(start(run.PerWeek), start(run.PerMonth)), s.db.horizon()).Scan(&day, &week, &month)
	return run.Budget{run.PerDay: day, run.PerWeek: week, run.PerMonth: month}, err
}

// Day is the amount that all runs were charged on one day, in UTC.
type Day struct {
	Day  time.Time `json:"day"`
	Cost run.Money `json:"cost_usd"`
}

// DailySpend returns the spend on each of the last n days, including today, oldest first.
func (s Stats) DailySpend(ctx context.Context, n int) ([]Day, error) {
	today, _ := run.PerDay.Bounds(s.db.now())
	days := make([]Day, n)
	for i := range days {
		days[i].Day = today.AddDate(0, 0, i+1-n)
	}
	first := days[0].Day
	add := func(rows *sql.Rows) error {
		var day int64
		var cost run.Money
		if err := rows.Scan(&day, &cost); err != nil {
			return err
		}
		days[time.UnixMilli(day).Sub(first)/(24*time.Hour)].Cost = cost
		return nil
	}
	err := eachRow(ctx, s.db, add,
		`SELECT day, SUM(cost) FROM spend WHERE day >= $1 AND day <= $2 GROUP BY day`,
		first.UnixMilli(), today.UnixMilli())
	return days, err
}

// RunOutcome says when a run began and how it ended.
type RunOutcome struct {
	ID run.ID `json:"id"`
	run.Ending
	Started time.Time `json:"started"`
	// Metered is the run's own metered cost, without that of its child runs.
	Metered run.Money `json:"-"`
}

// RecentOutcomes returns the outcomes of up to limit of a loop's runs, newest first, omitting the newest skip runs.
func (s Stats) RecentOutcomes(ctx context.Context, owner RepoLoop, skip, limit int) ([]RunOutcome, error) {
	scan := func(rows *sql.Rows) (b RunOutcome, err error) {
		var started int64
		err = rows.Scan(&b.ID, &b.Outcome, &b.Reason, &started, &b.Metered)
		b.Started = time.UnixMicro(started).UTC()
		return b, err
	}
	return collect(ctx, s.db, scan, `
		SELECT id, outcome, reason, started, cost FROM runs WHERE repo = $1 AND loop = $2
		ORDER BY started DESC LIMIT $3 OFFSET $4`,
		owner.Repo, owner.Loop, limit, skip)
}

// ProposalCounts counts an owner's proposals that were made at or after a time, by status. Reverts do not count.
// An owner without a loop stands for all loops of the repository.
func (s Stats) ProposalCounts(
	ctx context.Context, owner RepoLoop, since time.Time,
) (map[run.ProposalStatus]int, error) {
	counts := map[run.ProposalStatus]int{}
	add := func(rows *sql.Rows) error {
		var status run.ProposalStatus
		var count int
		if err := rows.Scan(&status, &count); err != nil {
			return err
		}
		counts[status] = count
		return nil
	}
	err := eachRow(ctx, s.db, add, `
		SELECT fate, COUNT(*) FROM proposals
		WHERE repo = $1 AND ($2 = '' OR loop = $2) AND made >= $3 AND loop NOT LIKE '% revert' GROUP BY fate`,
		owner.Repo, owner.Loop, sinceMicro(since))
	return counts, err
}

// Tallies counts an owner's ended runs that began at or after a time, grouped by profile, ending and proposal status.
// An owner without a loop stands for all runs of the repository. The trials of benchmarks do not count.
func (s Stats) Tallies(ctx context.Context, owner RepoLoop, since time.Time) ([]run.Tally, error) {
	if err := s.backfillProfiles(ctx, owner.Repo); err != nil {
		return nil, err
	}
	const sums = `COUNT(*), SUM(cost), SUM(input), SUM(output), SUM(cache_read), SUM(cache_write)`
	selected := `runs.repo = $1 AND outcome <> 'running' AND ($2 = '' OR runs.loop = $2) AND started >= $3`
	if owner.Loop != "" && !since.IsZero() {
		// The recent runs of one loop are few, and the subquery finds them with the index on loops.
		selected = `runs.id IN (SELECT id FROM runs WHERE repo = $1 AND loop = $2 AND started >= $3)
			AND outcome <> 'running'`
	}
	// Most runs deliver nothing, and the first half of the query counts those without a join. A branch's status
	// goes only with the last run that delivered to it, so that a change with follow-ups counts once.
	tallies, err := collect(ctx, s.db, scanTally, `
		SELECT grade, outcome, reason, '', `+sums+` FROM runs
		WHERE `+selected+` AND branch = '' GROUP BY grade, outcome, reason
		UNION ALL
		SELECT grade, outcome, reason, COALESCE(fate, ''), `+sums+` FROM (
			SELECT repo, branch, grade, outcome, reason, cost, input, output, cache_read, cache_write,
				ROW_NUMBER() OVER (PARTITION BY branch ORDER BY started DESC) AS age
			FROM runs WHERE `+selected+` AND branch <> ''
		) AS delivered LEFT JOIN proposals
			ON proposals.repo = delivered.repo AND proposals.branch = delivered.branch AND age = 1
		GROUP BY grade, outcome, reason, fate`,
		owner.Repo, owner.Loop, sinceMicro(since))
	return slices.DeleteFunc(tallies, func(t run.Tally) bool { return t.OnlyChildren || t.Tier == run.TierTrial }), err
}

func scanTally(rows *sql.Rows) (run.Tally, error) {
	var t run.Tally
	var profile []byte
	err := rows.Scan(&profile, &t.Outcome, &t.Reason, &t.ProposalStatus, &t.Runs, &t.Cost,
		&t.Tokens.Input, &t.Tokens.Output, &t.Tokens.CacheRead, &t.Tokens.CacheWrite)
	if err != nil {
		return run.Tally{}, err
	}
	err = json.Unmarshal(profile, &t.Profile)
	return t, err
}

// encodeProfile returns the value of a run's grade column, by which [Stats.Tallies] groups runs.
func encodeProfile(r run.Run) string {
	data, _ := json.Marshal(r.Profile()) // A profile has only numbers and flags, which always marshal.
	return string(data)
}

// backfillProfiles completes migration 4 for a repository. That migration adds the grade column but leaves it empty,
// because only Go code can compute a profile.
func (s Stats) backfillProfiles(ctx context.Context, repo string) error {
	runs, err := collect(ctx, s.db, scanRun, selectRuns+`WHERE repo = $1 AND grade = '' AND outcome <> 'running'`, repo)
	if err != nil || len(runs) == 0 {
		return err
	}
	return s.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, r := range runs {
			_, err := tx.ExecContext(ctx,
				`UPDATE runs SET grade = $1 WHERE id = $2 AND grade = ''`, encodeProfile(r), r.ID)
			if err != nil {
				return err
			}
		}
		return nil
	})
}
