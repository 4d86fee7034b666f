// Package ledger is the database of runs, events and money.
//
// Three invariants are true at every commit:
//
//   - Events are only ever appended.
//   - A model call is charged its worst-case cost before it is sent.
//   - Every write for a run checks the run's epoch, a counter that rises whenever another process takes the run over.
//     A process that has lost its run can therefore neither reserve money nor record events.
//
// A [Ledger] starts and finds runs, and a [RunWriter] writes one run. Each other kind of record has a small type, such
// as [SlotStore], that a method of Ledger returns.
//
// The SQL uses only what SQLite and PostgreSQL have in common.
package ledger

import (
	"context"
	"database/sql"
	"time"

	"github.com/pressly/goose/v3"

	"pawl/internal/secret"
)

// Ledger is an open ledger. It is safe for use by many goroutines and many processes.
type Ledger struct {
	db      *database
	witness witness
	created bool
}

// Engine describes everything that differs between database systems.
type Engine struct {
	Name goose.Dialect
	// Begin is a statement that runs at the start of each transaction. It may be empty.
	Begin string
	// Location is the host, port and database of a ledger on a server.
	Location string
	// BackUp saves a copy of the ledger, which has the given format and is about to be migrated.
	BackUp func(ctx context.Context, format int64) error
}

// RepoLoop is the repository and the loop that a run, a charge or another record belongs to.
type RepoLoop struct{ Repo, Loop string }

// Open brings the schema of db up to date and returns db as a ledger. The transactions of db must be serializable,
// and no other process may be inside Open for the same database.
func Open(ctx context.Context, db *sql.DB, engine Engine, now func() time.Time) (*Ledger, error) {
	created, err := migrate(ctx, db, engine)
	if err != nil {
		return nil, err
	}
	return &Ledger{db: &database{pool: db, engine: engine, now: now}, created: created}, nil
}

// Created reports whether opening the ledger created it.
func (l *Ledger) Created() bool { return l.created }

// Location returns the host, port and database of a ledger on a server. Unlike the server's URL, the location stays
// the same when a password or an option changes, so it can be used to name the ledger's witness file.
func (l *Ledger) Location() string { return l.db.engine.Location }

// Discarding returns a view of the ledger for a dry run: reads work as usual, and writes succeed without being stored.
func (l *Ledger) Discarding() *Ledger {
	db := *l.db
	db.discardWrites = true
	return &Ledger{db: &db, witness: l.witness, created: l.created}
}

// Redacting returns a view of the ledger that also removes the given secrets from all the text that it stores.
// The view shares its connections with l, so only one of the two needs to be closed.
func (l *Ledger) Redacting(secrets secret.Known) *Ledger {
	db := *l.db
	db.secrets = db.secrets.With(secrets...)
	return &Ledger{db: &db, witness: l.witness, created: l.created}
}

// Close closes the database.
func (l *Ledger) Close() error { return l.db.pool.Close() }
