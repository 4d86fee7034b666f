package app

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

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

// Overview returns what needs a person, the gravest first, with what runs and what it has cost.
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
			if p.Status == run.ProposalOpen && !p.AutoMerge {
				title := p.Loop
				if title == "" {
					goal, _ := s.ledger.Find(ctx, p.Run) // Without its title it still needs a review.
					title = cmp.Or(goal.Title, "A goal")
				}
				o.Needs = append(o.Needs, Need{Kind: "review", Repo: d.Name, Loop: p.Loop, Run: p.Run, Title: title, Text: p.Branch, URL: p.URL, Since: p.Created})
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
