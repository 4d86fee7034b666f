package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// ErrNoRun means that no run has the given ID.
var ErrNoRun = errors.New("there is no run")

// selectRuns starts a query whose rows [scanRun] reads.
const selectRuns = `SELECT summary, pruned, dismissed, stop AND outcome = 'running',
	cost, children_cost, unbilled > 0, input, output, cache_read, cache_write,
	COALESCE((SELECT fate FROM proposals WHERE proposals.repo = runs.repo AND proposals.branch = runs.branch), '')
	FROM runs `

// scanRun decodes a run's summary, and adds the values that are stored in columns because no event changes them.
func scanRun(rows *sql.Rows) (run.Run, error) {
	var summary []byte
	var columns run.Run
	err := rows.Scan(&summary, &columns.Pruned, &columns.Dismissed, &columns.Stopping,
		&columns.Cost, &columns.ChildrenCost, &columns.Estimated,
		&columns.Tokens.Input, &columns.Tokens.Output, &columns.Tokens.CacheRead, &columns.Tokens.CacheWrite,
		&columns.ProposalStatus)
	if err != nil {
		return run.Run{}, err
	}
	var r run.Run
	if err := json.Unmarshal(summary, &r); err != nil {
		return run.Run{}, err
	}
	r.Pruned = columns.Pruned
	r.Dismissed = columns.Dismissed
	r.Stopping = columns.Stopping
	r.Cost = columns.Cost + columns.ChildrenCost
	r.ChildrenCost = columns.ChildrenCost
	r.Estimated = columns.Estimated
	r.Tokens = columns.Tokens
	r.ProposalStatus = columns.ProposalStatus
	return r, nil
}

// Find returns the one run whose ID starts with prefix.
func (l *Ledger) Find(ctx context.Context, prefix run.ID) (run.Run, error) {
	runs, err := collect(ctx, l.db, scanRun,
		selectRuns+`WHERE id >= $1 AND id < $1 || '~' LIMIT 2`, strings.ToLower(string(prefix)))
	switch {
	case err != nil:
		return run.Run{}, err
	case len(runs) == 0 || prefix == "":
		return run.Run{}, fmt.Errorf("%w %q: %s lists them", ErrNoRun, prefix, text.Command("runs"))
	case len(runs) > 1:
		return run.Run{}, fmt.Errorf("more than one run starts with %q: give more of the id", prefix)
	}
	return runs[0], nil
}

// Filter selects runs. An empty field matches all runs.
type Filter struct {
	RepoLoop
	Outcome run.Outcome
	Reason  run.Reason
	// NotSuperseded omits the runs that a later run of the same loop has superseded. A child run supersedes none,
	// and a run that only looks after pull requests supersedes only others like it. A skipped run supersedes if it
	// found no work, or if its scan worked where the earlier run's had failed. Nothing supersedes a run whose change is
	// open, because what it has done since its delivery was asked for by a person.
	NotSuperseded bool
	// MayResume omits the runs that neither broke off nor have a time at which to resume.
	MayResume bool
	// NotDismissed omits the runs that the user has dismissed.
	NotDismissed bool
	// NoLoop selects the runs that do not belong to a loop.
	NoLoop bool
	// HasAttempts selects the runs that had a ladder or several attempts.
	HasAttempts bool
	// OnlyBenchmarks selects the runs of [run.KindBench], and NoTrials omits their child runs.
	OnlyBenchmarks, NoTrials bool
	// OldestFirst reverses the order, and so makes Limit keep the oldest matches.
	OldestFirst bool
	// Since selects the runs that began at or after this time.
	Since time.Time
	// Before selects the runs that began before this time.
	Before time.Time
	// Limit is the maximum number of runs. It must be set.
	Limit int
}

// List returns the runs that match a filter, newest first.
func (l *Ledger) List(ctx context.Context, filter Filter) ([]run.Run, error) {
	before := int64(math.MaxInt64)
	if !filter.Before.IsZero() {
		before = filter.Before.UnixMicro()
	}
	where := `WHERE ` + equalsUnlessEmpty("repo", "$1", filter.Repo) +
		` AND ` + equalsUnlessEmpty("loop", "$2", filter.Loop) +
		` AND ` + equalsUnlessEmpty("outcome", "$3", string(filter.Outcome)) +
		` AND started >= $4 AND started < $5`
	if filter.NotDismissed {
		where += ` AND NOT dismissed`
	}
	if filter.NoLoop {
		where += ` AND loop = ''`
	}
	if filter.HasAttempts {
		where += ` AND grade LIKE '%"a":true%'`
	}
	if filter.OnlyBenchmarks {
		where += ` AND loop = '' AND parent = '' AND summary LIKE '{"id":"' || id || '","kind":"bench"%'`
	}
	if filter.NoTrials {
		where += ` AND grade NOT LIKE '%"tier":"trial"%'`
	}
	order := ` ORDER BY started DESC`
	if filter.OldestFirst {
		order = ` ORDER BY started`
	}
	if filter.MayResume {
		where += ` AND (summary LIKE '%"resume_at"%' OR summary LIKE '%"broken_off"%')`
	} else if filter.NotSuperseded {
		// Only the newest 400 matches are examined, so that the query stays fast in a large ledger.
		where = `WHERE id IN (SELECT id FROM runs ` + where + ` ORDER BY started DESC LIMIT 400)`
	}
	if filter.NotSuperseded {
		where += `
			AND (loop = '' OR EXISTS (SELECT 1 FROM proposals
				WHERE proposals.repo = runs.repo AND proposals.branch = runs.branch AND fate = 'open'
			) OR NOT EXISTS (SELECT 1 FROM runs later
				WHERE later.repo = runs.repo AND later.loop = runs.loop AND later.started > runs.started
					AND later.parent = '' AND later.id <> runs.parent AND (NOT later.maintenance OR runs.maintenance)
					AND (later.outcome <> 'skipped' OR later.reason = 'no-work'
						OR runs.reason = 'scan' AND later.reason NOT IN ('paused', 'busy'))))`
	}
	return collect(ctx, l.db, scanRun, selectRuns+where+` AND ($6 = '' OR reason = $6)`+order+` LIMIT $7`,
		filter.Repo, filter.Loop, filter.Outcome, sinceMicro(filter.Since), before, filter.Reason, filter.Limit)
}

