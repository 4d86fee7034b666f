package ledger

import (
	"context"
	"time"

	"pawl/internal/run"
)

// ActiveSince returns up to limit runs that have recorded an event at or after a time, newest first.
func (l *Ledger) ActiveSince(ctx context.Context, since time.Time, limit int) ([]run.Run, error) {
	return collect(ctx, l.db, scanRun, selectRuns+`WHERE touched >= $1 ORDER BY started DESC LIMIT $2`,
		since.UnixMilli(), limit)
}

// SpentSince returns the cost of all calls that were reserved at or after a time.
// An open call counts at its worst case.
func (l *Ledger) SpentSince(ctx context.Context, since time.Time) (run.Money, error) {
	var spent run.Money
	err := l.db.pool.QueryRowContext(ctx, `SELECT COALESCE(SUM(cost), 0) FROM charges WHERE at >= $1`,
		since.UnixMilli()).Scan(&spent)
	return spent, err
}
