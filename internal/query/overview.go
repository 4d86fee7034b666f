package query

import (
	"cmp"
	"context"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/served"
)

const (
	// overviewDays is how many days of spend the overview has.
	overviewDays = 30
	// badRunDays is for how many days a run that ended badly needs attention.
	badRunDays = 14
	// maxNeedsPerOutcome limits the runs of each outcome in the overview.
	maxNeedsPerOutcome = 50
)

// Need is something that needs the user's attention.
type Need struct {
	// Kind is a run's outcome, or else "broken", "paused" or "review".
	Kind string `json:"kind"`
	// Repo is the name of a served repository, or the key of any other.
	Repo  string    `json:"repo,omitempty"`
	Loop  string    `json:"loop,omitempty"`
	Run   run.ID    `json:"run,omitempty"`
	Title string    `json:"title"`
	Text  string    `json:"text,omitempty"`
	URL   string    `json:"url,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// Overview is the dashboard's front page.
type Overview struct {
	// Needs has the most serious first.
	Needs   []Need        `json:"needs"`
	Running []run.Run     `json:"running"`
	Days    []ledger.Day  `json:"days"`
	Repos   []served.Repo `json:"repos"`
	// Paused says why all runs are paused, if they are.
	Paused string `json:"paused,omitempty"`
}

// Overview returns what needs the user's attention, what is running, and what has been spent.
func (d Dashboard) Overview(ctx context.Context) (Overview, error) {
	o := Overview{Repos: d.Repos.All()}
	pauses, err := d.Ledger.PauseStore().Reasons(ctx)
	if err != nil {
		return o, err
	}
	o.Paused = pauses[ledger.RepoLoop{}]
	if o.Running, err = d.Ledger.Running(ctx); err != nil {
		return o, err
	}
	if o.Days, err = d.Ledger.Stats().DailySpend(ctx, overviewDays); err != nil {
		return o, err
	}
	if o.Needs, err = d.runNeeds(ctx); err != nil {
		return o, err
	}
	for _, repo := range o.Repos {
		reviews, err := d.reviewNeeds(ctx, repo)
		if err != nil {
			return o, err
		}
		o.Needs = append(o.Needs, d.loopNeeds(repo, pauses)...)
		o.Needs = append(o.Needs, reviews...)
	}
	return o, nil
}

// runNeeds returns every waiting run, and the recent runs that ended badly and have had no better run since.
// Of the latter, it keeps one for each loop and outcome.
func (d Dashboard) runNeeds(ctx context.Context) ([]Need, error) {
	needs := []Need{}
	recent := time.Now().AddDate(0, 0, -badRunDays)
	for _, filter := range []ledger.Filter{
		{Outcome: run.Waiting},
		{Outcome: run.Violation, Since: recent, NotSuperseded: true},
		{Outcome: run.Failed, Since: recent, NotSuperseded: true},
		{Outcome: run.Errored, Since: recent, NotSuperseded: true},
		{Outcome: run.Halted, Since: recent, NotSuperseded: true},
		{Outcome: run.Skipped, Reason: run.SkipBaseRed.Reason, Since: recent, NotSuperseded: true},
	} {
		filter.Limit = maxNeedsPerOutcome
		runs, err := d.Ledger.List(ctx, filter)
		if err != nil {
			return nil, err
		}
		seen := map[ledger.RepoLoop]bool{}
		for _, r := range runs {
			owner := ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}
			if filter.NotSuperseded && r.Loop != "" && seen[owner] {
				continue
			}
			seen[owner] = true
			needs = append(needs, Need{
				Kind:  string(r.Outcome),
				Repo:  d.Repos.NameOf(r.Repo),
				Loop:  r.Loop,
				Run:   r.ID,
				Title: cmp.Or(r.Loop, r.Title),
				Text:  cmp.Or(r.Question, r.Detail),
				Since: r.Ended,
			})
		}
	}
	return needs, nil
}

// loopNeeds returns what is broken or paused in a repository.
func (d Dashboard) loopNeeds(repo served.Repo, pauses map[ledger.RepoLoop]string) []Need {
	var needs []Need
	if repo.Error != "" {
		needs = append(needs, Need{Kind: "broken", Repo: repo.Name, Title: "No loop can run", Text: repo.Error})
	}
	for _, loop := range repo.Loops {
		owner := repo.Owner(loop.Name)
		need := Need{Kind: "broken", Repo: repo.Name, Loop: loop.Name, Title: loop.Name}
		switch blocker := d.Repos.Blocker(owner); {
		case loop.Err != nil:
			need.Text = loop.Err.Error()
		case blocker != "":
			need.Text = blocker
		case pauses[owner] != "":
			need.Kind = "paused"
			need.Text = pauses[owner]
		default:
			continue
		}
		needs = append(needs, need)
	}
	return needs
}

// reviewNeeds returns a repository's open changes that Pawl will not merge by itself.
func (d Dashboard) reviewNeeds(ctx context.Context, repo served.Repo) ([]Need, error) {
	proposals, err := d.Ledger.ProposalStore().List(ctx, repo.Key)
	if err != nil {
		return nil, err
	}
	var needs []Need
	for _, p := range proposals {
		if p.Status != run.ProposalOpen || p.AutoMerge {
			continue
		}
		title := p.Loop
		if title == "" {
			goal, _ := d.Ledger.Find(ctx, p.Run) // The change needs a review even if its title cannot be read.
			title = cmp.Or(goal.Title, "A goal")
		}
		needs = append(needs, Need{
			Kind:  "review",
			Repo:  repo.Name,
			Loop:  p.Loop,
			Run:   p.Run,
			Title: title,
			Text:  p.Branch,
			URL:   p.URL,
			Since: p.Created,
		})
	}
	return needs, nil
}
