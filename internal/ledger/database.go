package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"

	"pawl/internal/run"
	"pawl/internal/secret"
)

// database provides what every kind of record needs: transactions, redaction and a clock. It never changes.
type database struct {
	pool   *sql.DB
	engine Engine
	now    func() time.Time
	// discardWrites makes transactions succeed without running.
	discardWrites bool
	// secrets are removed from all text that is stored.
	secrets secret.Known
}

// txFunc is the body of a transaction.
type txFunc func(ctx context.Context, tx *sql.Tx) error

// querier is a connection pool or a transaction.
type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// transact commits all that fn does, or none of it. It ignores cancellation, because an interrupted run must still
// settle its charges and record how it ended.
func (db *database) transact(ctx context.Context, fn txFunc) error {
	if db.discardWrites {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	if db.engine.Begin != "" {
		if _, err := tx.ExecContext(ctx, db.engine.Begin); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	if err := fn(ctx, tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	return nil
}

// exec runs one statement as a transaction.
func (db *database) exec(ctx context.Context, statement string, args ...any) error {
	return db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}

// redact removes the secrets from plain text or JSON. Every column that is not a key or a number goes through it.
func (db *database) redact(value string) string {
	if len(db.secrets) > 0 && json.Valid([]byte(value)) && (value[0] == '{' || value[0] == '[') {
		return string(db.secrets.RedactJSON([]byte(value)))
	}
	return db.secrets.Redact(value)
}

// horizon returns [run.LatestValidTime] in milliseconds. Any later time was recorded under a wrong clock.
func (db *database) horizon() int64 { return run.LatestValidTime(db.now()).UnixMilli() }

func (db *database) isSQLite() bool { return db.engine.Name == goose.DialectSQLite3 }

type deferFlushKey struct{}

// deferFlush marks a transaction that need not be flushed to disk, because another write follows before Pawl acts on
// it. The transaction survives the death of the process at once, and a power cut once that next write is flushed.
func deferFlush(ctx context.Context) context.Context {
	return context.WithValue(ctx, deferFlushKey{}, true)
}

// eachRow runs a query and calls visit for each row.
func eachRow(ctx context.Context, db *database, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.pool.QueryContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("reading the ledger: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return fmt.Errorf("reading the ledger: %w", err)
		}
	}
	return rows.Err()
}

// collect runs a query and reads each row with scan. An empty result is not nil, so that its JSON is [].
func collect[T any](
	ctx context.Context, db *database, scan func(*sql.Rows) (T, error), query string, args ...any,
) ([]T, error) {
	items := []T{}
	add := func(rows *sql.Rows) error {
		item, err := scan(rows)
		items = append(items, item)
		return err
	}
	if err := eachRow(ctx, db, add, query, args...); err != nil {
		return nil, err
	}
	return items, nil
}

// scanValue reads a row that has one column.
func scanValue[T any](rows *sql.Rows) (T, error) {
	var value T
	err := rows.Scan(&value)
	return value, err
}
