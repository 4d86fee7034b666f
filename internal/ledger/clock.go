package ledger

import (
	"context"
	"database/sql"
	"time"

	"pawl/internal/run"
)

// correctFutureDates keeps records that were written under a clock that was ahead from blocking later runs.
// It is called whenever a run begins or resumes.
func correctFutureDates(ctx context.Context, tx *sql.Tx, now time.Time) error {
	horizon := run.LatestValidTime(now)
	// Spend keeps its day, and is only marked as noticed today, because the wrong clock may be the current clock.
	// Moving the spend into the past would then reset a cap once the clock is corrected.
	today, _ := run.PerDay.Bounds(now)
	_, err := tx.ExecContext(ctx,
		`UPDATE spend SET noticed = $1 WHERE day > $2 AND noticed = 0`, today.UnixMilli(), horizon.UnixMilli())
	if err != nil {
		return err
	}
	// A run that is dated in the future would remain its loop's latest run. Such runs move to just before now, and
	// keep their order.
	_, err = tx.ExecContext(ctx, `
		UPDATE runs SET started = $1 - misdated.place
		FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY started DESC) AS place FROM runs WHERE started > $2) misdated
		WHERE runs.id = misdated.id`, now.UnixMicro(), horizon.UnixMicro())
	return err
}

// spentSince returns the SQL condition for the spend that counts in a period. Spend that is dated in the future counts
// in the period in which it was first noticed. The arguments are the placeholders, such as "$1", for the start of the
// period and for [database.horizon].
func spentSince(start, horizon string) string {
	return `day >= ` + start + ` AND (day <= ` + horizon + ` OR noticed = 0 OR noticed >= ` + start + `)`
}
