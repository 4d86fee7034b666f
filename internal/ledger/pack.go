package ledger

import (
	"context"
	"database/sql"
	"errors"

	"pawl/internal/run"
)

// Pack is git objects of a run, beyond those of a base and of the run's earlier packs.
type Pack struct {
	Base run.Commit
	Data []byte
}

// SavePack adds one to the run's.
func (j *RunWriter) SavePack(ctx context.Context, p Pack) error {
	return j.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO packs (run, seq, base, data) VALUES ($1, (SELECT COUNT(*) FROM packs WHERE run = $1), $2, $3)`, j.id, p.Base, p.Data)
		return err
	})
}

// EachPack visits a run's packs in order, with one in memory at a time.
func (l *Ledger) EachPack(ctx context.Context, id run.ID, visit func(Pack) error) error {
	for seq := 0; ; seq++ {
		var p Pack
		err := l.db.QueryRowContext(ctx, `SELECT base, data FROM packs WHERE run = $1 AND seq = $2`, id, seq).Scan(&p.Base, &p.Data)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err == nil {
			err = visit(p)
		}
		if err != nil {
			return err
		}
	}
}
