package ledger

import (
	"context"
	"database/sql"
	"errors"
)

// Pause keeps a loop from running. A pause with an empty Owner applies to all runs.
type Pause struct {
	RepoLoop
	Why string
	// RefusedKey is set if the pause began when a provider refused a key. It is a digest of that key.
	RefusedKey string
}

// PauseStore stores the pauses. An owner has at most one.
type PauseStore struct{ db *database }

// PauseStore returns the ledger's pauses.
func (l *Ledger) PauseStore() PauseStore { return PauseStore{l.db} }

// Set stores a pause, replacing any pause that has the same owner.
func (s PauseStore) Set(ctx context.Context, p Pause) error {
	return s.db.exec(ctx, `
		INSERT INTO pauses (repo, loop, why, refused_key) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repo, loop) DO UPDATE SET why = excluded.why, refused_key = excluded.refused_key`,
		p.Repo, p.Loop, s.db.redact(p.Why), p.RefusedKey)
}

// DismissedMemo names the memo in which a loop keeps the pause or the error that the user has dismissed.
const DismissedMemo = "dismissed"

// Clear removes the pause that has exactly this owner. A later pause does not count as dismissed, whatever its reason.
func (s PauseStore) Clear(ctx context.Context, owner RepoLoop) error {
	return s.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM pauses WHERE repo = $1 AND loop = $2`, owner.Repo, owner.Loop)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx,
			`DELETE FROM memos WHERE repo = $1 AND loop = $2 AND name = $3`, owner.Repo, owner.Loop, DismissedMemo)
		return err
	})
}

// Active returns the pause that applies to an owner, or nil. The pause of all runs takes precedence.
func (s PauseStore) Active(ctx context.Context, owner RepoLoop) (*Pause, error) {
	return activePause(ctx, s.db.pool, owner)
}

// Reasons returns the reason for each pause, by owner.
func (s PauseStore) Reasons(ctx context.Context) (map[RepoLoop]string, error) {
	reasons := map[RepoLoop]string{}
	add := func(rows *sql.Rows) error {
		var p Pause
		if err := rows.Scan(&p.Repo, &p.Loop, &p.Why); err != nil {
			return err
		}
		reasons[p.RepoLoop] = p.Why
		return nil
	}
	err := eachRow(ctx, s.db, add, `SELECT repo, loop, why FROM pauses`)
	return reasons, err
}

func activePause(ctx context.Context, q querier, owner RepoLoop) (*Pause, error) {
	var p Pause
	err := q.QueryRowContext(ctx, `
		SELECT repo, loop, why, refused_key FROM pauses
		WHERE repo = '' OR repo = $1 AND loop = $2 ORDER BY repo LIMIT 1`,
		owner.Repo, owner.Loop).Scan(&p.Repo, &p.Loop, &p.Why, &p.RefusedKey)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &p, err
}
