// Package postgres keeps the ledger, and the locks of those who share it, on PostgreSQL.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"pawl/internal/ledger"
)

// MaxSilence is how long a process may be silent before the server ends its sessions, and with them its locks and its transaction.
const MaxSilence = 10 * time.Second

// begin makes one transaction write at a time, as with SQLite, which makes them serializable.
const begin = `SELECT pg_advisory_xact_lock(hashtextextended('pawl ledger', 0))`

// Open returns the ledger at an address, which it creates if need be, and its locks. Closing the locks lets go of them.
func Open(ctx context.Context, address string, now func() time.Time) (*ledger.Ledger, *Locks, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, nil, errors.New("`database` is not an address like postgres://USER@HOST/NAME") // The error may hold the password.
	}
	config.ConnectTimeout = MaxSilence
	config.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(MaxSilence.Milliseconds())
	locks := newLocks(config)
	l, err := open(ctx, config, now)
	if err != nil {
		locks.Close()
		return nil, nil, fmt.Errorf("the ledger on %s does not open: %w", config.Host, err)
	}
	return l, locks, nil
}

func open(ctx context.Context, config *pgx.ConnConfig, now func() time.Time) (*ledger.Ledger, error) {
	config.AfterConnect = applySettings
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtextextended('pawl schema', 0))`); err != nil {
		return nil, err
	}
	if err := checkServer(ctx, conn); err != nil {
		return nil, err
	}
	database := cmp.Or(config.Database, config.User) // The server's default is the user's name.
	location := fmt.Sprintf("%s:%d/%s", strings.ToLower(config.Host), config.Port, database)
	engine := ledger.Engine{Name: goose.DialectPostgres, Begin: begin, Location: location}
	engine.BackUp = func(ctx context.Context, format int64) error { return backUp(ctx, conn, format) }
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	l, err := ledger.Open(ctx, db, engine, now)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return l, nil
}
