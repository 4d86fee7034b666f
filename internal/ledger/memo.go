package ledger

import (
	"context"
	"database/sql"
)

// Memo returns what a loop has noted under a name, or "".
func (l *Ledger) Memo(ctx context.Context, owner Owner, name string) (value string, err error) {
	err = l.db.QueryRowContext(ctx, `SELECT COALESCE(MAX(value), '') FROM memos WHERE repo = $1 AND loop = $2 AND name = $3`, owner.Repo, owner.Loop, name).Scan(&value)
	return value, err
}

// SetMemo notes a value.
func (l *Ledger) SetMemo(ctx context.Context, owner Owner, name, value string) error {
	return l.exec(ctx, `INSERT INTO memos (repo, loop, name, value) VALUES ($1, $2, $3, $4) ON CONFLICT (repo, loop, name) DO UPDATE SET value = excluded.value`,
		owner.Repo, owner.Loop, name, l.redact(value))
}

// Memos returns the values of the memos whose names start with a prefix, in order of name.
func (l *Ledger) Memos(ctx context.Context, owner Owner, prefix string) ([]string, error) {
	return collect(ctx, l.db, func(rows *sql.Rows) (value string, err error) {
		err = rows.Scan(&value)
		return value, err
	}, `SELECT value FROM memos WHERE repo = $1 AND loop = $2 AND name >= $3 AND name < $3 || '~' ORDER BY name`, owner.Repo, owner.Loop, prefix)
}