// equalsUnlessEmpty returns an SQL condition that compares a column with a placeholder, or that is always true if the
// placeholder's value is empty. Choosing here, instead of with OR in the query, lets the database use an index.
func equalsUnlessEmpty(column, placeholder, value string) string {
	if value == "" {
		return placeholder + ` = ''`
	}
	return column + ` = ` + placeholder
}

// sinceMicro returns a lower bound on a time in microseconds. The zero time becomes 0, which matches everything.
func sinceMicro(t time.Time) int64 { return max(0, t.UnixMicro()) }

// Runs returns up to limit runs, newest first. An empty field of owner matches all runs.
func (l *Ledger) Runs(ctx context.Context, owner RepoLoop, limit int) ([]run.Run, error) {
	return l.List(ctx, Filter{RepoLoop: owner, Limit: limit})
}

// OfProposal returns the runs that delivered to a proposal or worked on its pull request, oldest first.
func (l *Ledger) OfProposal(ctx context.Context, p run.Proposal) ([]run.Run, error) {
	// The bound on the time lets the database use an index. The first run may have waited long before it delivered.
	since := p.Created.AddDate(0, -3, 0)
	runs, err := collect(ctx, l.db, scanRun, selectRuns+`WHERE repo = $1 AND loop = $2 AND started >= $3
		AND (branch = $4 OR $5 <> '' AND started >= $6 AND summary LIKE '%' || $5 || '%') ORDER BY started`,
		p.Repo, p.Loop, sinceMicro(since), p.Branch, p.URL, sinceMicro(p.Created))
	return slices.DeleteFunc(runs, func(r run.Run) bool {
		return r.Branch != p.Branch && (p.URL == "" || r.WorkURL != p.URL)
	}), err
}

// Running returns the runs that have not ended, whether or not their processes are alive.
func (l *Ledger) Running(ctx context.Context) ([]run.Run, error) {
	return collect(ctx, l.db, scanRun, selectRuns+`WHERE outcome = 'running'`)
}

// OutOfQuota returns an owner's runs that wait for their quota to be renewed.
func (l *Ledger) OutOfQuota(ctx context.Context, owner RepoLoop) ([]run.Run, error) {
	return collect(ctx, l.db, scanRun,
		selectRuns+`WHERE repo = $1 AND loop = $2 AND reason = 'quota'`, owner.Repo, owner.Loop)
}

// Events returns the events of a run whose numbers are greater than after, in order.
func (l *Ledger) Events(ctx context.Context, id run.ID, after int64) ([]run.Event, error) {
	return collect(ctx, l.db, scanEvent,
		`SELECT seq, at, task, round, step, attempt, kind, data FROM events WHERE run = $1 AND seq > $2 ORDER BY seq`,
		id, after)
}

// Spec returns the spec with which a run was last admitted. It is empty if the run has been pruned.
func (l *Ledger) Spec(ctx context.Context, id run.ID) (run.Spec, error) {
	events, err := collect(ctx, l.db, scanEvent, `SELECT seq, at, task, round, step, attempt, kind, data FROM events
		WHERE run = $1 AND kind = $2 ORDER BY seq DESC LIMIT 1`, id, run.Admitted{}.Kind())
	if err != nil || len(events) == 0 {
		return run.Spec{}, err
	}
	admitted, _ := events[0].Data.(run.Admitted)
	return admitted.Spec, nil
}

func scanEvent(rows *sql.Rows) (e run.Event, err error) {
	var at int64
	var data []byte
	if err := rows.Scan(&e.Seq, &at, &e.Task, &e.Round, &e.Step, &e.Iteration, &e.Kind, &data); err != nil {
		return run.Event{}, err
	}
	e.At = time.UnixMilli(at).UTC()
	e.Data, err = run.DecodeEventData(e.Kind, data)
	return e, err
}
