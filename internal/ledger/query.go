package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"pawl/internal/run"
)

const selectRuns = `SELECT summary, pruned, cost, unbilled > 0, input, output, cache_read, cache_write,
	COALESCE((SELECT fate FROM proposals WHERE proposals.repo = runs.repo AND proposals.branch = runs.branch), '') FROM runs `

func scanRun(rows *sql.Rows) (run.Run, error) {
	var (
		r, columns run.Run
		summary    []byte
	)
	t := &columns.Tokens
	if err := rows.Scan(&summary, &columns.Pruned, &columns.Cost, &columns.Estimated, &t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &columns.ProposalStatus); err != nil {
		return r, err
	}
	err := json.Unmarshal(summary, &r)
	r.Pruned, r.Cost, r.Estimated, r.Tokens, r.ProposalStatus = columns.Pruned, columns.Cost, columns.Estimated, columns.Tokens, columns.ProposalStatus
	return r, err
}

// ErrNoRun says that no run has an id.
var ErrNoRun = errors.New("there is no run")

// Find returns the one run whose id starts with prefix.
func (l *Ledger) Find(ctx context.Context, prefix run.ID) (run.Run, error) {
	runs, err := collect(ctx, l.db, scanRun, selectRuns+`WHERE id >= $1 AND id < $1 || '~' LIMIT 2`, strings.ToLower(string(prefix)))
	switch {
	case err != nil:
		return run.Run{}, err
	case len(runs) == 0 || prefix == "":
		return run.Run{}, fmt.Errorf("%w %q: `pawl runs` lists them", ErrNoRun, prefix)
	case len(runs) > 1:
		return run.Run{}, fmt.Errorf("more than one run starts with %q: give more of the id", prefix)
	}
	return runs[0], nil
}

// Runs returns up to limit runs, newest first. An empty field of owner matches all.
func (l *Ledger) Runs(ctx context.Context, owner Owner, limit int) ([]run.Run, error) {
	return l.Page(ctx, Page{Owner: owner, Limit: limit})
}

// Running returns the runs that have not ended, whether or not their process lives.
func (l *Ledger) Running(ctx context.Context) ([]run.Run, error) {
	return collect(ctx, l.db, scanRun, selectRuns+`WHERE outcome = 'running'`)
}

// Events returns a run's events in order, from the one that follows the number after.
func (l *Ledger) Events(ctx context.Context, id run.ID, after int64) ([]run.Event, error) {
	return collect(ctx, l.db, func(rows *sql.Rows) (e run.Event, err error) {
		var (
			at   int64
			data []byte
		)
		if err := rows.Scan(&e.Seq, &at, &e.Task, &e.Round, &e.Step, &e.Iteration, &e.Kind, &data); err != nil {
			return e, err
		}
		e.At = time.UnixMilli(at).UTC()
		e.Data, err = run.DecodeEventData(e.Kind, data)
		return e, err
	}, `SELECT seq, at, task, round, step, attempt, kind, data FROM events WHERE run = $1 AND seq > $2 ORDER BY seq`, id, after)
}

// History is what a loop's earlier runs made of an item of work.
type History struct {
	// Done is the loop's last done run, if that run had this very item.
	Done run.ID
	// Cleared means that a scan has found nothing since that run.
	Cleared bool
	// Last is the last run that had the item.
	Last run.ID
	// Waiting is a run that has the item and waits for a person.
	Waiting run.ID
	// Misses counts the runs that gave up on the item since it was last done.
	// An error is no miss unless it cost money.
	Misses int
}

// History looks up an item among the runs that claimed it.
func (l *Ledger) History(ctx context.Context, owner Owner, item string) (History, error) {
	var h History
	err := l.db.QueryRowContext(ctx, `
		WITH mine AS NOT MATERIALIZED (SELECT * FROM runs WHERE repo = $1 AND loop = $2)
		SELECT
			COALESCE((SELECT CASE WHEN item = $3 THEN id END FROM mine WHERE outcome = 'done' ORDER BY started DESC LIMIT 1), ''),
			COALESCE((SELECT reason = 'no-work' FROM mine WHERE outcome = 'done' OR reason = 'no-work' ORDER BY started DESC LIMIT 1), FALSE),
			COALESCE((SELECT id FROM mine WHERE item = $3 ORDER BY started DESC LIMIT 1), ''),
			(SELECT COALESCE(MAX(id), '') FROM mine WHERE item = $3 AND outcome = 'waiting' AND reason <> 'quota'),
			(SELECT COUNT(*) FROM mine WHERE item = $3
				AND (outcome IN ('failed', 'halted', 'violation') OR outcome = 'error' AND cost > 0)
				AND started > (SELECT COALESCE(MAX(started), 0) FROM mine WHERE item = $3 AND outcome = 'done'))`,
		owner.Repo, owner.Loop, item).Scan(&h.Done, &h.Cleared, &h.Last, &h.Waiting, &h.Misses)
	return h, err
}

// Last returns an owner's newest run that took on what its scan found, or whose scan found nothing. It has no id if there is none.
func (l *Ledger) Last(ctx context.Context, owner Owner) (run.Run, error) {
	runs, err := collect(ctx, l.db, scanRun, selectRuns+`WHERE repo = $1 AND loop = $2 AND (item <> '' OR reason = 'no-work') AND outcome <> 'running' ORDER BY started DESC LIMIT 1`, owner.Repo, owner.Loop)
	if len(runs) == 0 {
		return run.Run{}, err
	}
	return runs[0], err
}

// OutOfQuota returns an owner's runs that wait for their quota.
func (l *Ledger) OutOfQuota(ctx context.Context, owner Owner) ([]run.Run, error) {
	return collect(ctx, l.db, scanRun, selectRuns+`WHERE repo = $1 AND loop = $2 AND reason = 'quota'`, owner.Repo, owner.Loop)
}
