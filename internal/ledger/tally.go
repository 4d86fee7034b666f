package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"pawl/internal/run"
)

func grade(r run.Run) string {
	data, _ := json.Marshal(r.Profile()) // It has only numbers and flags.
	return string(data)
}

// Tallies counts a repository's runs that began at or after a time, and have ended. An owner with no loop is all of them.
func (l *Ledger) Tallies(ctx context.Context, owner Owner, since time.Time) ([]run.Tally, error) {
	if err := l.gradeOlder(ctx, owner.Repo); err != nil {
		return nil, err
	}
	const (
		sums = `COUNT(*), SUM(cost), SUM(input), SUM(output), SUM(cache_read), SUM(cache_write)`
	)
	wanted := `runs.repo = $1 AND outcome <> 'running' AND ($2 = '' OR runs.loop = $2) AND started >= $3`
	if owner.Loop != "" && !since.IsZero() {
		wanted = `runs.id IN (SELECT id FROM runs WHERE repo = $1 AND loop = $2 AND started >= $3) AND outcome <> 'running'` // They are few, and have their own index.
	}
	// Most runs deliver nothing, and are counted without a join.
	return collect(ctx, l.db, func(rows *sql.Rows) (t run.Tally, err error) {
		var grade []byte
		if err = rows.Scan(&grade, &t.Outcome, &t.Reason, &t.ProposalStatus, &t.Runs, &t.Cost, &t.Tokens.Input, &t.Tokens.Output, &t.Tokens.CacheRead, &t.Tokens.CacheWrite); err == nil {
			err = json.Unmarshal(grade, &t.Profile)
		}
		return t, err
	}, `SELECT grade, outcome, reason, '', `+sums+` FROM runs WHERE `+wanted+` AND branch = '' GROUP BY grade, outcome, reason
		UNION ALL
		SELECT grade, outcome, reason, COALESCE(fate, ''), `+sums+` FROM runs LEFT JOIN proposals ON proposals.repo = runs.repo AND proposals.branch = runs.branch
		WHERE `+wanted+` AND runs.branch <> '' GROUP BY grade, outcome, reason, fate`, owner.Repo, owner.Loop, max(0, since.UnixMicro()))
}

// gradeOlder grades the runs that were stored without.
func (l *Ledger) gradeOlder(ctx context.Context, repo string) error {
	older, err := collect(ctx, l.db, scanRun, selectRuns+`WHERE repo = $1 AND grade = '' AND outcome <> 'running'`, repo)
	if err != nil || len(older) == 0 {
		return err
	}
	return l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, r := range older {
			if _, err := tx.ExecContext(ctx, `UPDATE runs SET grade = $1 WHERE id = $2 AND grade = ''`, grade(r), r.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// Fates counts a repository's changes that were made at or after a time, by what became of them.
func (l *Ledger) Fates(ctx context.Context, owner Owner, since time.Time) (map[run.ProposalStatus]int, error) {
	fates := map[run.ProposalStatus]int{}
	_, err := collect(ctx, l.db, func(rows *sql.Rows) (fate run.ProposalStatus, err error) {
		var n int
		err = rows.Scan(&fate, &n)
		fates[fate] = n
		return fate, err
	}, `SELECT fate, COUNT(*) FROM proposals WHERE repo = $1 AND ($2 = '' OR loop = $2) AND made >= $3 AND loop NOT LIKE '% revert' GROUP BY fate`, owner.Repo, owner.Loop, max(0, since.UnixMicro()))
	return fates, err
}
