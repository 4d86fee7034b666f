package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"pawl/internal/run"
)

// ErrSlotTaken means that another slot has been recorded since the caller read the loop's last slot.
var ErrSlotTaken = errors.New("another scheduler has taken that slot")

const selectLastSlot = `SELECT MAX(at) FROM slots WHERE repo = $1 AND loop = $2`

// SlotStore stores the times at which loops were due, and what happened at each time.
type SlotStore struct{ db *database }

// SlotStore returns the ledger's slots.
func (l *Ledger) SlotStore() SlotStore { return SlotStore{l.db} }

// Last returns the time of a loop's last slot, and the time at which the loop's last run began.
// Each time is zero if there is none.
func (s SlotStore) Last(ctx context.Context, owner RepoLoop) (slot, started time.Time, err error) {
	var slotMilli, startedMicro sql.NullInt64
	err = s.db.pool.QueryRowContext(ctx,
		`SELECT (`+selectLastSlot+`), (SELECT MAX(started) FROM runs WHERE repo = $1 AND loop = $2)`,
		owner.Repo, owner.Loop).Scan(&slotMilli, &startedMicro)
	if slotMilli.Valid {
		slot = time.UnixMilli(slotMilli.Int64).UTC()
	}
	if startedMicro.Valid {
		started = time.UnixMicro(startedMicro.Int64).UTC()
	}
	return slot, started, err
}

// Skip records a slot that has no run. [Ledger.Begin] records a slot that has a run, in the same transaction as the
// run, so that a crash cannot separate the two.
func (s SlotStore) Skip(ctx context.Context, owner RepoLoop, slot run.Slot) error {
	slot.Detail = s.db.redact(slot.Detail)
	return s.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error { return insertSlot(ctx, tx, owner, slot) })
}

// List returns up to limit of a loop's slots, newest first. A slot whose run was skipped is reported as skipped.
func (s SlotStore) List(ctx context.Context, owner RepoLoop, limit int) ([]run.Slot, error) {
	return collect(ctx, s.db, scanSlot, `
		SELECT at, since, count, CASE WHEN outcome = 'skipped' THEN 'skipped' ELSE state END, run,
			CASE WHEN outcome = 'skipped' THEN reason ELSE detail END, cause
		FROM slots LEFT JOIN runs ON runs.id = slots.run
		WHERE slots.repo = $1 AND slots.loop = $2 ORDER BY at DESC LIMIT $3`,
		owner.Repo, owner.Loop, limit)
}

// DropMisdated removes a loop's slots that were recorded under a clock that was ahead. Their runs remain.
func (s SlotStore) DropMisdated(ctx context.Context, owner RepoLoop) error {
	return s.db.exec(ctx,
		`DELETE FROM slots WHERE repo = $1 AND loop = $2 AND at > $3`, owner.Repo, owner.Loop, s.db.horizon())
}

// insertSlot records a slot, or returns [ErrSlotTaken] if the loop's last slot is not slot.After.
func insertSlot(ctx context.Context, tx *sql.Tx, owner RepoLoop, slot run.Slot) error {
	var last sql.NullInt64
	if err := tx.QueryRowContext(ctx, selectLastSlot, owner.Repo, owner.Loop).Scan(&last); err != nil {
		return err
	}
	if last.Valid && last.Int64 != slot.After.UnixMilli() {
		return ErrSlotTaken
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO slots (repo, loop, at, since, count, state, run, detail, cause)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		owner.Repo, owner.Loop, slot.At.UnixMilli(), cmp.Or(slot.Since, slot.At).UnixMilli(), max(1, slot.Count),
		slot.State, slot.Run, slot.Detail, slot.Cause)
	return err
}

func scanSlot(rows *sql.Rows) (run.Slot, error) {
	var slot run.Slot
	var at, since int64
	err := rows.Scan(&at, &since, &slot.Count, &slot.State, &slot.Run, &slot.Detail, &slot.Cause)
	slot.At = time.UnixMilli(at).UTC()
	slot.Since = time.UnixMilli(since).UTC()
	return slot, err
}
