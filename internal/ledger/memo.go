package ledger

import (
	"context"
	"database/sql"
)

// Memo returns the value of a memo, or "" if it is not set. A memo is a named string that an owner keeps between runs.
func (l *Ledger) Memo(ctx context.Context, owner RepoLoop, name string) (string, error) {
	return readMemo(ctx, l.db, owner, name)
}

// SetMemo sets the value of a memo.
func (l *Ledger) SetMemo(ctx context.Context, owner RepoLoop, name, value string) error {
	return writeMemo(ctx, l.db, owner, name, value)
}

// DeleteMemo removes a memo.
func (l *Ledger) DeleteMemo(ctx context.Context, owner RepoLoop, name string) error {
	return l.db.exec(ctx, `DELETE FROM memos WHERE repo = $1 AND loop = $2 AND name = $3`, owner.Repo, owner.Loop, name)
}

// Memos returns the values of the memos whose names start with a prefix, sorted by name.
func (l *Ledger) Memos(ctx context.Context, owner RepoLoop, prefix string) ([]string, error) {
	return collect(ctx, l.db, scanValue[string],
		`SELECT value FROM memos WHERE repo = $1 AND loop = $2 AND name >= $3 AND name < $3 || '~' ORDER BY name`,
		owner.Repo, owner.Loop, prefix)
}

// MemoByOwner returns the value of a memo for each owner that has set it.
func (l *Ledger) MemoByOwner(ctx context.Context, name string) (map[RepoLoop]string, error) {
	values := map[RepoLoop]string{}
	add := func(rows *sql.Rows) error {
		var owner RepoLoop
		var value string
		err := rows.Scan(&owner.Repo, &owner.Loop, &value)
		values[owner] = value
		return err
	}
	err := eachRow(ctx, l.db, add, `SELECT repo, loop, value FROM memos WHERE name = $1 AND value <> ''`, name)
	return values, err
}

func readMemo(ctx context.Context, db *database, owner RepoLoop, name string) (string, error) {
	var value string
	err := db.pool.QueryRowContext(ctx,
		`SELECT COALESCE(MAX(value), '') FROM memos WHERE repo = $1 AND loop = $2 AND name = $3`,
		owner.Repo, owner.Loop, name).Scan(&value)
	return value, err
}

func writeMemo(ctx context.Context, db *database, owner RepoLoop, name, value string) error {
	return db.exec(ctx, `
		INSERT INTO memos (repo, loop, name, value) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repo, loop, name) DO UPDATE SET value = excluded.value`,
		owner.Repo, owner.Loop, name, db.redact(value))
}
