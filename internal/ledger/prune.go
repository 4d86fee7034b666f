package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/pressly/goose/v3"
	sqlite3 "modernc.org/sqlite/lib"

	"pawl/internal/run"
)

// noticeMemory is longer than any period, so that a notice is told once.
const noticeMemory = 40 * 24 * time.Hour

// errorGrace is how long a run with steps survives pruning after an error. A full disk is such an error, and pruning
// is its remedy, after which the user resumes the run.
const errorGrace = 24 * time.Hour

// ErrNoRoom says that the disk is too full for the ledger to shrink. The ledger still reuses the space itself.
var ErrNoRoom = errors.New("the disk has no room for the ledger to shrink")

const (
	// expired matches the runs that have been over since $2. A run that waits for the user is not over,
	// and neither is one with steps that an error has ended since $3.
	expired = `NOT pruned AND touched <= $2 AND outcome NOT IN ('running', 'waiting')
		AND NOT (outcome = 'error' AND touched > $3
			AND EXISTS (SELECT 1 FROM events WHERE run = runs.id AND kind = 'stepped'))`
	// ofPrunedRun matches the events and packs of pruned runs.
	ofPrunedRun = `run IN (SELECT id FROM runs WHERE pruned)`
	// clearsFindings matches a loop's last scan without work, if a run with work came before it.
	// That scan is how [Ledger.History] and [Ledger.Last] know that findings which come back are new.
	clearsFindings = `reason = 'no-work'
		AND NOT EXISTS (SELECT 1 FROM runs later WHERE later.repo = runs.repo AND later.loop = runs.loop
			AND later.started > runs.started AND later.reason = 'no-work')
		AND EXISTS (SELECT 1 FROM runs earlier WHERE earlier.repo = runs.repo AND earlier.loop = runs.loop
			AND earlier.started < runs.started AND earlier.outcome <> 'skipped')`
)

// Prune removes the events of runs that ended by a time, and returns the number of those runs. Their summaries and
// charges stay, except that a skipped run that no later run depends on is removed entirely.
//
// It works in batches, so that it needs little free space. If it is interrupted, the next call finishes the work.
func (l *Ledger) Prune(ctx context.Context, endedBy time.Time) (runs int, err error) {
	cutoff := endedBy.UnixMilli()
	marked, err := l.inBatches(ctx,
		`UPDATE runs SET pruned = TRUE WHERE id IN (SELECT id FROM runs WHERE `+expired+` LIMIT $1)`,
		cutoff, l.now().Add(-errorGrace).UnixMilli())
	if err != nil {
		return marked, err
	}
	for _, rows := range []struct {
		table, key, where string
		args              []any
	}{
		{"events", "run, seq", ofPrunedRun, nil},
		{"packs", "run, seq", ofPrunedRun, nil},
		{"memos", "repo, loop, name", `name IN (SELECT 'order ' || id FROM runs WHERE pruned)`, nil},
		{"runs", "id", `pruned AND outcome = 'skipped' AND id NOT IN (SELECT run FROM charges)
			AND NOT EXISTS (SELECT 1 FROM events WHERE run = runs.id) AND NOT (` + clearsFindings + `)`, nil},
		{"green_bases", "digest", `at <= $2`, []any{cutoff}},
		{"slots", "repo, loop, at", `at <= $2
			AND at < (SELECT MAX(at) FROM slots last WHERE last.repo = slots.repo AND last.loop = slots.loop)`, []any{cutoff}},
		{"notices", "key, webhook", `made <= $2`, []any{endedBy.Add(-noticeMemory).UnixMilli()}},
	} {
		statement := fmt.Sprintf(`DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT $1)`,
			rows.table, rows.key, rows.where)
		if _, err := l.inBatches(ctx, statement, rows.args...); err != nil {
			return marked, err
		}
	}
	return marked, nil
}

// inBatches repeats a statement that changes at most $1 rows until none is left, and returns the number of rows.
func (l *Ledger) inBatches(ctx context.Context, statement string, args ...any) (total int, err error) {
	err = l.repeat(ctx, func(size int64) (done bool, err error) {
		var changed int64
		err = l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
			result, err := tx.ExecContext(ctx, statement, append([]any{size}, args...)...)
			if err == nil {
				changed, err = result.RowsAffected()
			}
			return err
		})
		if err == nil {
			total += int(changed)
		}
		return changed < size, err
	})
	return total, err
}

// repeat calls batch until it is done. SQLite writes every change to its log first, so when the disk is full, repeat
// empties the log and continues with smaller batches.
func (l *Ledger) repeat(ctx context.Context, batch func(size int64) (done bool, err error)) error {
	for size, logEmpty := int64(4096), false; ctx.Err() == nil; {
		done, err := batch(size)
		if !diskFull(err) {
			if logEmpty = false; done || err != nil {
				return err
			}
			continue
		}
		if logEmpty {
			size /= 4
		}
		if checkpointErr := l.checkpoint(ctx); checkpointErr != nil || size == 0 {
			return errors.Join(err, checkpointErr)
		}
		logEmpty = true
	}
	return context.Cause(ctx)
}

// diskFull also accepts an I/O error, which is how SQLite reports a spent quota or a log index that cannot grow.
func diskFull(err error) bool {
	return hasCode(err, sqlite3.SQLITE_FULL) || hasCode(err, sqlite3.SQLITE_IOERR)
}

// checkpoint moves SQLite's write-ahead log into the database file, and gives the log's space back.
func (l *Ledger) checkpoint(ctx context.Context) error {
	_, err := l.db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}

// Unpruned returns the id and the repository of each run that has not been pruned.
func (l *Ledger) Unpruned(ctx context.Context) ([]run.Run, error) {
	return collect(ctx, l.db, func(rows *sql.Rows) (r run.Run, err error) {
		err = rows.Scan(&r.ID, &r.Repo)
		return r, err
	}, `SELECT id, repo FROM runs WHERE NOT pruned`)
}

// Shrink gives the space that pruning freed back to the disk. It returns [ErrNoRoom] if the disk is too full for that.
func (l *Ledger) Shrink(ctx context.Context) error {
	if l.engine.Name != goose.DialectSQLite3 {
		_, err := l.db.ExecContext(ctx, `VACUUM`)
		return err
	}
	var free, mode int64
	const pragmas = `SELECT freelist_count, auto_vacuum FROM pragma_freelist_count, pragma_auto_vacuum`
	const incremental = 2
	err := l.db.QueryRowContext(ctx, pragmas).Scan(&free, &mode)
	switch {
	case err != nil || free == 0:
	case mode == incremental:
		err = l.repeat(ctx, func(pages int64) (bool, error) {
			if _, err := l.db.ExecContext(ctx, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pages)); err != nil {
				return false, err
			}
			err := l.db.QueryRowContext(ctx, pragmas).Scan(&free, &mode)
			return free == 0, err
		})
	default:
		err = l.rewrite(ctx)
	}
	if err = errors.Join(err, l.checkpoint(ctx)); diskFull(err) {
		return fmt.Errorf("%w: %w", ErrNoRoom, err)
	}
	return err
}

// rewrite compacts an SQLite ledger and turns on incremental vacuum. It needs room for a copy of all that is kept.
func (l *Ledger) rewrite(ctx context.Context) error {
	if err := l.checkpoint(ctx); err != nil {
		return err
	}
	_, err := l.db.ExecContext(ctx, `PRAGMA auto_vacuum = INCREMENTAL; VACUUM`)
	return errors.Join(err, l.checkpoint(ctx))
}
