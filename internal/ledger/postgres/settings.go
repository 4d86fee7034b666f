package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// ledgerSettings override the defaults of the server, the database and the role wherever the ledger depends on them.
var ledgerSettings = fmt.Sprintf(`
	-- At a stricter level, a transaction takes its snapshot before it gets the ledger's lock,
	-- and so misses the reservations that were made while it waited.
	SET default_transaction_isolation = 'read committed';
	-- A reservation must survive a crash, and a failover to a synchronous standby. Only remote_apply is stronger.
	SELECT set_config('synchronous_commit', 'on', false)
	WHERE current_setting('synchronous_commit') <> 'remote_apply';
	-- Every write waits for the ledger's lock, including a stop and a pause, and a migration may be slow.
	-- Servers before version 17 have no transaction_timeout.
	SELECT set_config(name, '0', false) FROM pg_settings
	WHERE name IN ('lock_timeout', 'statement_timeout', 'transaction_timeout');
	-- The session that holds the schema's lock is idle during a migration.
	SET idle_session_timeout = 0;
	-- A process that is frozen or cut off must not keep the ledger's lock.
	SET idle_in_transaction_session_timeout = %d`, MaxSilence.Milliseconds())

// lockSettings make the server take its locks away from a silent process.
var lockSettings = fmt.Sprintf(`SET idle_session_timeout = %d`, MaxSilence.Milliseconds())

// applySettings uses statements and not the parameters of the connection, which a pooler refuses or drops.
func applySettings(statements string) pgconn.AfterConnectFunc {
	return func(ctx context.Context, conn *pgconn.PgConn) error { return conn.Exec(ctx, statements).Close() }
}

// checkOwnSession returns an error if two connections share a session, as they do behind a pooler in transaction mode.
// Two processes could then hold the same lock. A busy pooler may happen to pass the check.
func checkOwnSession(ctx context.Context, conn *pgx.Conn, locks *Locks) error {
	// Such a pooler may also reject prepared statements.
	const simple = pgx.QueryExecModeSimpleProtocol
	var backend int64
	if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, simple).Scan(&backend); err != nil {
		return err
	}
	locks.mu.Lock()
	defer locks.mu.Unlock()
	shared, err := locks.queryBool(`SELECT pg_backend_pid() = $1`, simple, backend)
	if shared {
		return errors.New("a pooler shares sessions among its clients, and Pawl's locks belong to sessions: " +
			"set `pool_mode = session`, or connect directly")
	}
	return err
}

// checkServer returns an error if a setting that a session cannot override is unsafe for the ledger.
func checkServer(ctx context.Context, conn *pgx.Conn) error {
	var sortsByBytes, flushes bool
	var otherSchema string // This is set if the ledger's tables exist, but not in the current schema.
	err := conn.QueryRow(ctx, `
		WITH ledgers AS (SELECT schemaname FROM pg_tables WHERE tablename = 'green_bases')
		SELECT 'Z' < 'a' AND 'z' < '~', current_setting('fsync')::boolean,
			(SELECT COALESCE(MIN(schemaname::text), '') FROM ledgers
				WHERE NOT EXISTS (SELECT FROM ledgers WHERE schemaname = current_schema()))`,
	).Scan(&sortsByBytes, &flushes, &otherSchema)
	switch {
	case err != nil:
		return err
	case !sortsByBytes:
		return errors.New("the database must order text by its bytes: " +
			"make it with `createdb --template=template0 --locale=C --encoding=UTF8`")
	case !flushes:
		return errors.New("the server has `fsync = off`, so a power cut could erase recorded spend: turn fsync on")
	case otherSchema != "":
		return fmt.Errorf("the database has a ledger in the schema %q, and a second one would split the caps: "+
			"put that schema first in the role's search_path", otherSchema)
	}
	return nil
}
