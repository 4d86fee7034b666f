package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"pawl/internal/run"
)

// ErrSlotTaken says that a slot has been recorded since the caller last looked.
var ErrSlotTaken = errors.New("another scheduler has taken that slot")

const lastSlot = `SELECT MAX(at) FROM slots WHERE repo = $1 AND loop = $2`

// LastSlot returns a loop's last slot, and when its last run began. Each is zero if there is none.
func (l *Ledger) LastSlot(ctx context.Context, owner Owner) (slot, started time.Time, err error) {
	var at, began sql.NullInt64
	err = l.db.QueryRowContext(ctx, `SELECT (`+lastSlot+`), (SELECT MAX(started) FROM runs WHERE repo = $1 AND loop = $2)`, owner.Repo, owner.Loop).Scan(&at, &began)
	if at.Valid {
		slot = time.UnixMilli(at.Int64).UTC()
	}
	if began.Valid {
		started = time.UnixMicro(began.Int64).UTC()
	}
	return slot, started, err
}

// PassSlot records a slot that has no run. One that has is recorded with its run, by [Ledger.Begin], so no crash can come between them.
func (l *Ledger) PassSlot(ctx context.Context, owner Owner, slot run.Slot) error {
	slot.Detail = l.redact(slot.Detail)
	return l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error { return takeSlot(ctx, tx, owner, slot) })
}

func takeSlot(ctx context.Context, tx *sql.Tx, owner Owner, s run.Slot) error {
	var last sql.NullInt64
	if err := tx.QueryRowContext(ctx, lastSlot, owner.Repo, owner.Loop).Scan(&last); err != nil {
		return err
	} else if last.Valid && last.Int64 != s.After.UnixMilli() {
		return ErrSlotTaken
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO slots (repo, loop, at, since, count, state, run, detail, cause)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		owner.Repo, owner.Loop, s.At.UnixMilli(), cmp.Or(s.Since, s.At).UnixMilli(), max(1, s.Count),
		s.State, s.Run, s.Detail, s.Cause)
	return err
}

// Slots returns up to limit of a loop's, newest first.
func (l *Ledger) Slots(ctx context.Context, owner Owner, limit int) ([]run.Slot, error) {
	return collect(ctx, l.db, func(rows *sql.Rows) (s run.Slot, err error) {
		var at, since int64
		err = rows.Scan(&at, &since, &s.Count, &s.State, &s.Run, &s.Detail, &s.Cause)
		s.At, s.Since = time.UnixMilli(at).UTC(), time.UnixMilli(since).UTC()
		return s, err
	}, `SELECT at, since, count, CASE WHEN outcome = 'skipped' THEN 'skipped' ELSE state END, run,
			CASE WHEN outcome = 'skipped' THEN reason ELSE detail END, cause
		FROM slots LEFT JOIN runs ON runs.id = slots.run WHERE slots.repo = $1 AND slots.loop = $2 ORDER BY at DESC LIMIT $3`, owner.Repo, owner.Loop, limit)
}
