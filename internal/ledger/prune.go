package ledger

import (
	"context"
	"database/sql"
	"time"

	"pawl/internal/run"
)

// expired selects the runs that have been over for too long. One that waits for a person is not over.
const expired = `NOT pruned AND touched <= $1 AND outcome NOT IN ('running', 'waiting')`

// noticeMemory is longer than any period, so that a notice is told once.
const noticeMemory = 40 * 24 * time.Hour

// Prune removes the events of runs that ended by a time, and returns how many runs those are. Their summaries
// and their charges stay, except that a skipped run, which has nothing to tell and cost nothing, goes whole.
func (l *Ledger) Prune(ctx context.Context, endedBy time.Time) (runs int, err error) {
	err = l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		cutoff := endedBy.UnixMilli()
		if err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM runs WHERE `+expired, cutoff).Scan(&runs); err != nil {
			return err
		}
		for _, statement := range []string{
			`DELETE FROM events WHERE run IN (SELECT id FROM runs WHERE ` + expired + `)`,
			`DELETE FROM packs WHERE run IN (SELECT id FROM runs WHERE ` + expired + `)`,
			`DELETE FROM memos WHERE name IN (SELECT 'order ' || id FROM runs WHERE ` + expired + `)`,
			`DELETE FROM runs WHERE outcome = 'skipped' AND id NOT IN (SELECT run FROM charges) AND ` + expired,
			`UPDATE runs SET pruned = TRUE WHERE ` + expired,
			`DELETE FROM green_bases WHERE at <= $1`,
			`DELETE FROM slots WHERE at <= $1 AND at < (SELECT MAX(at) FROM slots last WHERE last.repo = slots.repo AND last.loop = slots.loop)`,
		} {
			if _, err := tx.ExecContext(ctx, statement, cutoff); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM notices WHERE made <= $1`, endedBy.Add(-noticeMemory).UnixMilli())
		return err
	})
	return runs, err
}

// Whole returns the id and the repository of each run that has not been pruned.
func (l *Ledger) Whole(ctx context.Context) ([]run.Run, error) {
	return collect(ctx, l.db, func(rows *sql.Rows) (r run.Run, err error) {
		err = rows.Scan(&r.ID, &r.Repo)
		return r, err
	}, `SELECT id, repo FROM runs WHERE NOT pruned`)
}

// Shrink gives the space that pruning freed back to the disk. Without it, the space is only used again.
func (l *Ledger) Shrink(ctx context.Context) error {
	_, err := l.db.ExecContext(ctx, `VACUUM`)
	return err
}
