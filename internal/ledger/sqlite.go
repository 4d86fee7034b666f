package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
)

// Commits are flushed, since a reservation must outlive a power cut. Each
// transaction takes the write lock at once, which makes it serializable.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"

// OpenFile opens the SQLite ledger at an absolute path, and creates it if need be.
func OpenFile(ctx context.Context, path string, now func() time.Time) (*Ledger, error) {
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("opening the ledger: %w", err)
	}
	defer lock.Close()

	db := sql.OpenDB(connector((&url.URL{Scheme: "file", Path: path, RawQuery: sqliteOptions}).String()))
	db.SetMaxOpenConns(1)
	l, err := Open(ctx, db, Engine{Name: goose.DialectSQLite3}, now)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the ledger %s does not open: %w", path, err), db.Close())
	}
	return l, nil
}
