package app

import (
	"cmp"
	"context"
	"strings"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Stop stops a run that is live or waiting, and reports whether it was. It returns the run as it then stands.
func (a *App) Stop(ctx context.Context, id run.ID) (run.Run, bool, error) {
	r, err := a.open(ctx)
	if err != nil {
		return run.Run{}, false, err
	}
	target, err := r.Ledger.Find(ctx, id)
	if err != nil {
		return target, false, err
	}
	stopped, err := r.Stop(ctx, target)
	if err == nil {
		target, err = r.Ledger.Find(ctx, target.ID)
	}
	return target, stopped, err
}

// PauseState says whether a loop, or with no name everything, is paused.
type PauseState struct {
	Loop   string `json:"loop"`
	Paused bool   `json:"paused"`
	Why    string `json:"why,omitempty"`
}

// SetPaused pauses a loop of this repository, or with no name every run of every repository, or lifts that.
func (a *App) SetPaused(ctx context.Context, loop string, paused bool) (PauseState, error) {
	pause := ledger.Pause{Why: "all runs are paused"}
	var unknown error
	if loop != "" {
		repo, err := a.repository(ctx)
		if err != nil {
			return PauseState{}, err
		}
		// A loop whose file is broken can be paused. A misspelt one must not seem to be.
		if declared, err := config.LoadLoop(cmp.Or(a.declared, repo.Root), loop); err != nil && declared.File == "" {
			unknown = err
		}
		pause = ledger.Pause{Owner: ledger.Owner{Repo: repo.Key, Loop: strings.ToLower(loop)}, Why: "the loop is paused"}
	}
	r, err := a.open(ctx)
	if err != nil {
		return PauseState{}, err
	}
	if unknown != nil {
		// A loop that is gone can still lose its pause.
		if was, err := pauseState(ctx, r.Ledger, pause.Owner); paused || !was.Paused {
			return PauseState{}, cmp.Or(err, unknown)
		}
	}
	if paused {
		err = r.Ledger.Pause(ctx, pause)
	} else {
		err = r.Ledger.Unpause(ctx, pause.Owner)
	}
	if err != nil {
		return PauseState{}, MachineError{err}
	}
	return pauseState(ctx, r.Ledger, pause.Owner)
}

func pauseState(ctx context.Context, l *ledger.Ledger, owner ledger.Owner) (PauseState, error) {
	state := PauseState{Loop: owner.Loop}
	pause, err := l.Paused(ctx, owner)
	if pause != nil {
		state.Paused, state.Why = true, pause.Why
	}
	return state, err
}
