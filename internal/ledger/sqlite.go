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

// Commits are flushed, since a reservation must outlive a power cut. Each
// transaction takes the write lock at once, which makes it serializable.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"

// newFileOptions let [Ledger.Shrink] work without room for a second copy. On an existing file they would cost a write.
const newFileOptions = "&_pragma=auto_vacuum(INCREMENTAL)"

// OpenFile opens the SQLite ledger at an absolute path, and creates it if there has never been one.
// If the ledger has been deleted, emptied or rolled back, the error is a [*LostError].
func OpenFile(ctx context.Context, path string, now func() time.Time) (*Ledger, error) {
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("opening the ledger: %w", err)
	}
	defer lock.Close()

	options, w := sqliteOptions, witness{file: WitnessFile(path), ledger: path}
	// This comes before SQLite sees the file, because SQLite would discard a write-ahead log that has outlived it.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		if w.exists() {
			return nil, w.lost("is missing or empty, though it has been used")
		}
		options += newFileOptions
	}
	db := sql.OpenDB(connector((&url.URL{Scheme: "file", Path: path, RawQuery: options}).String()))
	db.SetMaxOpenConns(1)
	migrated := false
	backUp := func(ctx context.Context, format int64) error {
		migrated = true
		return backUpFile(ctx, db, path, format)
	}
	l, err := Open(ctx, db, Engine{Name: goose.DialectSQLite3, BackUp: backUp}, now)
	if err == nil {
		err = l.SetWitness(ctx, w.file, w.ledger)
	}
	if err == nil && migrated {
		_ = l.rewrite(ctx) // This prepares the file for a full disk. If there is no room now, Shrink tries again.
	}
	_, lost := errors.AsType[*LostError](err)
	switch {
	case err == nil:
		return l, nil
	case hasCode(err, sqlite3.SQLITE_CORRUPT), hasCode(err, sqlite3.SQLITE_NOTADB):
		err = damaged(w, err)
	case !lost:
		err = fmt.Errorf("the ledger %s does not open: %w", path, err)
	}
	return nil, errors.Join(err, db.Close())
}

func damaged(w witness, cause error) error {
	return fmt.Errorf("the ledger %s is damaged: %w. Restore the ledger, "+
		"or move it away and remove %s to continue without its history and spend", w.ledger, cause, w.file)
}

// hasCode reports whether err is an SQLite error with a primary result code.
func hasCode(err error, code int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == code
}

func withoutExt(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// WitnessFile returns the file that shows whether the SQLite ledger at a path has been lost.
func WitnessFile(path string) string { return withoutExt(path) + ".witness" }

// BackupDir returns the folder that holds the copies of an SQLite ledger that were made before its migrations.
func BackupDir(path string) string { return filepath.Join(filepath.Dir(path), "backups") }

// backUpFile copies the ledger to a file like backups/ledger-format-7.db, which appears only once it is complete.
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
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
