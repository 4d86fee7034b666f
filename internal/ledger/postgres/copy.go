package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"pawl/internal/ledger"
)

// Copy copies a snapshot of an SQLite ledger into a ledger that has no runs. It copies everything or nothing, and
// returns the number of runs.
func Copy(ctx context.Context, to, from *ledger.Ledger) (int, error) {
	var runs int
	err := from.Maintenance().Transact(ctx, func(ctx context.Context, source *sql.Tx) error {
		return to.Maintenance().Transact(ctx, func(ctx context.Context, target *sql.Tx) (err error) {
			runs, err = copyLedger(ctx, source, target)
			return err
		})
	})
	return runs, err
}

func copyLedger(ctx context.Context, source, target *sql.Tx) (int, error) {
	existing, err := countRuns(ctx, target)
	if err != nil {
		return 0, err
	}
	if existing > 0 {
		return 0, errors.New("the database has runs already, and ledgers are not merged: copy into an empty one")
	}
	for _, table := range ledger.Tables() {
		if err := copyRows(ctx, source, target, table); err != nil {
			return 0, fmt.Errorf("copying %s: %w", table, err)
		}
	}
	return countRuns(ctx, target)
}

func countRuns(ctx context.Context, tx *sql.Tx) (int, error) {
	var runs int
	err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM runs`).Scan(&runs)
	return runs, err
}

func copyRows(ctx context.Context, source, target *sql.Tx, table string) error {
	rows, err := source.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	var names, placeholders []string
	var values []any
	for i, column := range columns {
		names = append(names, column.Name())
		placeholders = append(placeholders, fmt.Sprint("$", i+1))
		values = append(values, newScanTarget(column))
	}
	insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s) ON CONFLICT DO NOTHING`,
		table, strings.Join(names, ", "), strings.Join(placeholders, ", "))
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return err
		}
		if _, err := target.ExecContext(ctx, insert, values...); err != nil {
			return err
		}
	}
	return rows.Err()
}

// newScanTarget returns a pointer to a Go value of the column's declared type. The type matters because SQLite
// returns booleans as integers, which PostgreSQL rejects. For an unknown type it returns nil, which fails the scan.
func newScanTarget(column *sql.ColumnType) any {
	switch column.DatabaseTypeName() {
	case "TEXT":
		return new(string)
	case "BIGINT":
		return new(int64)
	case "BOOLEAN":
		return new(bool)
	case "BYTEA":
		return new([]byte)
	default:
		return nil
	}
}
