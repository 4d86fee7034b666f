package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// maxStatusRuns limits the runs in a status. It does not limit the cost.
const maxStatusRuns = 10_000

// Status sums up all repositories.
type Status struct {
	// Needs has the most serious first. It does not depend on Since.
	Needs   []Need    `json:"needs"`
	Running []run.Run `json:"running"`
	// Runs lists the runs that have started or continued since that time, newest first.
	Runs []run.Run `json:"runs"`
	// Cost is what the model calls since that time have cost.
	Cost run.Money `json:"cost_usd"`
	// Estimated means that part of Cost is a worst-case estimate.
	Estimated bool `json:"estimated"`
	// Unmetered counts the runs whose agents used their own login, so that Cost lacks their calls.
	Unmetered int       `json:"unmetered_runs,omitempty"`
	Since     time.Time `json:"since"`
	// Paused says why all runs are paused, if they are.
	Paused string `json:"paused,omitempty"`
}

// ReadStatus returns what needs the user, what is running, and what has been done and spent since a time.
func ReadStatus(ctx context.Context, advisor Advisor, since time.Time) (Status, error) {
	s := Status{Since: since.UTC()}
	l, err := advisor.Home.Ledger(ctx)
	if err != nil {
		return s, err
	}
	if s.Running, err = l.Running(ctx); err != nil {
		return s, err
	}
	if s.Runs, err = l.ActiveSince(ctx, since, maxStatusRuns); err != nil {
		return s, err
	}
	if s.Cost, err = l.SpentSince(ctx, since); err != nil {
		return s, err
	}
	for _, r := range s.Runs {
		s.Estimated = s.Estimated || r.Estimated
		if r.Unmetered && !r.OnlyChildren {
			s.Unmetered++
		}
	}

	finder := needFinder{ledger: l, advisor: advisor, repoName: func(key string) string { return key }}
	if s.Needs, err = finder.runs(ctx); err != nil {
		return s, err
	}
	pauses, err := l.PauseStore().Reasons(ctx)
	if err != nil {
		return s, err
	}
	s.Paused = pauses[ledger.RepoLoop{}]
	delete(pauses, ledger.RepoLoop{})
	byName := func(a, b ledger.RepoLoop) int {
		return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Loop, b.Loop))
	}
	for _, owner := range slices.SortedFunc(maps.Keys(pauses), byName) {
		s.Needs = append(s.Needs, finder.pause(owner, pauses[owner]))
	}
	s.Needs, err = finder.appendReviews(ctx, s.Needs, "")
	return s, err
}
