package ledger

import (
	"database/sql"
	"net/url"
	"os"
	"time"

	"github.com/pressly/goose/v3"
)

// PeekFile opens the SQLite ledger at an absolute path for a quick look. It creates and migrates nothing, and waits
// for no writer, so any query may fail.
func PeekFile(path string, now func() time.Time) (*Ledger, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	options := "mode=ro"
	// Even a reader would make the write-ahead log, and leave it behind. Without one, the file holds everything.
	if _, err := os.Stat(path + "-wal"); err != nil {
		options += "&immutable=1"
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	return &Ledger{db: db, engine: Engine{Name: goose.DialectSQLite3}, now: now}, nil
}
