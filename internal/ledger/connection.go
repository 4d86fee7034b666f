package ledger

import (
	"context"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
)

// connector opens SQLite connections that keep their prepared statements, as pgx's do. Parsing them anew is a third of a write's work.
type connector string

func (connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(string(c))
	if err != nil {
		return nil, err
	}
	return keeping{conn.(connection), map[string]statement{}}, nil
}

type connection interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// keeping has one statement for each text. The ledger has a fixed set of those, and reads each result before it asks for the next.
type keeping struct {
	connection
	statements map[string]statement
}

func (k keeping) prepared(query string) (statement, error) {
	if k.statements[query] == nil {
		s, err := k.Prepare(query)
		if err != nil {
			return nil, err
		}
		k.statements[query] = s.(statement)
	}
	return k.statements[query], nil
}

func (k keeping) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := k.prepared(query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (k keeping) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := k.prepared(query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}

func (k keeping) Close() (err error) {
	for _, s := range k.statements {
		err = errors.Join(err, s.Close())
	}
	return errors.Join(err, k.connection.Close())
}

// BeginTx leaves out the flush of a transaction that [unflushed] has marked.
func (k keeping) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if ctx.Value(unflushedKey{}) == nil {
		return k.connection.BeginTx(ctx, options)
	}
	restore := func() error {
		if _, err := k.connection.ExecContext(ctx, `PRAGMA synchronous = FULL`, nil); err != nil {
			return errors.Join(err, driver.ErrBadConn) // No later write may use this connection.
		}
		return nil
	}
	_, err := k.connection.ExecContext(ctx, `PRAGMA synchronous = NORMAL`, nil)
	var tx driver.Tx
	if err == nil {
		tx, err = k.connection.BeginTx(ctx, options)
	}
	if err != nil {
		return nil, errors.Join(err, restore())
	}
	return restoring{tx, restore}, nil
}

type restoring struct {
	tx      driver.Tx
	restore func() error
}

func (r restoring) Commit() error { return errors.Join(r.tx.Commit(), r.restore()) }

func (r restoring) Rollback() error { return errors.Join(r.tx.Rollback(), r.restore()) }
