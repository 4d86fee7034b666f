package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/pressly/goose/v3"
	sqlite3 "modernc.org/sqlite/lib"
)

// Probe checks that the ledger is intact, and that it accepts writes to every table. It changes nothing.
func (l *Ledger) Probe(ctx context.Context) error {
	if l.engine.Name == goose.DialectSQLite3 {
		var verdict string
		err := l.db.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict)
		switch {
		case hasCode(err, sqlite3.SQLITE_CORRUPT):
			return damaged(l.witness, err)
		case err != nil:
			return err
		case verdict != "ok":
			return damaged(l.witness, errors.New(strings.Join(strings.Fields(verdict), " ")))
		}
	}
	err := l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// A role's privileges are per table. The last two statements make the commit write to the disk.
		var statements []string
		for _, table := range Tables() {
			statements = append(statements, `INSERT INTO `+table+` SELECT * FROM `+table+` WHERE FALSE`)
		}
		for _, statement := range append(statements,
			`UPDATE runs SET stop = stop WHERE FALSE`,
			`INSERT INTO green_bases (digest, at) VALUES ('probe', 0)`,
			`DELETE FROM green_bases WHERE digest = 'probe'`,
		) {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the ledger %s cannot be written: %w", l.witness.ledger, err)
	}
	return nil
}
