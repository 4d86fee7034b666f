package ledger

import (
	"context"
	"database/sql"
)

// Maintenance has the operations on the database as a unit: pruning, shrinking, copying and checking it.
type Maintenance struct {
	db *database
	// witness provides the names that error messages use for the ledger and its witness file.
	witness witness
}

// Maintenance returns the ledger's maintenance operations.
func (l *Ledger) Maintenance() Maintenance { return Maintenance{db: l.db, witness: l.witness} }

// Transact runs fn in a transaction, for a copy of the [Tables] to another database.
func (m Maintenance) Transact(ctx context.Context, fn func(context.Context, *sql.Tx) error) error {
	return m.db.transact(ctx, fn)
}

// Tables returns the names of the ledger's tables. Each table comes after the tables that it refers to.
func Tables() []string {
	return []string{
		"runs", "events", "charges", "packs", "spend", "green_bases",
		"pauses", "proposals", "memos", "audits", "slots", "notices",
	}
}
