package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/ledger"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// LoopStatus is one row of `pawl list`.
type LoopStatus struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Invisible is set for a workflow or a script that starts an agent outside Pawl. It has no settings.
	Invisible *readiness.Invisible `json:"invisible,omitempty"`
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
	// For a loop whose agent is unmetered, it is null.
	Spent     run.Budget `json:"spent_usd"`
	Agent     string     `json:"agent,omitempty"`
	Unmetered bool       `json:"unmetered,omitempty"`
	LastRun   *run.Run   `json:"last_run"`
}

// maxScript is the size of the largest workflow or script that is searched for an agent.
const maxScript = 1 << 20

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
	// With a broken configuration, no loop runs.
	d, broken := a.declarations(ctx)
	statuses := []LoopStatus{}
	for _, name := range names {
		loop, err := config.LoadLoop(repo.Root, name)
		status := LoopStatus{Name: loop.Name, File: loop.File}
		if err = cmp.Or(err, broken); err != nil {
			status.Error = err.Error()
		} else {
			status.declare(loop, a.standing(ctx, d, loop), a.forge != nil)
		}
		if err := status.readLedger(ctx, r.Ledger, ledger.Owner{Repo: repo.Key, Loop: name}); err != nil {
			return nil, MachineError{err}
		}
		if status.Agent, status.Unmetered = loop.Agent.Name, d.userConfig.Agents[loop.Agent.Name].Unmetered; status.Unmetered {
			status.Spent = nil
		}
		statuses = append(statuses, status)
	}
	paths, err := repo.Files(ctx)
	for _, invisible := range readiness.FindInvisible(toolchain.Files{Paths: paths, Read: func(path string) (string, error) {
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(repo.Root, path), maxScript)
		content, _ := text.Decode(data) // The decoder replaces what it cannot read.
		return content, err
	}}) {
		statuses = append(statuses, LoopStatus{Name: invisible.File, File: invisible.File, Invisible: &invisible})
	}
	return statuses, err
}

func (s *LoopStatus) declare(loop config.Loop, standing readiness.Standing, hasForge bool) {
	s.Pattern, s.Level, s.EffectiveLevel, s.Lowered, s.Budget = loop.Pattern, loop.Level, standing.Level, standing.Why, loop.Budget
	s.Schedule, s.NextRun = loop.Schedule.Text, loop.Schedule.Next(time.Now())
	switch writes := standing.Level.Writes() || standing.Unmeasured; {
	case writes && hasForge:
		s.Target = "pull-request"
	case writes:
		s.Target = "branch"
	default:
		s.Target = string(cmp.Or(loop.Report, run.ReportToStdout))
	}
}

func (s *LoopStatus) readLedger(ctx context.Context, l *ledger.Ledger, owner ledger.Owner) (err error) {
	pause, err := pauseState(ctx, l, owner)
	if err != nil {
		return err
	}
	s.Paused = pause.Why
	if s.Spent, err = l.LoopSpend(ctx, owner); err != nil {
		return err
	}
	last, err := l.Runs(ctx, owner, 1)
	if len(last) > 0 {
		s.LastRun = &last[0]
	} else if !s.NextRun.IsZero() {
		s.NextRun = time.Now().Truncate(time.Second) // A loop that has never run is due at once.
	}
	return err
}
