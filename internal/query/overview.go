package query

import (
	"context"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/served"
)

// overviewDays is how many days of spend the overview has.
const overviewDays = 30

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
	finder := needFinder{ledger: d.Ledger, advisor: Advisor{Home: d.Home}, repoName: d.Repos.NameOf}
	if o.Needs, err = finder.runs(ctx); err != nil {
		return o, err
	}
	for _, repo := range o.Repos {
		o.Needs = append(o.Needs, d.loopNeeds(finder, repo, pauses)...)
		if o.Needs, err = finder.appendReviews(ctx, o.Needs, repo.Key); err != nil {
			return o, err
		}
	}
	return o, nil
}

// loopNeeds returns what is broken or paused in a repository.
func (d Dashboard) loopNeeds(finder needFinder, repo served.Repo, pauses map[ledger.RepoLoop]string) []Need {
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
			need = finder.pause(owner, pauses[owner])
		default:
			continue
		}
		needs = append(needs, need)
	}
	return needs
}
