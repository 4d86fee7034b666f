package query

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/served"
	"pawl/internal/stats"
)

const (
	// recentRuns is how many runs appear beside a loop in the list of loops.
	recentRuns = 14
	// detailRows is how many slots and runs appear in a loop's details.
	detailRows = 20
	// scoredRuns is how many of a loop's latest runs its scorecard counts.
	scoredRuns = 1000
)

// Dashboard answers questions about the repositories that a service serves. It is safe for concurrent use.
type Dashboard struct {
	Home   *home.Home
	Ledger *ledger.Ledger
	Repos  *served.Set
	// Dir is the directory in which the service was started.
	Dir string
}

// ServedLoop is a loop as its default branch declares it.
type ServedLoop struct {
	// Repo is the name of the loop's repository.
	Repo string `json:"repo"`
	LoopStatus
	// EffectiveLevel is the level of the loop's last run that did any work, if there has been one.
	EffectiveLevel run.Level `json:"effective_level,omitempty"`
	Zone           string    `json:"timezone"`
	// Recent lists the latest runs, newest first.
	Recent []ledger.RunOutcome `json:"recent"`
}

// Loops returns up to limit loops from an offset, and the total number of loops.
func (d Dashboard) Loops(ctx context.Context, offset, limit int) (loops []ServedLoop, total int, err error) {
	user, _ := d.Home.LoadUser() // Each run reports a broken configuration.
	pauses, err := d.Ledger.PauseStore().Reasons(ctx)
	if err != nil {
		return nil, 0, err
	}
	loops = []ServedLoop{}
	for _, repo := range d.Repos.All() {
		for _, loop := range repo.Loops {
			total++
			if total <= offset || len(loops) >= limit {
				continue
			}
			described, err := d.describeLoop(ctx, repo, loop, user, pauses)
			if err != nil {
				return nil, 0, err
			}
			loops = append(loops, described)
		}
	}
	return loops, total, nil
}

func (d Dashboard) describeLoop(
	ctx context.Context, repo served.Repo, loop served.Loop, user config.User, pauses map[ledger.RepoLoop]string,
) (ServedLoop, error) {
	owner := repo.Owner(loop.Name)
	s := ServedLoop{Repo: repo.Name, LoopStatus: newLoopStatus(loop.Loop, user), Zone: loop.Schedule.Zone().String()}
	s.setDeclaration(loop.Loop)
	s.Paused = cmp.Or(pauses[owner], pauses[ledger.RepoLoop{}])
	if loop.Err != nil {
		s.Error = loop.Err.Error()
		s.NextRun = time.Time{}
	} else {
		s.Error = cmp.Or(repo.Error, d.Repos.Blocker(owner))
	}
	err := s.readSpend(ctx, d.Ledger, owner)
	if err != nil {
		return s, err
	}
	if s.Recent, err = d.Ledger.Stats().RecentOutcomes(ctx, owner, 0, recentRuns); err != nil {
		return s, err
	}
	for _, recent := range s.Recent {
		if recent.Outcome == run.Done || recent.Outcome == run.Failed {
			r, err := d.Ledger.Find(ctx, recent.ID)
			s.EffectiveLevel = r.Level
			return s, err
		}
	}
	return s, nil
}

// LoopDetails is a served loop with its declaration and its history.
type LoopDetails struct {
	ServedLoop
	File      string          `json:"file"`
	Branch    string          `json:"branch"`
	Source    string          `json:"source"`
	Scorecard stats.Scorecard `json:"scorecard"`
	Slots     []run.Slot      `json:"slots"`
	Runs      []run.Run       `json:"runs"`
}

// Loop returns the details of one served loop.
func (d Dashboard) Loop(ctx context.Context, repoName, loopName string) (LoopDetails, error) {
	repo, loop, err := d.Repos.FindLoop(repoName, loopName)
	if err != nil {
		return LoopDetails{}, err
	}
	details := LoopDetails{File: loop.File, Branch: repo.Branch, Source: config.LoopSource(repo.Dir, loop.Loop)}
	user, _ := d.Home.LoadUser() // Each run reports a broken configuration.
	pauses, err := d.Ledger.PauseStore().Reasons(ctx)
	if err != nil {
		return details, err
	}
	if details.ServedLoop, err = d.describeLoop(ctx, repo, loop, user, pauses); err != nil {
		return details, err
	}
	owner := repo.Owner(loopName)
	if details.Slots, err = d.Ledger.SlotStore().List(ctx, owner, detailRows); err != nil {
		return details, err
	}
	if details.Runs, err = d.Ledger.Runs(ctx, owner, detailRows); err != nil {
		return details, err
	}
	oldestScored, err := d.Ledger.Stats().RecentOutcomes(ctx, owner, scoredRuns-1, 1)
	if err != nil {
		return details, err
	}
	var since time.Time
	if len(oldestScored) > 0 {
		since = oldestScored[0].Started
	}
	details.Scorecard, err = score(ctx, d.Ledger, owner, since)
	return details, err
}

// Runs returns a page of runs. The page's repository may be a name or a key.
func (d Dashboard) Runs(ctx context.Context, filter ledger.Filter) ([]run.Run, error) {
	if repo, ok := d.Repos.Lookup(filter.Repo); ok {
		filter.Repo = repo.Key
	}
	return d.Ledger.List(ctx, filter)
}

// FindRun returns the summary of the run whose ID starts with prefix, or a [served.NotFoundError].
func FindRun(ctx context.Context, l *ledger.Ledger, prefix run.ID) (run.Run, error) {
	r, err := l.Find(ctx, prefix)
	return r, markNotFound(err)
}

// CatchUp brings a record up to date. A new record needs only its ID.
func (d Dashboard) CatchUp(ctx context.Context, record *runlog.Record) error {
	return markNotFound(runlog.CatchUp(ctx, d.Ledger, record))
}

// CurrentChildren returns a run's child runs as they are now. The run itself knows only how each has ended under it,
// and nothing of one that is running.
func (d Dashboard) CurrentChildren(ctx context.Context, parent run.Run) []run.ChildRun {
	children := slices.Clone(parent.Children)
	for i := range children {
		if now, err := d.Ledger.Find(ctx, children[i].ID); err == nil {
			children[i].Ending, children[i].Cost, children[i].URL = now.Ending, now.Cost, now.URL
		}
	}
	return children
}

func markNotFound(err error) error {
	if errors.Is(err, ledger.ErrNoRun) {
		return served.NotFoundError{Err: err}
	}
	return err
}

// WriteDiff is like the function [WriteDiff], in a session of its own.
func (d Dashboard) WriteDiff(ctx context.Context, w io.Writer, r runlog.Record) error {
	s := d.Home.Session(d.Dir, "")
	defer s.Release()
	return WriteDiff(ctx, s, w, r)
}
