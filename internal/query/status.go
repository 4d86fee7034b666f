package query

import (
	"context"
	"slices"
	"time"

	"pawl/internal/inbox"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/served"
	"pawl/internal/text"
)

// maxStatusRuns limits the runs in a status. It does not limit the cost.
const maxStatusRuns = 10_000

// StatusAge is how far back a status looks by default.
const StatusAge = 24 * time.Hour

// Status sums up all repositories.
type Status struct {
	// Needs has the most serious first. It does not depend on Since.
	Needs   []inbox.Need `json:"needs"`
	Running []run.Run    `json:"running"`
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

// Delivered returns the runs that have a result of their own.
func (s Status) Delivered() []run.Run {
	return slices.DeleteFunc(slices.Clone(s.Runs), func(r run.Run) bool {
		return r.Outcome != run.Done || r.OnlyChildren || r.Kind == run.KindCalibrate || r.Tier == run.TierTrial
	})
}

// Spend describes the cost.
func (s Status) Spend() string { return DescribeSpend(s.Cost, s.Estimated, s.Unmetered) }

// DescribeSpend formats a total, and says what it leaves out.
func DescribeSpend(cost run.Money, estimated bool, unmeteredRuns int) string {
	spend := cost.String()
	if estimated {
		spend = "at most " + spend
	}
	if unmeteredRuns > 0 {
		spend += " (not counting " + text.Count(unmeteredRuns, "unmetered run") + ")"
	}
	return spend
}

// ReadStatus returns what needs the user, what is running, and what has been done and spent since a time.
func ReadStatus(ctx context.Context, advisor Advisor, since time.Time) (Status, error) {
	needs, err := Inbox(ctx, advisor)
	if err != nil {
		return Status{}, err
	}
	return readStatus(ctx, needs, since)
}

func readStatus(ctx context.Context, needs inbox.Inbox, since time.Time) (s Status, err error) {
	s.Since = since.UTC()
	l := needs.Ledger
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

	pauses, err := l.PauseStore().Reasons(ctx)
	if err != nil {
		return s, err
	}
	s.Paused = pauses[ledger.RepoLoop{}]
	s.Needs, err = needs.List(ctx)
	return s, err
}

// newInbox returns the inbox of a process that serves some repositories, or none.
func newInbox(advisor Advisor, l *ledger.Ledger, repos *served.Set) inbox.Inbox {
	h := advisor.Home
	return inbox.Inbox{Home: h, Ledger: l, Advisor: advisor, Declarations: inbox.NewDeclarations(h, repos)}
}

// Inbox returns the list of what needs the user, for a command.
func Inbox(ctx context.Context, advisor Advisor) (inbox.Inbox, error) {
	l, err := advisor.Home.Ledger(ctx)
	return newInbox(advisor, l, &served.Set{}), err
}
