// Package ledger is the database of runs, events and money.
//
// Three things hold at every commit. Events are only ever appended. A model
// call is charged its worst case before it is sent. A write names the run's
// epoch, so a process that has lost its run can neither reserve nor record.
//
// The SQL keeps to what SQLite and PostgreSQL have in common.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"

	"pawl/internal/secret"
)

// Ledger is safe for use by many goroutines and many processes.
type Ledger struct {
	db      *sql.DB
	engine  Engine
	now     func() time.Time
	witness witness
	created bool
	// discards means that writes succeed without being stored.
	discards bool
	// secrets are removed from all text that is stored.
	secrets secret.Known
}

// Engine is all that differs between databases.
type Engine struct {
	Name goose.Dialect
	// Begin, where set, starts each transaction.
	Begin string
	// Location is the host, port and database of a ledger on a server.
	Location string
	// BackUp keeps a copy of the ledger, which has the given format and is about to be migrated.
	BackUp func(ctx context.Context, format int64) error
}

// Open brings db's schema up to date and returns it as a ledger. The
// transactions of db must be serializable, and no other process may be inside
// Open for the same database.
func Open(ctx context.Context, db *sql.DB, engine Engine, now func() time.Time) (*Ledger, error) {
	created, err := migrate(ctx, db, engine)
	if err != nil {
		return nil, err
	}
	return &Ledger{db: db, engine: engine, now: now, created: created}, nil
}

// Created reports whether opening the ledger created it.
func (l *Ledger) Created() bool { return l.created }

// Discarding returns a view of the ledger for a dry run: reads work as usual, and writes succeed without being stored.
func (l *Ledger) Discarding() *Ledger {
	view := *l
	view.discards = true
	return &view
}

// Close closes the database.
func (l *Ledger) Close() error { return l.db.Close() }

// transact commits what fn does, or none of it. It ignores cancellation: a
// run that is interrupted must still settle and record.
func (l *Ledger) transact(ctx context.Context, fn func(context.Context, *sql.Tx) error) error {
	if l.discards {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	if l.engine.Begin != "" {
		_, err = tx.ExecContext(ctx, l.engine.Begin)
	}
	if err == nil {
		err = fn(ctx, tx)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("writing the ledger: %w", err)
	}
	return nil
}

type unflushedKey struct{}

// unflushed marks a write that another follows before anything is done because of it. It outlives
// the process at once, and a power cut with that next write, whose flush covers both.
func unflushed(ctx context.Context) context.Context {
	return context.WithValue(ctx, unflushedKey{}, true)
}

// exec is a transaction of one statement.
func (l *Ledger) exec(ctx context.Context, statement string, args ...any) error {
	return l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}

// querier is a database or a transaction.
type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// collect runs a query and reads each row with scan.
func collect[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("reading the ledger: %w", err)
	}
	defer rows.Close()
	items := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, fmt.Errorf("reading the ledger: %w", err)
		}
		items = append(items, item)
	}
	return items, rows.Err()
}
