package ledger

import (
	"context"
	"database/sql"
	"errors"

	"pawl/internal/run"
)

// Pack is a git pack of a run's checkpoints, with which another machine can resume the run.
// It omits the objects that are in Base or in the run's earlier packs.
type Pack struct {
	Base run.Commit
	Data []byte
}

// SavePack appends a pack to the run's packs.
func (w *RunWriter) SavePack(ctx context.Context, p Pack) error {
	return w.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx,
			`INSERT INTO packs (run, seq, base, data) VALUES ($1, (SELECT COUNT(*) FROM packs WHERE run = $1), $2, $3)`,
			w.id, p.Base, p.Data)
		return err
	})
}

// EachPack calls visit for each of a run's packs, in order. It keeps only one pack in memory at a time.
func (l *Ledger) EachPack(ctx context.Context, id run.ID, visit func(Pack) error) error {
	const query = `SELECT base, data FROM packs WHERE run = $1 AND seq = $2`
	for seq := 0; ; seq++ {
		var p Pack
		err := l.db.pool.QueryRowContext(ctx, query, id, seq).Scan(&p.Base, &p.Data)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(p); err != nil {
			return err
		}
	}
}
