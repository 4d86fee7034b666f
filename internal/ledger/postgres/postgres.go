// Package postgres stores the ledger on a PostgreSQL server, and provides locks to the machines that share it.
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

// MaxSilence is how long a process may be silent before the server ends its sessions, which releases the process's
// locks and rolls back its transaction.
const MaxSilence = 10 * time.Second

// maxConns is the size of the ledger's connection pool.
const maxConns = 4

// takeWriteLock starts each transaction. It lets only one transaction write at a time, as SQLite does, which makes
// transactions serializable.
const takeWriteLock = `SELECT pg_advisory_xact_lock(hashtextextended('pawl ledger', 0))`

// Open returns the ledger at a database URL, and the locks on the same database. It creates the ledger's tables if
// necessary. The caller must close both the ledger and the locks.
func Open(ctx context.Context, url string, now func() time.Time) (*ledger.Ledger, *Locks, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's error is omitted because it may contain the password.
		return nil, nil, errors.New("`database` is not a URL like postgres://USER@HOST/NAME")
	}
	config.ConnectTimeout = MaxSilence
	config.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(MaxSilence.Milliseconds())
	locks := newLocks(config)
	l, err := openLedger(ctx, config, now)
	if err != nil {
		locks.Close()
		return nil, nil, fmt.Errorf("the ledger on %s does not open: %w", config.Host, err)
	}
	return l, locks, nil
}

func openLedger(ctx context.Context, config *pgx.ConnConfig, now func() time.Time) (*ledger.Ledger, error) {
	config.AfterConnect = applySettings
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	// Only one process at a time may migrate the schema. Closing conn releases this lock.
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtextextended('pawl schema', 0))`); err != nil {
		return nil, err
	}
	if err := checkServer(ctx, conn); err != nil {
		return nil, err
	}
	database := cmp.Or(config.Database, config.User) // The server's default is the user's name.
	engine := ledger.Engine{
		Name:     goose.DialectPostgres,
		Begin:    takeWriteLock,
		Location: fmt.Sprintf("%s:%d/%s", strings.ToLower(config.Host), config.Port, database),
		BackUp:   func(ctx context.Context, format int64) error { return backUp(ctx, conn, format) },
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(maxConns)
	db.SetMaxIdleConns(maxConns)
	l, err := ledger.Open(ctx, db, engine, now)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return l, nil
}
