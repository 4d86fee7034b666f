package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// ErrFenced is returned to a process that no longer holds its run.
var ErrFenced = errors.New("another process has taken over this run")

// RunWriter writes the events and the charges of one run.
type RunWriter struct {
	ledger *Ledger
	id     run.ID
	owner  Owner
	epoch  int64
}

// Begin stores a new run with its first events, all or none, and returns its journal. If it is a slot's, that is taken with it.
func (l *Ledger) Begin(ctx context.Context, r run.Run, first ...run.Event) (*RunWriter, error) {
	r.Ending, r.Started, r.Gates = run.Ending{Outcome: run.Running}, l.now().UTC(), []run.GateResult{}
	summary, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	j := &RunWriter{ledger: l, id: r.ID, owner: Owner{Repo: r.Repo, Loop: r.Loop}, epoch: 1}
	return j, l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := l.correctDates(ctx, tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx,
			`INSERT INTO runs (id, epoch, repo, loop, outcome, started, summary) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			r.ID, j.epoch, r.Repo, r.Loop, r.Outcome, r.Started.UnixMicro(), l.redact(string(summary)))
		if slot := r.Slot; err == nil && slot != nil {
			slot.Run = r.ID
			err = takeSlot(ctx, tx, j.owner, *slot)
		}
		if err != nil {
			return err
		}
		return j.append(ctx, tx, first)
	})
}

// Resume takes over a run that has ended, and appends events to it. It raises the run's epoch, so the
// process that had the run can no longer write. last is the newest event that the caller has read.
func (l *Ledger) Resume(ctx context.Context, id run.ID, last int64, events ...run.Event) (*RunWriter, error) {
	j := &RunWriter{ledger: l, id: id}
	return j, l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `
			UPDATE runs SET epoch = epoch + 1, stop = FALSE
			WHERE id = $1 AND outcome <> 'running' AND NOT pruned AND (SELECT MAX(seq) FROM events WHERE run = $1) = $2
			RETURNING epoch, repo, loop`, id, last).Scan(&j.epoch, &j.owner.Repo, &j.owner.Loop)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrFenced
		} else if err != nil {
			return err
		}
		if err := l.correctDates(ctx, tx); err != nil {
			return err
		}
		return j.append(ctx, tx, events)
	})
}

// Abandon ends a run whose process has died, and fences that process off in
// case it has not. Its open reservations stay charged. A run that has ended
// is left as it is.
func (l *Ledger) Abandon(ctx context.Context, id run.ID) error {
	return l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		j := &RunWriter{ledger: l, id: id}
		var stopped bool
		err := tx.QueryRowContext(ctx,
			`UPDATE runs SET epoch = epoch + 1 WHERE id = $1 AND outcome = 'running' RETURNING epoch, stop`, id).Scan(&j.epoch, &stopped)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE charges SET state = 'estimated' WHERE run = $1 AND state = 'open'`, id); err != nil {
			return err
		}
		return j.append(ctx, tx, []run.Event{{Data: run.Ended{Ending: run.Interruption, Detail: "its process died", Involuntary: !stopped}}})
	})
}

// Record appends an event. Once it returns, the event is on disk, or will be before the run next spends or acts.
func (j *RunWriter) Record(ctx context.Context, key run.Key, fact run.EventData) (run.Event, error) {
	if _, ends := fact.(run.StepFinished); ends {
		ctx = unflushed(ctx)
	}
	events := []run.Event{{Key: key, Data: fact}}
	err := j.write(ctx, func(ctx context.Context, tx *sql.Tx) error { return j.append(ctx, tx, events) })
	crash.Point("recorded " + string(fact.Kind()))
	return events[0], err
}

// Claim counts this run as an attempt at an item of work. See [Ledger.History].
func (j *RunWriter) Claim(ctx context.Context, item string) error {
	return j.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE runs SET item = $1 WHERE id = $2`, item, j.id)
		return err
	})
}

// CheckHeld returns [ErrFenced] if this process no longer holds the run. A dry run has no journal, and nothing to lose.
func (j *RunWriter) CheckHeld(ctx context.Context) error {
	if j == nil {
		return nil
	}
	return j.held(context.WithoutCancel(ctx), j.ledger.db) // A run that is stopped must still end.
}

func (j *RunWriter) held(ctx context.Context, q querier) error {
	var epoch int64
	if err := q.QueryRowContext(ctx, `SELECT epoch FROM runs WHERE id = $1`, j.id).Scan(&epoch); err != nil {
		return err
	}
	if epoch != j.epoch {
		return ErrFenced
	}
	return nil
}

// write runs fn in a transaction, provided this process still holds the run.
func (j *RunWriter) write(ctx context.Context, fn func(context.Context, *sql.Tx) error) error {
	return j.ledger.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := j.held(ctx, tx); err != nil {
			return err
		}
		return fn(ctx, tx)
	})
}

// append stores events, applies them to the run's summary, and fills in their numbers, kinds and times.
func (j *RunWriter) append(ctx context.Context, tx *sql.Tx, events []run.Event) error {
	var (
		r       run.Run
		summary []byte
		seq     int64
	)
	err := tx.QueryRowContext(ctx,
		`SELECT summary, (SELECT COALESCE(MAX(seq), 0) FROM events WHERE run = $1) FROM runs WHERE id = $1`, j.id).Scan(&summary, &seq)
	if err := cmp.Or(err, json.Unmarshal(summary, &r)); err != nil {
		return err
	}
	now := j.ledger.now().UTC().Truncate(time.Millisecond)
	for i := range events {
		e := &events[i]
		e.Seq, e.At, e.Kind = seq+int64(i)+1, now, e.Data.Kind()
		data, err := json.Marshal(e.Data)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx,
			`INSERT INTO events (run, seq, at, task, round, step, attempt, kind, data) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			j.id, e.Seq, now.UnixMilli(), e.Task, e.Round, e.Step, e.Iteration, e.Kind, j.ledger.redact(string(data)))
		if err != nil {
			return fmt.Errorf("writing the ledger: %w", err)
		}
		r.Apply(*e)
	}
	if summary, err = json.Marshal(r); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE runs SET outcome = $1, reason = $2, touched = $3, summary = $4, grade = $5 WHERE id = $6`,
		r.Outcome, r.Reason, now.UnixMilli(), j.ledger.redact(string(summary)), grade(r), j.id)
	return err
}
