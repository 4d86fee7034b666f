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

// SavePack appends a pack to the run's packs. A run must save one pack at a time.
//
// Unlike every other write, it is a single statement outside a transaction. A pack may take minutes to upload, and
// nothing is locked until it has arrived.
func (w *RunWriter) SavePack(ctx context.Context, p Pack) error {
	if w.db.discardWrites {
		return nil
	}
	lockRun := " FOR SHARE" // A process that takes the run over waits for the statement, and so sees the pack.
	if w.db.isSQLite() {
		lockRun = ""
	}
	var seq int64
	err := w.db.pool.QueryRowContext(context.WithoutCancel(ctx), `
		INSERT INTO packs (run, seq, base, data)
		SELECT id, (SELECT COUNT(*) FROM packs WHERE run = $1), $2, $3 FROM runs WHERE id = $1 AND epoch = $4`+lockRun+`
		RETURNING seq`, w.id, p.Base, p.Data, w.epoch).Scan(&seq)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrFenced
	}
	return err
}

// ImportPack appends a pack to those of a run that no process has.
func (m Maintenance) ImportPack(ctx context.Context, id run.ID, p Pack) error {
	w := &RunWriter{db: m.db, id: id}
	if err := m.db.pool.QueryRowContext(ctx, `SELECT epoch FROM runs WHERE id = $1`, id).Scan(&w.epoch); err != nil {
		return err
	}
	return w.SavePack(ctx, p)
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
