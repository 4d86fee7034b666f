package ledger

import "context"

// AuditStore stores the latest readiness audit of each subject, as JSON.
type AuditStore struct{ db *database }

// AuditStore returns the ledger's audits.
func (l *Ledger) AuditStore() AuditStore { return AuditStore{l.db} }

// Save stores an audit, replacing the subject's previous audit.
func (s AuditStore) Save(ctx context.Context, repo, subject string, audit []byte) error {
	return s.db.exec(ctx, `
		INSERT INTO audits (repo, subject, data) VALUES ($1, $2, $3)
		ON CONFLICT (repo, subject) DO UPDATE SET data = excluded.data`,
		repo, subject, s.db.redact(string(audit)))
}

// Delete removes the audit of a subject, if there is one.
func (s AuditStore) Delete(ctx context.Context, repo, subject string) error {
	return s.db.exec(ctx, `DELETE FROM audits WHERE repo = $1 AND subject = $2`, repo, subject)
}

// Get returns the audit of a subject, or nil if there is none.
func (s AuditStore) Get(ctx context.Context, repo, subject string) ([]byte, error) {
	const query = `SELECT MAX(data) FROM audits WHERE repo = $1 AND subject = $2`
	var audit []byte
	err := s.db.pool.QueryRowContext(ctx, query, repo, subject).Scan(&audit)
	return audit, err
}

// List returns the audits of all subjects in a repository.
func (s AuditStore) List(ctx context.Context, repo string) ([][]byte, error) {
	return collect(ctx, s.db, scanValue[[]byte], `SELECT data FROM audits WHERE repo = $1`, repo)
}
