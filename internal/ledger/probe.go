package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"
)

// Probe checks that the ledger is intact, and that it accepts writes to every table. It changes nothing.
func (m Maintenance) Probe(ctx context.Context) error {
	if m.db.isSQLite() {
		if err := m.checkIntegrity(ctx); err != nil {
			return err
		}
	}
	if err := m.db.transact(ctx, probeWrites); err != nil {
		return fmt.Errorf("the ledger %s cannot be written: %w", m.witness.ledgerName, err)
	}
	return nil
}

// checkIntegrity runs SQLite's own check of the database file.
func (m Maintenance) checkIntegrity(ctx context.Context) error {
	var verdict string
	err := m.db.pool.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict)
	switch {
	case hasCode(err, sqlite3.SQLITE_CORRUPT):
		return m.witness.damagedError(err)
	case err != nil:
		return err
	case verdict != "ok":
		return m.witness.damagedError(errors.New(strings.Join(strings.Fields(verdict), " ")))
	}
	return nil
}

// probeWrites runs writes that leave the data as it is.
func probeWrites(ctx context.Context, tx *sql.Tx) error {
	var statements []string
	// A role's privileges are granted per table.
	for _, table := range Tables() {
		statements = append(statements, `INSERT INTO `+table+` SELECT * FROM `+table+` WHERE FALSE`)
	}
	statements = append(statements,
		`UPDATE runs SET stop = stop WHERE FALSE`,
		// These two statements make the commit write to the disk.
		`INSERT INTO green_bases (digest, at) VALUES ('probe', 0)`,
		`DELETE FROM green_bases WHERE digest = 'probe'`,
	)
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
