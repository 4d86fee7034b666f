package app

import (
	"cmp"
	"context"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// LoopStatus is one row of the registry.
type LoopStatus struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Error says why the loop's file does not load. The settings below are then empty.
	Error string `json:"error,omitempty"`

	Pattern        run.Pattern `json:"pattern"`
	Level          run.Level   `json:"level"`
	EffectiveLevel run.Level   `json:"effective_level"`
	// Lowered says why the effective level is below the declared one.
	Lowered string     `json:"lowered,omitempty"`
	Budget  run.Budget `json:"budget_usd"`
	// Target is where results go: "stdout", "issue", "branch" or "pull-request".
	Target   string    `json:"target"`
	Schedule string    `json:"schedule"`
	NextRun  time.Time `json:"next_run,omitzero"`

	// Paused says why the loop is paused, if it is.
	Paused string `json:"paused,omitempty"`
	// Spent is for the current day, week and month.
	Spent   run.Budget `json:"spent_usd"`
	LastRun *run.Run   `json:"last_run"`
}

// List returns the repository's loops, broken ones too.
func (a *App) List(ctx context.Context) ([]LoopStatus, error) {
	repo, err := a.repository(ctx)
	if err != nil {
		return nil, err
	}
	names, err := config.LoopNames(repo.Root)
	if err != nil {
		return nil, err
	}
	r, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	proposes := false
	if d, err := a.declarations(ctx); err == nil {
		_, err = a.connect(ctx, d, true)
		proposes = err == nil
	}
	statuses := []LoopStatus{}
	for _, name := range names {
		status := declaredStatus(config.LoadLoop(repo.Root, name))
		if proposes && status.Target == "branch" {
			status.Target = "pull-request"
		}
		if err := status.readLedger(ctx, r.Ledger, ledger.Owner{Repo: repo.Key, Loop: name}); err != nil {
			return nil, MachineError{err}
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func declaredStatus(loop config.Loop, err error) LoopStatus {
	s := LoopStatus{Name: loop.Name, File: loop.File}
	if err != nil {
		s.Error = err.Error()
		return s
	}
	s.Pattern, s.Level, s.Budget, s.Target = loop.Pattern, loop.Level, loop.Budget, string(cmp.Or(loop.Report, run.ToStdout))
	s.Schedule, s.NextRun = loop.Schedule.Text, loop.Schedule.Next(time.Now())
	if s.EffectiveLevel, s.Lowered = effectiveLevel(loop); s.EffectiveLevel.Writes() {
		s.Target = "branch"
	}
	return s
}

func (s *LoopStatus) readLedger(ctx context.Context, l *ledger.Ledger, owner ledger.Owner) (err error) {
	pause, err := pauseState(ctx, l, owner)
	if err != nil {
		return err
	}
	s.Paused, s.Spent = pause.Why, run.Budget{}
	for _, period := range []run.Period{run.PerDay, run.PerWeek, run.PerMonth} {
		if s.Spent[period], err = l.Spent(ctx, owner, run.ScopeLoop, period); err != nil {
			return err
		}
	}
	last, err := l.Runs(ctx, owner, 1)
	if len(last) > 0 {
		s.LastRun = &last[0]
	}
	return err
}
