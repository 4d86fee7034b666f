package query

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/stats"
)

// Scorecard returns the scorecard of a loop's runs since a time. If loop is empty, it covers the session's repository.
func Scorecard(ctx context.Context, s *home.Session, loop string, since time.Time) (stats.Scorecard, error) {
	repo, err := s.Repo(ctx)
	if err != nil {
		return stats.Scorecard{}, err
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return stats.Scorecard{}, err
	}
	card, err := score(ctx, l, ledger.RepoLoop{Repo: repo.Key, Loop: strings.ToLower(loop)}, since)
	if err != nil || loop == "" || card.Runs > 0 {
		return card, err
	}
	// A loop whose file has been removed still has its runs. A name with neither runs nor a file is a mistake.
	if declared, err := config.LoadLoop(repo.Root, loop); declared.File == "" {
		return card, err
	}
	return card, nil
}

// Detection returns the share of faults that the gates of the session's repository noticed in its last audit.
func Detection(ctx context.Context, s *home.Session) (stats.Rate, error) {
	repo, err := s.Repo(ctx)
	if err != nil {
		return stats.Rate{}, err
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return stats.Rate{}, err
	}
	return readiness.MeasuredDetection(ctx, l, repo.Key)
}

func score(ctx context.Context, l *ledger.Ledger, owner ledger.RepoLoop, since time.Time) (stats.Scorecard, error) {
	tallies, err := l.Stats().Tallies(ctx, owner, since)
	if err != nil {
		return stats.Scorecard{}, home.MachineError{Err: err}
	}
	statuses, err := l.Stats().ProposalCounts(ctx, owner, since)
	if err != nil {
		return stats.Scorecard{}, home.MachineError{Err: err}
	}
	delivered, err := l.ProposalStore().Delivered(ctx, owner, since)
	if err != nil {
		return stats.Scorecard{}, home.MachineError{Err: err}
	}
	attempted, err := l.List(ctx,
		ledger.Filter{RepoLoop: owner, HasAttempts: true, NoTrials: true, Since: since, Limit: math.MaxInt32})
	if err != nil {
		return stats.Scorecard{}, home.MachineError{Err: err}
	}
	isRevert := func(p run.Proposal) bool { return strings.HasSuffix(p.Loop, " revert") }
	card := stats.Score(tallies, statuses)
	card.ByRung = stats.ScoreRungs(attempted)
	card.Merging = stats.ScoreMerging(slices.DeleteFunc(delivered, isRevert))
	return card, nil
}

// ForecastMonth predicts what a loop's schedule will cost in the next calendar month. Months are in UTC, as for caps.
func ForecastMonth(ctx context.Context, s *home.Session, name string) (stats.Month, error) {
	p, err := project.Load(ctx, s)
	if err != nil {
		return stats.Month{}, err
	}
	loop, err := config.LoadLoop(p.Root, name)
	switch {
	case err != nil:
		return stats.Month{}, err
	case loop.Schedule.Text == "":
		return stats.Month{}, fmt.Errorf("the loop %s has no `schedule`, so Pawl cannot know how often it runs: "+
			"give it one, or ask about a chain with --tasks", loop.Name)
	case p.User.Agents[loop.Agent.Name].Unmetered:
		return stats.Month{}, fmt.Errorf("the loop %s is unmetered, so Pawl cannot know what it costs", loop.Name)
	}
	card, err := Scorecard(ctx, s, loop.Name, time.Time{})
	if err != nil {
		return stats.Month{}, err
	}
	_, start := run.PerMonth.Bounds(time.Now())
	slots := slices.Collect(loop.Schedule.Between(start, start.AddDate(0, 1, 0)))
	month := stats.ForecastMonth(card, p.Caps(loop.Budget), slots)
	month.Loop = loop.Name
	month.Month = start.Format("January 2006")
	return month, nil
}
