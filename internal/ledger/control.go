package ledger

import (
	"context"
	"database/sql"
	"errors"

	"pawl/internal/run"
)

// Pause keeps a loop from running or, with an empty Owner, everything.
type Pause struct {
	Owner
	Why string
	// RefusedKey is a digest of the key whose refusal caused the pause, if that is what did.
	RefusedKey string
}

// Pause sets a pause, in place of any that its owner has.
func (l *Ledger) Pause(ctx context.Context, p Pause) error {
	return l.exec(ctx, `
		INSERT INTO pauses (repo, loop, why, refused_key) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repo, loop) DO UPDATE SET why = excluded.why, refused_key = excluded.refused_key`,
		p.Repo, p.Loop, l.redact(p.Why), p.RefusedKey)
}

// Unpause lifts an owner's own pause.
func (l *Ledger) Unpause(ctx context.Context, owner Owner) error {
	return l.exec(ctx, `DELETE FROM pauses WHERE repo = $1 AND loop = $2`, owner.Repo, owner.Loop)
}

// Paused returns the pause that holds an owner, the general one first, or nil.
func (l *Ledger) Paused(ctx context.Context, owner Owner) (*Pause, error) {
	return paused(ctx, l.db, owner)
}

func paused(ctx context.Context, q querier, owner Owner) (*Pause, error) {
	p := new(Pause)
	err := q.QueryRowContext(ctx,
		`SELECT repo, loop, why, refused_key FROM pauses WHERE repo = '' OR repo = $1 AND loop = $2 ORDER BY repo LIMIT 1`,
		owner.Repo, owner.Loop).Scan(&p.Repo, &p.Loop, &p.Why, &p.RefusedKey)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return p, err
}

// Stop asks a run to stop. No call of its is reserved afterwards, until it is resumed.
func (l *Ledger) Stop(ctx context.Context, id run.ID) error {
	return l.exec(ctx, `UPDATE runs SET stop = TRUE WHERE id = $1`, id)
}

// CheckStopped returns a [run.StopError] if the run has been stopped or paused.
func (j *RunWriter) CheckStopped(ctx context.Context) error { return j.hindrance(ctx, j.ledger.db) }

func (j *RunWriter) hindrance(ctx context.Context, q querier) error {
	var stop bool
	if err := q.QueryRowContext(ctx, `SELECT stop FROM runs WHERE id = $1`, j.id).Scan(&stop); err != nil {
		return err
	}
	if stop {
		return &run.StopError{Ending: run.Interruption, Cause: run.ErrStopped}
	}
	p, err := paused(ctx, q, j.owner)
	if err != nil || p == nil {
		return err
	}
	return run.Interruption.Errorf("%s", p.Why)
}

// Pauses returns the reason for each pause. The empty owner's holds for all.
func (l *Ledger) Pauses(ctx context.Context) (map[Owner]string, error) {
	pauses := map[Owner]string{}
	_, err := collect(ctx, l.db, func(rows *sql.Rows) (p Pause, err error) {
		err = rows.Scan(&p.Repo, &p.Loop, &p.Why)
		pauses[p.Owner] = p.Why
		return p, err
	}, `SELECT repo, loop, why FROM pauses`)
	return pauses, err
}
