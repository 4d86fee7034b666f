package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// sqliteOptions flush every commit, because a reservation must survive a power cut. They also make each transaction
// take the write lock when it begins, which makes transactions serializable.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"

// newFileOptions let [Maintenance.Shrink] work without room for a second copy of the file.
// They are used only for a new file, because on an existing file they would cost a write.
const newFileOptions = "&_pragma=auto_vacuum(INCREMENTAL)"

// OpenFile opens the SQLite ledger at an absolute path, and creates it if it has never existed.
// If the ledger has been deleted, emptied or rolled back, the error is a [*LostError].
func OpenFile(ctx context.Context, path string, now func() time.Time) (*Ledger, error) {
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("opening the ledger: %w", err)
	}
	defer lock.Close()

	w := witness{file: WitnessFile(path), ledgerName: path}
	options := sqliteOptions
	// This check comes before SQLite sees the file, because SQLite discards a write-ahead log that has no database.
	if isMissingOrEmpty(path) {
		if w.exists() {
			return nil, w.lostError("is missing or empty, though it has been used")
		}
		options += newFileOptions
	}
	db := sql.OpenDB(stmtCacheConnector{dsn: fileDSN(path, options)})
	db.SetMaxOpenConns(1)
	l, err := openSQLite(ctx, db, path, now)
	if err != nil {
		return nil, errors.Join(explainOpenError(err, w), db.Close())
	}
	return l, nil
}

// openSQLite migrates the database at path if necessary, and compares it with its witness file.
func openSQLite(ctx context.Context, db *sql.DB, path string, now func() time.Time) (*Ledger, error) {
	migrated := false
	backUp := func(ctx context.Context, format int64) error {
		migrated = true
		return backUpFile(ctx, db, path, format)
	}
	l, err := Open(ctx, db, Engine{Name: goose.DialectSQLite3, BackUp: backUp}, now)
	if err != nil {
		return nil, err
	}
	if err := l.SetWitness(ctx, WitnessFile(path), path); err != nil {
		return nil, err
	}
	if migrated {
		// Rewriting lets the file shrink later, even on a full disk. If there is no room now, Shrink tries again.
		_ = l.Maintenance().rewriteFile(ctx)
	}
	return l, nil
}

// explainOpenError adds the ledger's path to an error, and the remedy if the file is damaged.
func explainOpenError(err error, w witness) error {
	if hasCode(err, sqlite3.SQLITE_CORRUPT) || hasCode(err, sqlite3.SQLITE_NOTADB) {
		return w.damagedError(err)
	}
	if _, ok := errors.AsType[*LostError](err); ok {
		return err
	}
	return fmt.Errorf("the ledger %s does not open: %w", w.ledgerName, err)
}

// PeekFile opens the SQLite ledger at an absolute path for a quick read. It creates nothing, migrates nothing and does
// not wait for writers, so any query may fail.
func PeekFile(path string, now func() time.Time) (*Ledger, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	options := "mode=ro"
	// Even a reader would create the write-ahead log and leave it behind. If there is no log, the file is complete.
	if _, err := os.Stat(path + "-wal"); err != nil {
		options += "&immutable=1"
	}
	db, err := sql.Open("sqlite", fileDSN(path, options))
	if err != nil {
		return nil, err
	}
	return &Ledger{db: &database{pool: db, engine: Engine{Name: goose.DialectSQLite3}, now: now}}, nil
}

func fileDSN(path, options string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String()
}

func isMissingOrEmpty(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return info.Size() == 0
}

// hasCode reports whether err is an SQLite error with the given primary result code.
func hasCode(err error, code int) bool {
	sqliteErr, ok := errors.AsType[*sqlite.Error](err)
	return ok && sqliteErr.Code()&0xff == code
}

func withoutExt(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// WitnessFile returns the path of the witness file for the SQLite ledger at a path. See [Ledger.SetWitness].
func WitnessFile(path string) string { return withoutExt(path) + ".witness" }

// BackupDir returns the directory for the copies of an SQLite ledger that are made before its migrations.
func BackupDir(path string) string { return filepath.Join(filepath.Dir(path), "backups") }

// backUpFile copies the ledger to a file such as backups/ledger-format-7.db, which appears only once it is complete.
func backUpFile(ctx context.Context, db *sql.DB, path string, format int64) error {
	dir := BackupDir(path)
	backup := filepath.Join(dir, fmt.Sprintf("%s-format-%d.db", filepath.Base(withoutExt(path)), format))
	partial := backup + ".partial"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	defer file.Close()
	if _, err := db.ExecContext(ctx, `VACUUM INTO $1`, partial); err != nil {
		return fmt.Errorf("writing %s: %w", backup, err)
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(partial, backup); err != nil {
		return err
	}
	return syncDir(dir)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
