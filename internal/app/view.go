package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/stats"
)

// This file is what a service shows. All of it is read from the ledger and from memory, and is printed, so its JSON names never change.

const (
	recentRuns = 14
	// scoredRuns is how many of a loop's last runs its scorecard counts.
	scoredRuns = 1000
)

// ServedLoop is a loop as its default branch declares it, and as the ledger has it.
type ServedLoop struct {
	// Repo is the name of its repository.
	Repo string `json:"repo"`
	Name string `json:"name"`
	// Error says why it cannot run.
	Error   string      `json:"error,omitempty"`
	Pattern run.Pattern `json:"pattern"`
	Level   run.Level   `json:"level"`
	// EffectiveLevel is that of its last run that worked, if it has had one.
	EffectiveLevel run.Level  `json:"effective_level,omitempty"`
	Budget         run.Budget `json:"budget_usd"`
	// Spent is null for a loop that is unmetered.
	Spent     run.Budget `json:"spent_usd"`
	Unmetered bool       `json:"unmetered,omitempty"`
	Schedule  string     `json:"schedule"`
	Zone      string     `json:"timezone"`
	NextRun   time.Time  `json:"next_run,omitzero"`
	Paused    string     `json:"paused,omitempty"`
	// Recent is newest first.
	Recent []ledger.Brief `json:"recent"`
}

// Loops returns up to limit loops from an offset, and how many there are.
func (s *Service) Loops(ctx context.Context, offset, limit int) (loops []ServedLoop, total int, err error) {
	describe, err := s.describer(ctx)
	loops = []ServedLoop{}
	for _, d := range s.Repos() {
		for _, loop := range d.loops {
			if total++; err == nil && total > offset && len(loops) < limit {
				var served ServedLoop
				served, err = describe(d, loop)
				loops = append(loops, served)
			}
		}
	}
	return loops, total, err
}

// describer returns the function that describes a loop, having read once what that needs for all of them.
func (s *Service) describer(ctx context.Context) (func(Declared, declaredLoop) (ServedLoop, error), error) {
	user, _ := config.LoadUser(s.app.configDir) // Each run reports a broken one.
	pauses, err := s.ledger.Pauses(ctx)
	return func(d Declared, loop declaredLoop) (l ServedLoop, err error) {
		owner := ledger.Owner{Repo: d.Repo, Loop: loop.Name}
		l = ServedLoop{
			Repo: d.Name, Name: loop.Name, Error: d.Error, Pattern: loop.Pattern, Level: loop.Level, Budget: loop.Budget,
			Unmetered: user.Agents[loop.Agent.Name].Unmetered, Schedule: loop.Schedule.Text, Zone: loop.Schedule.Zone().String(), Paused: cmp.Or(pauses[owner], pauses[ledger.Owner{}]),
		}
		if loop.err != nil {
			l.Error = loop.err.Error()
		} else if l.NextRun = loop.Schedule.Next(time.Now()); l.Error == "" {
			l.Error = s.obstacle(owner)
		}
		if !l.Unmetered {
			if l.Spent, err = s.ledger.LoopSpend(ctx, owner); err != nil {
				return l, err
			}
		}
		l.Recent, err = s.ledger.Briefs(ctx, owner, 0, recentRuns)
		if i := slices.IndexFunc(l.Recent, func(b ledger.Brief) bool { return b.Outcome == run.Done || b.Outcome == run.Failed }); i >= 0 && err == nil {
			var worked run.Run
			worked, err = s.ledger.Find(ctx, l.Recent[i].ID)
			l.EffectiveLevel = worked.Level
		}
		return l, err
	}, err
}

// LoopRecord is a loop with its declaration and its history.
type LoopRecord struct {
	ServedLoop
	File      string          `json:"file"`
	Branch    string          `json:"branch"`
	Source    string          `json:"source"`
	Scorecard stats.Scorecard `json:"scorecard"`
	Slots     []run.Slot      `json:"slots"`
	Runs      []run.Run       `json:"runs"`
}

// Loop returns the record of one served loop.
func (s *Service) Loop(ctx context.Context, repo, name string) (r LoopRecord, err error) {
	d, loop, err := s.findLoop(repo, name)
	if err != nil {
		return r, err
	}
	describe, err := s.describer(ctx)
	if err != nil {
		return r, err
	}
	owner, since := ledger.Owner{Repo: d.Repo, Loop: name}, time.Time{}
	r.File, r.Branch, r.Source = loop.File, d.Branch, config.Source(d.dir, loop.Loop)
	oldest, oldestErr := s.ledger.Briefs(ctx, owner, scoredRuns-1, 1)
	for _, b := range oldest {
		since = b.Started
	}
	var describeErr, slotsErr, runsErr error
	r.ServedLoop, describeErr = describe(d, loop)
	r.Slots, slotsErr = s.ledger.Slots(ctx, owner, 20)
	r.Runs, runsErr = s.ledger.Runs(ctx, owner, 20)
	r.Scorecard, err = scorecard(ctx, s.ledger, owner, since)
	return r, cmp.Or(describeErr, oldestErr, slotsErr, runsErr, err)
}

// Runs returns a page of runs. Its repository may be given by its name.
func (s *Service) Runs(ctx context.Context, page ledger.Page) ([]run.Run, error) {
	if d, ok := s.repo(page.Repo); ok {
		page.Repo = d.Repo
	}
	return s.ledger.Page(ctx, page)
}

// Find returns the summary of the run whose id starts with prefix.
func (s *Service) Find(ctx context.Context, prefix run.ID) (run.Run, error) {
	r, err := s.ledger.Find(ctx, prefix)
	if errors.Is(err, ledger.ErrNoRun) {
		err = NotFoundError{err}
	}
	return r, err
}

// CatchUp brings a record up to date. A new record needs only its id.
func (s *Service) CatchUp(ctx context.Context, record *Record) error {
	if _, err := s.Find(ctx, record.ID); err != nil {
		return err
	}
	return s.app.catchUp(ctx, record)
}

// Diff writes the agent's change in a run.
func (s *Service) Diff(ctx context.Context, w io.Writer, r Record) error {
	a := s.app.in(s.app.dir, "")
	defer a.release()
	return a.Diff(ctx, w, r)
}
