package ledger

import (
	"context"
	"database/sql"
	"encoding/json"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// SaveProposal stores a proposal in place of the one for its branch, and once it is delivered ties its run to it.
func (l *Ledger) SaveProposal(ctx context.Context, p run.Proposal) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	defer crash.Point("proposal saved")
	return l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO proposals (repo, branch, loop, fate, made, data) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (repo, branch) DO UPDATE SET fate = excluded.fate, data = excluded.data`,
			p.Repo, p.Branch, p.Loop, p.Status, p.Created.UnixMicro(), l.redact(string(data)))
		if err == nil && (p.Number != 0 || p.Clone != "") {
			_, err = tx.ExecContext(ctx, `UPDATE runs SET branch = $1 WHERE id = $2`, p.Branch, p.Run)
		}
		return err
	})
}

// Proposals returns those of a repository, newest first.
func (l *Ledger) Proposals(ctx context.Context, repo string) ([]run.Proposal, error) {
	return collect(ctx, l.db, func(rows *sql.Rows) (p run.Proposal, err error) {
		var data []byte
		if err = rows.Scan(&data); err == nil {
			err = json.Unmarshal(data, &p)
		}
		return p, err
	}, `SELECT data FROM proposals WHERE repo = $1 ORDER BY made DESC`, repo)
}
