package ledger

import (
	"context"
	"database/sql"
)

// SaveAudit stores an audit, as JSON, in place of its subject's last.
func (l *Ledger) SaveAudit(ctx context.Context, repo, subject string, audit []byte) error {
	return l.exec(ctx, `INSERT INTO audits (repo, subject, data) VALUES ($1, $2, $3) ON CONFLICT (repo, subject) DO UPDATE SET data = excluded.data`, repo, subject, l.redact(string(audit)))
}

// Audit returns a subject's last audit, or nil.
func (l *Ledger) Audit(ctx context.Context, repo, subject string) (audit []byte, err error) {
	err = l.db.QueryRowContext(ctx, `SELECT MAX(data) FROM audits WHERE repo = $1 AND subject = $2`, repo, subject).Scan(&audit)
	return audit, err
}

// Audits returns the last of each subject of a repository.
func (l *Ledger) Audits(ctx context.Context, repo string) ([][]byte, error) {
	return collect(ctx, l.db, func(rows *sql.Rows) (data []byte, err error) {
		err = rows.Scan(&data)
		return data, err
	}, `SELECT data FROM audits WHERE repo = $1`, repo)
}
