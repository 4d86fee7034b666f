package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// ErrFenced is returned to a process that has lost its run to another process.
var ErrFenced = errors.New("another process has taken over this run")

// RunWriter writes the events and the charges of one run. Every write fails with [ErrFenced] once another process has
// taken the run over.
type RunWriter struct {
	db      *database
	witness *witness
	id      run.ID
	owner   RepoLoop
	// epoch is the epoch that the run had when this writer began or resumed it.
	epoch int64
}

// Record appends an event. When Record returns, the event is on disk, or will be before the run next spends or acts.
func (w *RunWriter) Record(ctx context.Context, key run.Key, data run.EventData) (run.Event, error) {
	if _, ok := data.(run.StepFinished); ok {
		ctx = deferFlush(ctx)
	}
	events := []run.Event{{Key: key, Data: data}}
	err := w.write(ctx, func(ctx context.Context, tx *sql.Tx) error { return w.appendEvents(ctx, tx, events) })
	crash.Point("recorded " + string(data.Kind()))
	return events[0], err
}

// SetFingerprint records the fingerprint of the findings that the run has taken on. See [Ledger.History].
func (w *RunWriter) SetFingerprint(ctx context.Context, fingerprint string) error {
	return w.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE runs SET item = $1 WHERE id = $2`, fingerprint, w.id)
		return err
	})
}

// ClearFingerprint removes the run's fingerprint, so that the run does not count in the history of its findings.
func (w *RunWriter) ClearFingerprint(ctx context.Context) error { return w.SetFingerprint(ctx, "") }

// CheckOwnership returns [ErrFenced] if another process has taken the run over.
// It returns nil for a nil writer, which is what a dry run has.
func (w *RunWriter) CheckOwnership(ctx context.Context) error {
	if w == nil {
		return nil
	}
	return w.checkEpoch(context.WithoutCancel(ctx), w.db.pool) // A run that is stopped must still be able to end.
}

// CheckStopped returns a [run.StopError] if the run or its live parent has been stopped or paused.
func (w *RunWriter) CheckStopped(ctx context.Context) error { return w.checkStopped(ctx, w.db.pool) }

func (w *RunWriter) checkStopped(ctx context.Context, q querier) error {
	var stopped bool
	err := q.QueryRowContext(ctx, `
		SELECT stop OR EXISTS (SELECT 1 FROM runs above
			WHERE above.id = runs.parent AND above.stop AND above.outcome = 'running')
		FROM runs WHERE id = $1`, w.id).Scan(&stopped)
	if err != nil {
		return err
	}
	if stopped {
		return &run.StopError{Ending: run.Interruption, Cause: run.ErrStopped}
	}
	pause, err := activePause(ctx, q, w.owner)
	if err != nil || pause == nil {
		return err
	}
	return run.Interruption.Errorf("%s", pause.Why)
}

func (w *RunWriter) checkEpoch(ctx context.Context, q querier) error {
	var epoch int64
	if err := q.QueryRowContext(ctx, `SELECT epoch FROM runs WHERE id = $1`, w.id).Scan(&epoch); err != nil {
		return err
	}
	if epoch != w.epoch {
		return ErrFenced
	}
	return nil
}

// write runs fn in a transaction, provided that no other process has taken the run over.
func (w *RunWriter) write(ctx context.Context, fn txFunc) error {
	return w.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := w.checkEpoch(ctx, tx); err != nil {
			return err
		}
		return fn(ctx, tx)
	})
}

// appendEvents stores events and applies them to the run's summary. It fills in each event's number, kind and time.
func (w *RunWriter) appendEvents(ctx context.Context, tx *sql.Tx, events []run.Event) error {
	summary, lastSeq, err := w.readSummary(ctx, tx)
	if err != nil {
		return err
	}
	now := w.db.now().UTC().Truncate(time.Millisecond)
	for i := range events {
		event := &events[i]
		event.Seq = lastSeq + int64(i) + 1
		event.At = now
		event.Kind = event.Data.Kind()
		if err := w.insertEvent(ctx, tx, *event); err != nil {
			return err
		}
		summary.Apply(*event)
	}
	encoded, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx,
		`UPDATE runs SET outcome = $1, reason = $2, touched = $3, summary = $4, grade = $5, parent = $6, maintenance = $7
		WHERE id = $8`,
		summary.Outcome, summary.Reason, now.UnixMilli(), w.db.redact(string(encoded)), encodeProfile(summary),
		summary.Parent, summary.MaintenanceOnly, w.id)
	return err
}

// readSummary returns the run's stored summary and the number of its last event.
func (w *RunWriter) readSummary(ctx context.Context, tx *sql.Tx) (summary run.Run, lastSeq int64, err error) {
	var encoded []byte
	err = tx.QueryRowContext(ctx,
		`SELECT summary, (SELECT COALESCE(MAX(seq), 0) FROM events WHERE run = $1) FROM runs WHERE id = $1`,
		w.id).Scan(&encoded, &lastSeq)
	if err != nil {
		return run.Run{}, 0, err
	}
	err = json.Unmarshal(encoded, &summary)
	return summary, lastSeq, err
}

func (w *RunWriter) insertEvent(ctx context.Context, tx *sql.Tx, e run.Event) error {
	data, err := json.Marshal(e.Data)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `
		INSERT INTO events (run, seq, at, task, round, step, attempt, kind, data)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		w.id, e.Seq, e.At.UnixMilli(), e.Task, e.Round, e.Step, e.Iteration, e.Kind, w.db.redact(string(data)))
	if err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	return nil
}
