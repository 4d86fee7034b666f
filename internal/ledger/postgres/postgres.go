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

// maxStall is how long a call may go without sending or receiving anything. It is several times [MaxSilence], because
// a call may have to wait until the server has ended the transactions of frozen processes.
const maxStall = 4 * MaxSilence

// maxConns is the size of the ledger's connection pool.
const maxConns = 4

// takeWriteLock starts each transaction. It lets only one transaction write at a time, as SQLite does, which makes
// transactions serializable.
const takeWriteLock = `SELECT pg_advisory_xact_lock(hashtextextended('pawl ledger', 0))`

// Open returns the ledger at a database URL, and the locks on the same database. It creates the ledger's tables if
// necessary. The caller must close both the ledger and the locks.
func Open(ctx context.Context, url string, now func() time.Time) (*ledger.Ledger, *Locks, error) {
	return open(ctx, url, now, maxStall)
}

func open(ctx context.Context, url string, now func() time.Time, stall time.Duration) (*ledger.Ledger, *Locks, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's error is omitted because it may contain the password.
		return nil, nil, errors.New("`database` is not a URL like postgres://USER@HOST/NAME")
	}
	config.ConnectTimeout = MaxSilence
	locks := newLocks(config)
	// Without its locks, a run whose call has stalled is left for another process, and does not end as an error.
	watchdog := &watchdog{limit: stall, onStall: locks.endSession}
	config.DialFunc = watchdog.watch(config.DialFunc)
	config.AfterConnect = applySettings(ledgerSettings)
	l, err := openLedger(ctx, config, locks, now)
	if err != nil {
		locks.Close()
		return nil, nil, fmt.Errorf("the ledger on %s does not open: %w", config.Host, err)
	}
	watchdog.armed.Store(true) // Until now, a migration may have taken any time.
	return l, locks, nil
}

func openLedger(
	ctx context.Context, config *pgx.ConnConfig, locks *Locks, now func() time.Time,
) (*ledger.Ledger, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	if err := checkOwnSession(ctx, conn, locks); err != nil {
		return nil, err
	}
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
	db.SetConnMaxIdleTime(MaxSilence) // The driver may leave a read pending, which the watchdog would take for a stall.
	l, err := ledger.Open(ctx, db, engine, now)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return l, nil
}
