package ledger

import (
	"context"
	"database/sql"
	"math"
	"time"

	"pawl/internal/run"
)

// Page chooses runs, newest first. An empty field matches all.
type Page struct {
	Owner
	Outcome run.Outcome
	Reason  run.Reason
	// Standing leaves out those that a later run of their loop has superseded.
	Standing bool
	// Since and Before bound when they began.
	Since, Before time.Time
	Limit         int
}

// Page returns some runs.
func (l *Ledger) Page(ctx context.Context, p Page) ([]run.Run, error) {
	// Spelled out for each case, so that each can use its index.
	is := func(column, parameter, value string) string {
		if value == "" {
			return parameter + ` = ''`
		}
		return column + ` = ` + parameter
	}
	before := int64(math.MaxInt64)
	if !p.Before.IsZero() {
		before = p.Before.UnixMicro()
	}
	where := `WHERE ` + is("repo", "$1", p.Repo) + ` AND ` + is("loop", "$2", p.Loop) + ` AND ` + is("outcome", "$3", string(p.Outcome)) + ` AND started >= $4 AND started < $5`
	if p.Standing {
		// Only so many are looked at, however many there are.
		where = `WHERE id IN (SELECT id FROM runs ` + where + ` ORDER BY started DESC LIMIT 400) AND (loop = '' OR NOT EXISTS (
			SELECT 1 FROM runs later WHERE later.repo = runs.repo AND later.loop = runs.loop AND later.started > runs.started
				AND (later.outcome <> 'skipped' OR later.reason = 'no-work')))`
	}
	return collect(ctx, l.db, scanRun, selectRuns+where+` AND ($6 = '' OR reason = $6) ORDER BY started DESC LIMIT $7`,
		p.Repo, p.Loop, p.Outcome, max(0, p.Since.UnixMicro()), before, p.Reason, p.Limit)
}

// Brief is a run with no more than how it ended.
type Brief struct {
	ID run.ID `json:"id"`
	run.Ending
	Started time.Time `json:"started"`
}

// Briefs returns up to limit of a loop's runs, newest first, after passing over some.
func (l *Ledger) Briefs(ctx context.Context, owner Owner, skip, limit int) ([]Brief, error) {
	return collect(ctx, l.db, func(rows *sql.Rows) (b Brief, err error) {
		var started int64
		err = rows.Scan(&b.ID, &b.Outcome, &b.Reason, &started)
		b.Started = time.UnixMicro(started).UTC()
		return b, err
	}, `SELECT id, outcome, reason, started FROM runs WHERE repo = $1 AND loop = $2 ORDER BY started DESC LIMIT $3 OFFSET $4`, owner.Repo, owner.Loop, limit, skip)
}

// Day is what all runs were charged on one day, in UTC.
type Day struct {
	Day  time.Time `json:"day"`
	Cost run.Money `json:"cost_usd"`
}

// Days returns the last n, today included, oldest first.
func (l *Ledger) Days(ctx context.Context, n int) ([]Day, error) {
	today, _ := run.PerDay.Bounds(l.now())
	days := make([]Day, n)
	for i := range days {
		days[i].Day = today.AddDate(0, 0, i+1-n)
	}
	_, err := collect(ctx, l.db, func(rows *sql.Rows) (d Day, err error) {
		var day int64
		if err = rows.Scan(&day, &d.Cost); err == nil {
			days[time.UnixMilli(day).Sub(days[0].Day)/(24*time.Hour)].Cost = d.Cost
		}
		return d, err
	}, `SELECT day, SUM(cost) FROM spend WHERE day >= $1 AND day <= $2 GROUP BY day`, days[0].Day.UnixMilli(), today.UnixMilli())
	return days, err
}
