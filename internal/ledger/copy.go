package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// Tables returns the names of the ledger's tables, each after those that it refers to.
func Tables() []string {
	return strings.Fields("runs events charges packs spend green_bases pauses proposals memos audits slots notices")
}

// CopyFrom copies another ledger, as it is at one moment, into this one, which must have no runs. It copies all or nothing, and returns the number of runs.
func (l *Ledger) CopyFrom(ctx context.Context, from *Ledger) (runs int, err error) {
	err = from.transact(ctx, func(ctx context.Context, source *sql.Tx) error {
		return l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
			count := func() error { return tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM runs`).Scan(&runs) }
			if err := count(); err != nil {
				return err
			} else if runs > 0 {
				return errors.New("the database has runs already, and ledgers are not merged: copy into an empty one")
			}
			for _, table := range Tables() {
				if err := copyTable(ctx, source, tx, table); err != nil {
					return fmt.Errorf("copying %s: %w", table, err)
				}
			}
			return count()
		})
	})
	return runs, err
}

func copyTable(ctx context.Context, from, to *sql.Tx, table string) error {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	var names, parameters []string
	var values []any
	for i, column := range columns {
		names, parameters = append(names, column.Name()), append(parameters, fmt.Sprint("$", i+1))
		values = append(values, map[string]any{"TEXT": new(string), "BIGINT": new(int64), "BOOLEAN": new(bool), "BYTEA": new([]byte)}[column.DatabaseTypeName()])
	}
	insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s) ON CONFLICT DO NOTHING`, table, strings.Join(names, ", "), strings.Join(parameters, ", "))
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return err
		} else if _, err := to.ExecContext(ctx, insert, values...); err != nil {
			return err
		}
	}
	return rows.Err()
}
