package ledger

import (
	"context"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
)

// stmtCacheConnector opens SQLite connections that cache their prepared statements, as pgx connections do.
// Without the cache, parsing takes a third of the time of a write.
type stmtCacheConnector struct{ dsn string }

func (stmtCacheConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c stmtCacheConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(c.dsn)
	if err != nil {
		return nil, err
	}
	return stmtCacheConn{sqliteConn: conn.(sqliteConn), statements: map[string]sqliteStmt{}}, nil
}

// sqliteConn is the part of the SQLite driver's connection that the ledger uses.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.SessionResetter
	driver.Validator
}

// sqliteStmt is the part of the SQLite driver's statement that the ledger uses.
type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// stmtCacheConn is a connection that prepares each query only once. That is safe because the ledger has a fixed set
// of queries, and reads each result before it runs the next query.
type stmtCacheConn struct {
	sqliteConn
	statements map[string]sqliteStmt
}

func (c stmtCacheConn) statement(query string) (sqliteStmt, error) {
	if stmt, ok := c.statements[query]; ok {
		return stmt, nil
	}
	stmt, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	c.statements[query] = stmt.(sqliteStmt)
	return c.statements[query], nil
}

func (c stmtCacheConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	stmt, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args)
}

func (c stmtCacheConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	stmt, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args)
}

func (c stmtCacheConn) Close() error {
	var err error
	for _, stmt := range c.statements {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}

// BeginTx starts a transaction. If [deferFlush] has marked ctx, flushing is off until the transaction ends.
func (c stmtCacheConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if ctx.Value(deferFlushKey{}) == nil {
		return c.sqliteConn.BeginTx(ctx, options)
	}
	restoreFlushing := func() error {
		if _, err := c.sqliteConn.ExecContext(ctx, `PRAGMA synchronous = FULL`, nil); err != nil {
			return errors.Join(err, driver.ErrBadConn) // No later write may use this connection.
		}
		return nil
	}
	if _, err := c.sqliteConn.ExecContext(ctx, `PRAGMA synchronous = NORMAL`, nil); err != nil {
		return nil, errors.Join(err, restoreFlushing())
	}
	tx, err := c.sqliteConn.BeginTx(ctx, options)
	if err != nil {
		return nil, errors.Join(err, restoreFlushing())
	}
	return unflushedTx{tx: tx, restoreFlushing: restoreFlushing}, nil
}

// unflushedTx is a transaction that turns flushing back on when it ends.
type unflushedTx struct {
	tx              driver.Tx
	restoreFlushing func() error
}

func (t unflushedTx) Commit() error { return errors.Join(t.tx.Commit(), t.restoreFlushing()) }

func (t unflushedTx) Rollback() error { return errors.Join(t.tx.Rollback(), t.restoreFlushing()) }
