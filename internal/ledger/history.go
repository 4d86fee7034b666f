package ledger

import (
	"context"

	"pawl/internal/run"
)

// History describes what a loop's earlier runs did with a work item.
type History struct {
	// Done is the loop's last successful run, if that run claimed this item.
	Done run.ID
	// Cleared is true if a scan has found no work since the loop's last successful run.
	Cleared bool
	// Last is the last run that claimed the item.
	Last run.ID
	// Waiting is a run that claimed the item and waits for the user.
	Waiting run.ID
	// Misses is the number of runs that gave up on the item since it was last done.
	// A run that ended in an error counts only if it cost money.
	Misses int
}

// History returns the history of a work item, from the runs that claimed it with [RunWriter.SetFingerprint].
// It leaves out child runs that had other work, and parents that had none, so that they hide no run that had the item.
func (l *Ledger) History(ctx context.Context, owner RepoLoop, item string) (History, error) {
	var h History
	err := l.db.pool.QueryRowContext(ctx, `
		WITH mine AS NOT MATERIALIZED (SELECT * FROM runs WHERE repo = $1 AND loop = $2
			AND (item = $3 OR parent = '' AND (item <> '' OR outcome <> 'done')))
		SELECT
			COALESCE((SELECT CASE WHEN item = $3 THEN id END FROM mine
				WHERE outcome = 'done' ORDER BY started DESC LIMIT 1), ''),
			COALESCE((SELECT reason = 'no-work' FROM mine
				WHERE outcome = 'done' OR reason = 'no-work' ORDER BY started DESC LIMIT 1), FALSE),
			COALESCE((SELECT id FROM mine WHERE item = $3 ORDER BY started DESC LIMIT 1), ''),
			(SELECT COALESCE(MAX(id), '') FROM mine WHERE item = $3 AND outcome = 'waiting' AND reason <> 'quota'),
			(SELECT COUNT(*) FROM mine WHERE item = $3
				AND (outcome IN ('failed', 'halted', 'violation') OR outcome = 'error' AND cost > 0)
				AND started > (SELECT COALESCE(MAX(started), 0) FROM mine WHERE item = $3 AND outcome = 'done'))`,
		owner.Repo, owner.Loop, item).Scan(&h.Done, &h.Cleared, &h.Last, &h.Waiting, &h.Misses)
	return h, err
}

// LastScan returns an owner's newest ended run that claimed a work item or whose scan found no work.
// Child runs do not count. It returns the zero Run if there is none.
func (l *Ledger) LastScan(ctx context.Context, owner RepoLoop) (run.Run, error) {
	runs, err := collect(ctx, l.db, scanRun, selectRuns+`
		WHERE repo = $1 AND loop = $2 AND parent = '' AND (item <> '' OR reason = 'no-work') AND outcome <> 'running'
		ORDER BY started DESC LIMIT 1`, owner.Repo, owner.Loop)
	if err != nil || len(runs) == 0 {
		return run.Run{}, err
	}
	return runs[0], nil
}
