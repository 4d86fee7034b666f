package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"pawl/internal/run"
)

// noticeRetention is how much longer than runs notices are kept. It exceeds the longest period of a cap, so that the
// user is notified only once in a period.
const noticeRetention = 40 * 24 * time.Hour

// errorGrace is how long a run with steps survives pruning after it ends in an error. A full disk is such an error,
// and the user fixes it by pruning and then resumes the run.
const errorGrace = 24 * time.Hour

// These are SQL conditions.
const (
	// isExpired matches the runs that were over by $2. A run that waits for the user is not over, and neither is a run
	// with steps that ended in an error after $3.
	isExpired = `NOT pruned AND touched <= $2 AND outcome NOT IN ('running', 'waiting')
		AND NOT (outcome = 'error' AND touched > $3
			AND EXISTS (SELECT 1 FROM events WHERE run = runs.id AND kind = 'stepped'))`
	// ofPrunedRun matches the events and packs of pruned runs.
	ofPrunedRun = `run IN (SELECT id FROM runs WHERE pruned)`
	// clearsFindings matches a loop's last scan without work, if a run with work came before it.
	// That scan is how [Ledger.History] and [Ledger.LastScan] know that findings which come back are new.
	clearsFindings = `reason = 'no-work' AND parent = ''
		AND NOT EXISTS (SELECT 1 FROM runs later WHERE later.repo = runs.repo AND later.loop = runs.loop
			AND later.started > runs.started AND later.reason = 'no-work' AND later.parent = '')
		AND EXISTS (SELECT 1 FROM runs earlier WHERE earlier.repo = runs.repo AND earlier.loop = runs.loop
			AND earlier.started < runs.started AND earlier.outcome <> 'skipped')`
	// isDisposable matches the pruned runs that were skipped, cost nothing, and mean nothing to later runs.
	isDisposable = `pruned AND outcome = 'skipped' AND id NOT IN (SELECT run FROM charges)
		AND NOT EXISTS (SELECT 1 FROM events WHERE run = runs.id) AND NOT (` + clearsFindings + `)`
	// isOldSlot matches the slots up to $2, except for the last slot of each loop.
	isOldSlot = `at <= $2
		AND at < (SELECT MAX(at) FROM slots last WHERE last.repo = slots.repo AND last.loop = slots.loop)`
)

// deletion describes the rows that pruning removes from one table.
type deletion struct {
	table string
	// key lists the columns of the table's primary key.
	key   string
	where string
	// args are the values of $2 and later placeholders in where.
	args []any
}

// statement returns SQL that deletes at most $1 of the rows.
func (d deletion) statement() string {
	return fmt.Sprintf(`DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT $1)`,
		d.table, d.key, d.where)
}

// Prune removes the events of the runs that ended by a time, and returns the number of those runs. Their summaries and
// charges remain, except that a skipped run that no later run depends on is removed entirely.
//
// Prune works in batches, so that it needs little free space. If it is interrupted, the next call finishes the work.
func (m Maintenance) Prune(ctx context.Context, endedBy time.Time) (int, error) {
	cutoff := endedBy.UnixMilli()
	pruned, err := m.execInBatches(ctx,
		`UPDATE runs SET pruned = TRUE WHERE id IN (SELECT id FROM runs WHERE `+isExpired+` LIMIT $1)`,
		cutoff, m.db.now().Add(-errorGrace).UnixMilli())
	if err != nil {
		return pruned, err
	}
	noticeCutoff := endedBy.Add(-noticeRetention).UnixMilli()
	for _, d := range []deletion{
		{table: "events", key: "run, seq", where: ofPrunedRun},
		{table: "packs", key: "run, seq", where: ofPrunedRun},
		{table: "memos", key: "repo, loop, name", where: `name IN (SELECT 'order ' || id FROM runs WHERE pruned)`},
		{table: "runs", key: "id", where: isDisposable},
		{table: "green_bases", key: "digest", where: `at <= $2`, args: []any{cutoff}},
		{table: "slots", key: "repo, loop, at", where: isOldSlot, args: []any{cutoff}},
		{table: "notices", key: "key, webhook", where: `made <= $2`, args: []any{noticeCutoff}},
	} {
		if _, err := m.execInBatches(ctx, d.statement(), d.args...); err != nil {
			return pruned, err
		}
	}
	return pruned, nil
}

// execInBatches repeats a statement that changes at most $1 rows, until no row is left to change.
// It returns the number of rows that were changed.
func (m Maintenance) execInBatches(ctx context.Context, statement string, args ...any) (int, error) {
	var total int
	err := m.inBatches(ctx, func(size int64) (done bool, err error) {
		var changed int64
		err = m.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
			result, err := tx.ExecContext(ctx, statement, append([]any{size}, args...)...)
			if err != nil {
				return err
			}
			changed, err = result.RowsAffected()
			return err
		})
		if err != nil {
			return false, err
		}
		total += int(changed)
		return changed < size, nil
	})
	return total, err
}

// Unpruned returns the runs that have not been pruned. Only their ID and Repo fields are set.
func (m Maintenance) Unpruned(ctx context.Context) ([]run.Run, error) {
	scan := func(rows *sql.Rows) (r run.Run, err error) {
		err = rows.Scan(&r.ID, &r.Repo)
		return r, err
	}
	return collect(ctx, m.db, scan, `SELECT id, repo FROM runs WHERE NOT pruned`)
}
