package query

import (
	"context"

	"pawl/internal/inbox"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/served"
)

// overviewDays is how many days of spend the overview has.
const overviewDays = 30

// Overview is the dashboard's front page.
type Overview struct {
	// Needs has the most serious first.
	Needs   []inbox.Need  `json:"needs"`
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
	o.Needs, err = d.Inbox.List(ctx)
	for i, need := range o.Needs {
		o.Needs[i].Repo = d.Repos.NameOf(need.Repo)
	}
	return o, err
}
