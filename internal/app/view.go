package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/readiness"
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

// describer reads once what all loops need.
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

// obstacle says why a loop's last slot here had no run, if none has begun since.
func (s *Service) obstacle(owner ledger.Owner) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.obstacles[owner]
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

// Loop returns one.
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

// Need is something that only a person can move on.
type Need struct {
	// Kind is a run's outcome, or else "broken", "paused" or "review".
	Kind string `json:"kind"`
	// Repo is the name of a repository that is served, or else what identifies it.
	Repo  string    `json:"repo,omitempty"`
	Loop  string    `json:"loop,omitempty"`
	Run   run.ID    `json:"run,omitempty"`
	Title string    `json:"title"`
	Text  string    `json:"text,omitempty"`
	URL   string    `json:"url,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// Overview is what a person wants to know first.
type Overview struct {
	Needs   []Need       `json:"needs"`
	Running []run.Run    `json:"running"`
	Days    []ledger.Day `json:"days"`
	Repos   []Declared   `json:"repos"`
	// Paused says why all runs are paused, if they are.
	Paused string `json:"paused,omitempty"`
}

// Overview returns it, with the gravest needs first.
func (s *Service) Overview(ctx context.Context) (o Overview, err error) {
	o.Repos = s.Repos()
	var runningErr, daysErr error
	o.Running, runningErr = s.ledger.Running(ctx)
	o.Days, daysErr = s.ledger.Days(ctx, 30)
	pauses, pausesErr := s.ledger.Pauses(ctx)
	o.Paused = pauses[ledger.Owner{}]
	o.Needs, err = s.runNeeds(ctx)
	for _, d := range o.Repos {
		if d.Error != "" {
			o.Needs = append(o.Needs, Need{Kind: "broken", Repo: d.Name, Title: "No loop can run", Text: d.Error})
		}
		for _, loop := range d.loops {
			owner := ledger.Owner{Repo: d.Repo, Loop: loop.Name}
			need := Need{Kind: "broken", Repo: d.Name, Loop: loop.Name, Title: loop.Name, Text: s.obstacle(owner)}
			if loop.err != nil {
				need.Text = loop.err.Error()
			} else if need.Text == "" {
				need.Kind, need.Text = "paused", pauses[owner]
			}
			if need.Text != "" {
				o.Needs = append(o.Needs, need)
			}
		}
		proposals, proposalsErr := s.ledger.Proposals(ctx, d.Repo)
		for _, p := range proposals {
			if p.Fate == run.FateOpen && !p.MayMerge {
				o.Needs = append(o.Needs, Need{Kind: "review", Repo: d.Name, Loop: p.Loop, Run: p.Run, Title: cmp.Or(p.Loop, "A goal"), Text: p.Branch, URL: p.URL, Since: p.Made})
			}
		}
		err = cmp.Or(err, proposalsErr)
	}
	return o, cmp.Or(err, runningErr, daysErr, pausesErr)
}

// runNeeds are the runs that wait, and those of the last two weeks that ended badly with no better one since.
func (s *Service) runNeeds(ctx context.Context) ([]Need, error) {
	const most = 50
	needs, recent := []Need{}, time.Now().AddDate(0, 0, -14)
	for _, page := range []ledger.Page{
		{Outcome: run.Waiting},
		{Outcome: run.Violation, Since: recent},
		{Outcome: run.Failed, Since: recent},
		{Outcome: run.Errored, Since: recent},
		{Outcome: run.Halted, Since: recent},
		{Outcome: run.Skipped, Reason: run.SkipBaseRed.Reason, Since: recent},
	} {
		page.Limit, page.Standing = most, page.Outcome != run.Waiting
		runs, err := s.ledger.Page(ctx, page)
		if err != nil {
			return nil, err
		}
		for _, r := range runs {
			if !slices.ContainsFunc(needs, func(n Need) bool {
				return page.Standing && r.Loop != "" && n.Loop == r.Loop && n.Repo == s.NameOf(r.Repo) && n.Kind == string(r.Outcome)
			}) {
				needs = append(needs, Need{Kind: string(r.Outcome), Repo: s.NameOf(r.Repo), Loop: r.Loop, Run: r.ID, Title: cmp.Or(r.Loop, r.Title), Text: cmp.Or(r.Question, r.Detail), Since: r.Ended})
			}
		}
	}
	return needs, nil
}

// NameOf returns a repository's name if it is served, and else what identifies it.
func (s *Service) NameOf(repo string) string {
	d, _ := s.repo(repo)
	return cmp.Or(d.Name, repo)
}

// Runs returns some. The page's repository may be given by its name.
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

// CatchUp brings a record up to date. It starts as one with only an id.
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

// auditState is that of the last audit that a person has asked for here.
type auditState struct {
	// Doing is set while it is under way.
	Doing string           `json:"measuring,omitempty"`
	Error string           `json:"error,omitempty"`
	Audit *readiness.Audit `json:"audit"`
}

// Readiness is a repository's last audit of the whole, if it has had one.
type Readiness struct {
	Repo string `json:"repo"`
	auditState
}

// Readiness returns a repository's.
func (s *Service) Readiness(ctx context.Context, repo string) (Readiness, error) {
	d, err := s.findRepo(repo)
	if err != nil {
		return Readiness{}, err
	}
	s.mu.Lock()
	r := Readiness{Repo: d.Name, auditState: s.audits[d.Repo]}
	s.mu.Unlock()
	stored, err := s.ledger.Audits(ctx, d.Repo)
	for _, data := range stored {
		var audit readiness.Audit
		if err = cmp.Or(err, json.Unmarshal(data, &audit)); audit.Paths == nil && (r.Audit == nil || audit.At.After(r.Audit.At)) {
			r.Audit = &audit
		}
	}
	return r, err
}

// Healthy returns nil if the ledger answers.
func (s *Service) Healthy(ctx context.Context) error {
	_, err := s.ledger.Pauses(ctx)
	return cmp.Or(err, s.life.Err())
}

func (s *Service) addGauges() {
	count := func(read func(Overview) int) func() float64 {
		return func() float64 {
			o, err := s.Overview(s.life)
			if err != nil {
				return math.NaN()
			}
			return float64(read(o))
		}
	}
	s.Metrics.Gauge("pawl_running", "Runs under way, in any process.", count(func(o Overview) int { return len(o.Running) }))
	s.Metrics.Gauge("pawl_needs", "Things that need a person.", count(func(o Overview) int { return len(o.Needs) }))
}
