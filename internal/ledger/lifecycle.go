package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"pawl/internal/run"
)

// Begin stores a new run and its first events in one transaction, and returns the run's writer.
// If the run was started for a slot, the same transaction records the slot.
func (l *Ledger) Begin(ctx context.Context, r run.Run, first ...run.Event) (*RunWriter, error) {
	r.Ending = run.Ending{Outcome: run.Running}
	r.Started = l.db.now().UTC()
	r.Gates = []run.GateResult{}
	summary, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	w := l.newWriter(r.ID)
	w.owner = RepoLoop{Repo: r.Repo, Loop: r.Loop}
	w.epoch = 1
	err = l.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := correctFutureDates(ctx, tx, l.db.now()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx,
			`INSERT INTO runs (id, epoch, repo, loop, outcome, started, summary) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			r.ID, w.epoch, r.Repo, r.Loop, r.Outcome, r.Started.UnixMicro(), l.db.redact(string(summary)))
		if err != nil {
			return err
		}
		if r.Slot != nil {
			r.Slot.Run = r.ID
			if err := insertSlot(ctx, tx, w.owner, *r.Slot); err != nil {
				return err
			}
		}
		return w.appendEvents(ctx, tx, first)
	})
	return w, err
}

// Resume takes over a run that has ended or is queued, and appends events to it. It raises the run's epoch, so the
// process that had the run cannot write any more. last is the number of the newest event that the caller has read.
// If the run has a newer event, is running or has been pruned, Resume returns [ErrFenced].
func (l *Ledger) Resume(ctx context.Context, id run.ID, last int64, events ...run.Event) (*RunWriter, error) {
	w := l.newWriter(id)
	err := l.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `
			UPDATE runs SET epoch = epoch + 1, stop = FALSE, dismissed = FALSE
			WHERE id = $1 AND (outcome <> 'running' OR reason = 'queued') AND NOT pruned
				AND (SELECT MAX(seq) FROM events WHERE run = $1) = $2
			RETURNING epoch, repo, loop`, id, last).Scan(&w.epoch, &w.owner.Repo, &w.owner.Loop)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrFenced
		}
		if err != nil {
			return err
		}
		if err := correctFutureDates(ctx, tx, l.db.now()); err != nil {
			return err
		}
		return w.appendEvents(ctx, tx, events)
	})
	return w, err
}

// Stop asks a run to stop. The run can reserve no more money until it is resumed.
func (l *Ledger) Stop(ctx context.Context, id run.ID) error {
	return l.db.exec(ctx, `UPDATE runs SET stop = TRUE WHERE id = $1`, id)
}

// Dismiss takes a run that has ended off the list of what needs the user, until the run continues.
func (l *Ledger) Dismiss(ctx context.Context, id run.ID) error {
	return l.db.exec(ctx, `UPDATE runs SET dismissed = TRUE WHERE id = $1 AND outcome <> 'running'`, id)
}

// Abandon ends a run whose process has died. It raises the run's epoch in case the process is still alive. The run's
// open reservations stay charged. Abandon does nothing to a run that has already ended.
func (l *Ledger) Abandon(ctx context.Context, id run.ID) error {
	return l.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		w := l.newWriter(id)
		var stopped bool
		err := tx.QueryRowContext(ctx, `
			UPDATE runs SET epoch = epoch + 1 WHERE id = $1 AND outcome = 'running' AND reason <> 'queued'
			RETURNING epoch, stop`,
			id).Scan(&w.epoch, &stopped)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE charges SET state = 'estimated' WHERE run = $1 AND state = 'open'`, id)
		if err != nil {
			return err
		}
		ended := run.Ended{Ending: run.Interruption, Detail: "its process died", Involuntary: !stopped}
		return w.appendEvents(ctx, tx, []run.Event{{Data: ended}})
	})
}

func (l *Ledger) newWriter(id run.ID) *RunWriter {
	return &RunWriter{db: l.db, witness: &l.witness, id: id}
}
