package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/stats"
)

// Stats returns the scorecard of a loop or, with no name, of this repository, from a time on.
func (a *App) Stats(ctx context.Context, loop string, since time.Time) (stats.Scorecard, error) {
	repo, err := a.repository(ctx)
	if err != nil {
		return stats.Scorecard{}, err
	}
	r, err := a.open(ctx)
	if err != nil {
		return stats.Scorecard{}, err
	}
	owner := ledger.Owner{Repo: repo.Key, Loop: strings.ToLower(loop)}
	card, err := scorecard(ctx, r.Ledger, owner, since)
	// A loop that is gone still has its runs. A name that has neither is a mistake.
	if declared, unknown := config.LoadLoop(repo.Root, loop); err == nil && loop != "" && card.Runs == 0 && declared.File == "" {
		err = unknown
	}
	return card, err
}

func scorecard(ctx context.Context, l *ledger.Ledger, owner ledger.Owner, since time.Time) (stats.Scorecard, error) {
	tallies, talliesErr := l.Tallies(ctx, owner, since)
	fates, err := l.Fates(ctx, owner, since)
	if err := cmp.Or(talliesErr, err); err != nil {
		return stats.Scorecard{}, MachineError{err}
	}
	return stats.Score(tallies, fates), nil
}

// ForecastMonth says what a loop's schedule will cost in the next calendar month, in UTC as the caps have it.
func (a *App) ForecastMonth(ctx context.Context, name string) (stats.Month, error) {
	d, err := a.declarations(ctx)
	if err != nil {
		return stats.Month{}, err
	}
	loop, err := config.LoadLoop(d.root, name)
	if err != nil {
		return stats.Month{}, err
	} else if loop.Schedule.Text == "" {
		return stats.Month{}, fmt.Errorf("the loop %s has no `schedule`, so there is no telling how often it runs: give it one, or ask about a chain with --tasks", loop.Name)
	}
	if d.userConfig.Agents[loop.Agent.Name].Unmetered {
		return stats.Month{}, fmt.Errorf("the loop %s is unmetered, so there is no telling what it costs", loop.Name)
	}
	_, start := run.PerMonth.Bounds(time.Now())
	slots := slices.Collect(loop.Schedule.Between(start, start.AddDate(0, 1, 0)))
	card, err := a.Stats(ctx, loop.Name, time.Time{})
	month := stats.ForecastMonth(card, d.caps(loop.Budget), slots)
	month.Loop, month.Month = loop.Name, start.Format("January 2006")
	return month, err
}
