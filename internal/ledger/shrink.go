package ledger

import (
	"context"
	"errors"
	"fmt"

	sqlite3 "modernc.org/sqlite/lib"
)

// ErrDiskFull means that the disk is too full for the ledger to shrink. The ledger still reuses its free pages itself.
var ErrDiskFull = errors.New("the disk has no room for the ledger to shrink")

// maxBatchSize is the number of rows or pages that one transaction handles while the disk has room.
const maxBatchSize = 4096

// Shrink returns the space that pruning freed to the file system. It returns [ErrDiskFull] if the disk is too full.
func (m Maintenance) Shrink(ctx context.Context) error {
	if !m.db.isSQLite() {
		_, err := m.db.pool.ExecContext(ctx, `VACUUM`)
		return err
	}
	err := errors.Join(m.releaseFreePages(ctx), m.truncateLog(ctx))
	if isDiskFull(err) {
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	}
	return err
}

// releaseFreePages removes the unused pages from an SQLite file.
func (m Maintenance) releaseFreePages(ctx context.Context) error {
	free, incremental, err := m.vacuumState(ctx)
	if err != nil || free == 0 {
		return err
	}
	if !incremental {
		return m.rewriteFile(ctx)
	}
	return m.inBatches(ctx, func(pages int64) (done bool, err error) {
		if _, err := m.db.pool.ExecContext(ctx, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pages)); err != nil {
			return false, err
		}
		free, _, err := m.vacuumState(ctx)
		return free == 0, err
	})
}

// vacuumState returns the number of unused pages in an SQLite file, and whether incremental vacuum is on.
func (m Maintenance) vacuumState(ctx context.Context) (freePages int64, incremental bool, err error) {
	const (
		query           = `SELECT freelist_count, auto_vacuum FROM pragma_freelist_count, pragma_auto_vacuum`
		incrementalMode = 2
	)
	var mode int
	err = m.db.pool.QueryRowContext(ctx, query).Scan(&freePages, &mode)
	return freePages, mode == incrementalMode, err
}

// rewriteFile compacts an SQLite file and turns on incremental vacuum. It needs room for a copy of all the data.
func (m Maintenance) rewriteFile(ctx context.Context) error {
	if err := m.truncateLog(ctx); err != nil {
		return err
	}
	_, err := m.db.pool.ExecContext(ctx, `PRAGMA auto_vacuum = INCREMENTAL; VACUUM`)
	return errors.Join(err, m.truncateLog(ctx))
}

// truncateLog moves SQLite's write-ahead log into the database file, and frees the log's space.
func (m Maintenance) truncateLog(ctx context.Context) error {
	_, err := m.db.pool.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}

// inBatches calls batch until it reports that it is done. SQLite writes every change to its log first, so when the
// disk is full, inBatches empties the log and tries again. If that is not enough, it continues with smaller batches.
func (m Maintenance) inBatches(ctx context.Context, batch func(size int64) (done bool, err error)) error {
	size := int64(maxBatchSize)
	logIsEmpty := false
	for ctx.Err() == nil {
		done, err := batch(size)
		switch {
		case isDiskFull(err):
			if logIsEmpty {
				size /= 4
			}
			if truncateErr := m.truncateLog(ctx); truncateErr != nil || size == 0 {
				return errors.Join(err, truncateErr)
			}
			logIsEmpty = true
		case done || err != nil:
			return err
		default:
			logIsEmpty = false
		}
	}
	return context.Cause(ctx)
}

// isDiskFull reports whether err means that the disk is full. An I/O error counts, because that is how SQLite reports
// an exhausted quota or a log index that cannot grow.
func isDiskFull(err error) bool {
	return hasCode(err, sqlite3.SQLITE_FULL) || hasCode(err, sqlite3.SQLITE_IOERR)
}
