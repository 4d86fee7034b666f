package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"pawl/internal/ledger"
)

// backUp copies the ledger into a schema of the same database, such as public_format_7. The copy is a complete ledger
// of that format, so renaming the schema restores it. The copy stays on the server because a worker's disk is
// disposable.
func backUp(ctx context.Context, conn *pgx.Conn, format int64) error {
	var schema string
	if err := conn.QueryRow(ctx, `SELECT current_schema()`).Scan(&schema); err != nil {
		return err
	}
	backup := pgx.Identifier{fmt.Sprintf("%s_format_%d", schema, format)}.Sanitize()
	// An existing copy is from a migration that failed, and the ledger may have been used since.
	if _, err := conn.Exec(ctx, `DROP SCHEMA IF EXISTS `+backup+` CASCADE; CREATE SCHEMA `+backup); err != nil {
		return fmt.Errorf("making the schema %s, for which the role needs CREATE on the database: %w", backup, err)
	}
	config := conn.Config()
	config.AfterConnect = applySettings(ledgerSettings + `; SET search_path = ` + backup)
	db := stdlib.OpenDB(*config)
	defer db.Close()
	if err := ledger.CreateSchema(ctx, db, goose.DialectPostgres, format); err != nil {
		return err
	}
	// The snapshot makes the copy consistent while workers of the older version still write.
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		for _, table := range ledger.Tables() {
			if err := copyTable(ctx, tx, table, backup+"."+table); err != nil {
				return fmt.Errorf("copying %s: %w", table, err)
			}
		}
		return nil
	})
}

// copyTable copies the rows of a table. It does nothing if the target does not exist, because an older format does not
// have every table.
func copyTable(ctx context.Context, tx pgx.Tx, source, target string) error {
	var exists bool
	if err := tx.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL`, target).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		return nil
	}
	_, err := tx.Exec(ctx, `INSERT INTO `+target+` SELECT * FROM `+source)
	return err
}
