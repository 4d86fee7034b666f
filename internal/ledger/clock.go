package ledger

import (
	"context"
	"database/sql"

	"pawl/internal/run"
)

// horizon returns [run.LatestValidTime] in milliseconds.
func (l *Ledger) horizon() int64 { return run.LatestValidTime(l.now()).UnixMilli() }

// correctDates keeps what was recorded under a clock that was ahead from holding up the runs that come after it.
// It runs whenever a run begins or resumes.
func (l *Ledger) correctDates(ctx context.Context, tx *sql.Tx) error {
	now := l.now()
	// The spend keeps its day, because the clock that is wrong may be this one. Moving spend into the past would
	// then reset a cap once the clock is corrected.
	today, _ := run.PerDay.Bounds(now)
	_, err := tx.ExecContext(ctx,
		`UPDATE spend SET noticed = $1 WHERE day > $2 AND noticed = 0`, today.UnixMilli(), l.horizon())
	if err != nil {
		return err
	}
	// A run that is dated in the future would stay its loop's latest. Such runs move to just before now, in order.
	_, err = tx.ExecContext(ctx, `
		UPDATE runs SET started = $1 - misdated.place
		FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY started DESC) AS place FROM runs WHERE started > $2) misdated
		WHERE runs.id = misdated.id`, now.UnixMicro(), run.LatestValidTime(now).UnixMicro())
	return err
}

// spentSince returns the condition for the spend that counts in a period. Its arguments name the parameters that hold
// the period's start and the horizon.
func spentSince(start, horizon string) string {
	return `day >= ` + start + ` AND (day <= ` + horizon + ` OR noticed = 0 OR noticed >= ` + start + `)`
}

// DropMisdatedSlots removes the slots of a loop that were recorded under a clock that was ahead. Their runs stay.
func (l *Ledger) DropMisdatedSlots(ctx context.Context, owner Owner) error {
	return l.exec(ctx, `DELETE FROM slots WHERE repo = $1 AND loop = $2 AND at > $3`, owner.Repo, owner.Loop, l.horizon())
}
