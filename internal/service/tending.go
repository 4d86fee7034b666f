package service

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"pawl/internal/app"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/schedule"
	"pawl/internal/served"
)

const (
	// tendInterval is how often the open pull requests of a loop, or of a repository's goals, are looked at.
	tendInterval = 5 * time.Minute
	// retryNeedsAfter is how long the same needs are left alone after a run could not deal with them, for example
	// because a cap was spent.
	retryNeedsAfter = time.Hour
)

// tending decides when to look after open pull requests.
type tending struct {
	life   *lifetime
	ledger *ledger.Ledger
	repos  *served.Set
	// once is true for a service that looks only once, and so cannot leave anything for later.
	once bool
	// throwaway is true if the ledger may be lost. A loop may then spend only in its slots, each within its share.
	throwaway bool

	mu sync.Mutex
	// tried has the time at which a run was last started for some needs, by their digest.
	tried map[string]time.Time
}

// due returns a look at the pull requests of each loop that has any, and at those of each repository's goals.
func (t *tending) due() (due []dueRun) {
	for _, repo := range t.repos.All() {
		proposals, err := t.ledger.ProposalStore().List(t.life.ctx, repo.Key)
		t.life.warn("pull requests could not be read", err)
		seen := map[string]bool{}
		for _, p := range proposals {
			isOpenPull := p.Status == run.ProposalOpen && p.Number != 0
			if !isOpenPull || seen[p.Loop] || p.Loop != "" && (t.throwaway || !repo.HasValidLoop(p.Loop)) {
				continue
			}
			seen[p.Loop] = true
			req := app.TendRequest{Loop: &p.Loop, Polling: !t.once, ShouldStart: t.shouldStart}
			due = append(due, dueRun{
				name:       "looking after the pull requests of " + p.Repo + " " + cmp.Or(p.Loop, "(goals)"),
				owner:      repo.Owner(p.Loop),
				kind:       schedule.Maintenance,
				retryDelay: tendInterval,
				start: func(a *app.App, watch runlog.Watcher) ([]run.Run, error) {
					tended, err := a.Tend(t.life.ctx, req, watch)
					return tended.Runs, err
				},
			})
		}
	}
	return due
}

func (t *tending) shouldStart(digest string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tried == nil {
		t.tried = map[string]time.Time{}
	}
	maps.DeleteFunc(t.tried, func(_ string, at time.Time) bool { return time.Since(at) > retryNeedsAfter })
	_, isRecent := t.tried[digest]
	if !isRecent {
		t.tried[digest] = time.Now()
	}
	return !isRecent
}
