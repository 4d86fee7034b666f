package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"pawl/internal/run"
)

// ErrFenced is returned to a process that no longer holds its run.
var ErrFenced = errors.New("another process has taken over this run")

// Journal writes the events and the charges of one run.
type Journal struct {
	ledger *Ledger
	id     run.ID
	owner  Owner
	epoch  int64
}

// Begin stores a new run and returns its journal.
func (l *Ledger) Begin(ctx context.Context, r run.Run) (*Journal, error) {
	r.Ending, r.Started, r.Gates = run.Ending{Outcome: run.Running}, l.now().UTC(), []run.GateResult{}
	summary, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	j := &Journal{ledger: l, id: r.ID, owner: Owner{Repo: r.Repo, Loop: r.Loop}, epoch: 1}
	return j, l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx,
			`INSERT INTO runs (id, epoch, repo, loop, outcome, started, summary) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			r.ID, j.epoch, r.Repo, r.Loop, r.Outcome, r.Started.UnixMicro(), string(summary))
		return err
	})
}

// Abandon ends a run whose process has died, and fences that process off in
// case it has not. Its open reservations stay charged. A run that has ended
// is left as it is.
func (l *Ledger) Abandon(ctx context.Context, id run.ID) error {
	return l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		j := &Journal{ledger: l, id: id}
		err := tx.QueryRowContext(ctx,
			`UPDATE runs SET epoch = epoch + 1 WHERE id = $1 AND outcome = 'running' RETURNING epoch`, id).Scan(&j.epoch)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE charges SET state = 'estimated' WHERE run = $1 AND state = 'open'`, id); err != nil {
			return err
		}
		_, err = j.append(ctx, tx, run.Key{}, run.Ended{Ending: run.Interruption, Detail: "its process died"})
		return err
	})
}

// Record appends an event. Once it returns, the event is on disk.
func (j *Journal) Record(ctx context.Context, key run.Key, fact run.Fact) (run.Event, error) {
	var event run.Event
	err := j.write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		event, err = j.append(ctx, tx, key, fact)
		return err
	})
	return event, err
}

// Claim counts this run as an attempt at an item of work. See [Ledger.History].
func (j *Journal) Claim(ctx context.Context, item string) error {
	return j.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE runs SET item = $1 WHERE id = $2`, item, j.id)
		return err
	})
}

// write runs fn in a transaction, provided this process still holds the run.
func (j *Journal) write(ctx context.Context, fn func(context.Context, *sql.Tx) error) error {
	return j.ledger.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var epoch int64
		if err := tx.QueryRowContext(ctx, `SELECT epoch FROM runs WHERE id = $1`, j.id).Scan(&epoch); err != nil {
			return err
		}
		if epoch != j.epoch {
			return ErrFenced
		}
		return fn(ctx, tx)
	})
}

func (j *Journal) append(ctx context.Context, tx *sql.Tx, key run.Key, fact run.Fact) (run.Event, error) {
	event := run.Event{At: j.ledger.now().UTC().Truncate(time.Millisecond), Key: key, Kind: fact.Kind(), Fact: fact}
	data, err := json.Marshal(fact)
	if err != nil {
		return event, err
	}
	err = tx.QueryRowContext(ctx, `
		INSERT INTO events (run, seq, at, task, round, step, attempt, kind, data)
		VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE run = $1), $2, $3, $4, $5, $6, $7, $8)
		RETURNING seq`,
		j.id, event.At.UnixMilli(), key.Task, key.Round, key.Step, key.Attempt, event.Kind, string(data)).Scan(&event.Seq)
	if err != nil {
		return event, fmt.Errorf("writing the ledger: %w", err)
	}
	return event, j.summarize(ctx, tx, event)
}

// summarize applies an event to the run's stored summary.
func (j *Journal) summarize(ctx context.Context, tx *sql.Tx, event run.Event) error {
	var summary []byte
	if err := tx.QueryRowContext(ctx, `SELECT summary FROM runs WHERE id = $1`, j.id).Scan(&summary); err != nil {
		return err
	}
	var r run.Run
	if err := json.Unmarshal(summary, &r); err != nil {
		return err
	}
	r.Apply(event.Fact)
	if r.Outcome != run.Running {
		r.Ended = event.At
	}
	summary, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE runs SET outcome = $1, summary = $2 WHERE id = $3`, r.Outcome, string(summary), j.id)
	return err
}
