package query

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/inbox"
	"pawl/internal/ledger"
	"pawl/internal/project"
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
	// chartRuns is how many of a loop's latest runs its chart shows.
	chartRuns = 100
	// scoredRuns is how many of a loop's latest runs its scorecard counts.
	scoredRuns = 1000
)

// Dashboard answers questions about the repositories that a service serves. It is safe for concurrent use.
type Dashboard struct {
	Home   *home.Home
	Ledger *ledger.Ledger
	Repos  *served.Set
	Inbox  inbox.Inbox
	// dir is the directory in which the service was started.
	dir    string
	levels *levels
}

// NewDashboard returns the dashboard of a service that was started in dir.
func NewDashboard(h *home.Home, l *ledger.Ledger, repos *served.Set, dir string) Dashboard {
	return Dashboard{
		Home:   h,
		Ledger: l,
		Repos:  repos,
		Inbox:  newInbox(Advisor{Home: h}, l, repos),
		dir:    dir,
		levels: &levels{home: h, byRepo: map[string]*repoLevels{}},
	}
}

// MainlineMoved tells the dashboard that a newer commit of a repository's mainline has been seen.
func (d Dashboard) MainlineMoved(repo string) { d.levels.forget(repo) }

// ServedLoop is a loop as its default branch declares it.
type ServedLoop struct {
	// Repo is the name of the loop's repository.
	Repo string `json:"repo"`
	LoopStatus
	// EffectiveLevel is the level that the next run would have. It is empty if the declarations have an error.
	EffectiveLevel run.Level `json:"effective_level,omitempty"`
	Zone           string    `json:"timezone"`
	// Recent lists the latest runs, newest first.
	Recent []ledger.RunOutcome `json:"recent"`
	// Wait changes with the repository's declarations and with the loop's pause.
	Wait run.Wait `json:"wait"`
}

// Loops returns up to limit loops from an offset, and the total number of loops.
func (d Dashboard) Loops(ctx context.Context, offset, limit int) (loops []ServedLoop, total int, err error) {
	loops = []ServedLoop{}
	for _, repo := range d.Repos.All() {
		first := min(max(0, offset-total), len(repo.Loops))
		last := min(first+limit-len(loops), len(repo.Loops))
		total += len(repo.Loops)
		if first == last {
			continue
		}
		described, err := d.describeLoops(ctx, repo, repo.Loops[first:last]...)
		if err != nil {
			return nil, 0, err
		}
		loops = append(loops, described...)
	}
	return loops, total, nil
}

func (d Dashboard) describeLoops(ctx context.Context, repo served.Repo, loops ...served.Loop) ([]ServedLoop, error) {
	blockers, err := inbox.ReadBlockers(ctx, d.Home, d.Ledger)
	if err != nil {
		return nil, err
	}
	user, userErr := d.Home.LoadUser()
	configError := repo.Error
	if userErr != nil {
		configError = userErr.Error()
	}
	declared := make([]config.Loop, len(loops))
	for i, loop := range loops {
		if loop.Err == nil && configError == "" {
			declared[i] = loop.Loop
		}
	}
	outlooks := d.levels.outlooks(ctx, repo, declared...)

	described := make([]ServedLoop, len(loops))
	for i, loop := range loops {
		owner := repo.Owner(loop.Name)
		s := ServedLoop{Repo: repo.Name, LoopStatus: newLoopStatus(loop.Loop, user), Zone: loop.Schedule.Zone().String()}
		s.setDeclaration(loop.Loop)
		s.Error = cmp.Or(blockers.Cause(repo, loop), configError)
		s.EffectiveLevel, s.Lowered = outlooks[i].Level, outlooks[i].Why
		if err := s.readLedger(ctx, d.Ledger, owner, declared[i].Schedule); err != nil {
			return nil, err
		}
		s.Wait = run.NewWait(repo.Version(), s.Paused)
		if s.Recent, err = d.Ledger.Stats().RecentOutcomes(ctx, owner, 0, recentRuns); err != nil {
			return nil, err
		}
		described[i] = s
	}
	return described, nil
}

// CheckLoopWait is [run.Wait.Check] for a served loop.
func (d Dashboard) CheckLoopWait(ctx context.Context, repo served.Repo, loop served.Loop, seen run.Wait) error {
	if seen == "" {
		return nil
	}
	described, err := d.describeLoops(ctx, repo, loop)
	if err != nil {
		return err
	}
	return seen.Check(described[0].Wait, "the loop "+loop.Name)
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
	NextLevel *NextLevel      `json:"next_level,omitempty"`

	// AllPaused is true if the loop's pause is that of all runs.
	AllPaused bool `json:"-"`
	// RunCap is the most that one run may spend under all caps on a run.
	RunCap run.Money `json:"-"`
	// History lists the runs for a chart, newest first.
	History []ledger.RunOutcome `json:"-"`
}

// Loop returns the details of one served loop.
func (d Dashboard) Loop(ctx context.Context, repoName, loopName string) (LoopDetails, error) {
	repo, loop, err := d.Repos.FindLoop(repoName, loopName)
	if err != nil {
		return LoopDetails{}, err
	}
	details := LoopDetails{File: loop.File, Branch: repo.Branch, Source: config.LoopSource(repo.Dir, loop.Loop)}
	described, err := d.describeLoops(ctx, repo, loop)
	if err != nil {
		return details, err
	}
	details.ServedLoop = described[0]
	details.NextLevel = d.levels.next(ctx, repo, loop.Loop, details.EffectiveLevel)
	user, _ := d.Home.LoadUser() // The loop's Error has any mistake.
	details.RunCap = run.Spec{Caps: project.Caps(loop.Budget, repo.Config.Budget, user.Budget)}.RunCap()
	pauseOfAll, err := d.Ledger.PauseStore().Active(ctx, ledger.RepoLoop{})
	if err != nil {
		return details, err
	}
	details.AllPaused = pauseOfAll != nil

	owner := repo.Owner(loopName)
	if details.Slots, err = d.Ledger.SlotStore().List(ctx, owner, detailRows); err != nil {
		return details, err
	}
	if details.Runs, err = d.Ledger.Runs(ctx, owner, detailRows); err != nil {
		return details, err
	}
	if details.History, err = d.Ledger.Stats().RecentOutcomes(ctx, owner, 0, chartRuns); err != nil {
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

// RecordAfter returns a run with only the events whose numbers are greater than after.
func (d Dashboard) RecordAfter(ctx context.Context, id run.ID, after int) (runlog.Record, error) {
	r, err := FindRun(ctx, d.Ledger, id)
	if err != nil {
		return runlog.Record{}, err
	}
	events, err := d.Ledger.Events(ctx, r.ID, int64(after))
	return runlog.Record{Run: r, Events: append([]run.Event{}, events...)}, err
}

// Status is like [ReadStatus].
func (d Dashboard) Status(ctx context.Context, since time.Time) (Status, error) {
	return readStatus(ctx, d.Inbox, since)
}

func markNotFound(err error) error {
	if errors.Is(err, ledger.ErrNoRun) {
		return served.NotFoundError{Err: err}
	}
	return err
}

// WriteDiff is like the function [WriteDiff], in a session of its own.
func (d Dashboard) WriteDiff(ctx context.Context, w io.Writer, r runlog.Record) error {
	s := d.Home.Session(d.dir, "")
	defer s.Release()
	return WriteDiff(ctx, s, w, r)
}
