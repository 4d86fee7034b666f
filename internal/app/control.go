package app

import (
	"context"
	"fmt"
	"strings"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Stop stops a run that is live or waiting. It returns the run's state afterwards, and whether there was anything to
// stop.
func Stop(ctx context.Context, h *home.Home, id run.ID) (state run.Run, stopped bool, err error) {
	r, err := h.Runner(ctx)
	if err != nil {
		return run.Run{}, false, err
	}
	if state, err = r.Ledger.Find(ctx, id); err != nil {
		return state, false, err
	}
	if stopped, err = r.Stop(ctx, state); err != nil {
		return state, stopped, err
	}
	state, err = r.Ledger.Find(ctx, state.ID)
	return state, stopped, err
}

// Dismiss takes a run off the list of what needs the user, and changes nothing else about it.
func Dismiss(ctx context.Context, h *home.Home, id run.ID) (run.Run, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return run.Run{}, err
	}
	r, err := l.Find(ctx, id)
	if err != nil {
		return r, err
	}
	if r.Outcome == run.Running {
		return r, fmt.Errorf("run %s is under way, and does not need you yet: to end it, use %s",
			r.ID, text.Command("stop "+string(r.ID)))
	}
	if err := l.Dismiss(ctx, r.ID); err != nil {
		return r, home.MachineError{Err: err}
	}
	return l.Find(ctx, r.ID)
}

// PauseState says whether a loop is paused. If Loop is empty, it says whether all runs are paused.
type PauseState struct {
	Loop   string `json:"loop"`
	Paused bool   `json:"paused"`
	Why    string `json:"why,omitempty"`
}

// SetPaused pauses or unpauses a loop of the session's repository. If loop is empty, it does so for every run of every
// repository.
func SetPaused(ctx context.Context, s *home.Session, loop string, paused bool) (PauseState, error) {
	pause := ledger.Pause{Why: "all runs are paused"}
	var unknownLoop error
	if loop != "" {
		repo, err := s.Repo(ctx)
		if err != nil {
			return PauseState{}, err
		}
		// A loop whose file is broken can be paused, but a misspelled name must not appear to work.
		if declared, err := config.LoadLoop(s.ConfigRoot(repo), loop); err != nil && declared.File == "" {
			unknownLoop = err
		}
		pause.RepoLoop = ledger.RepoLoop{Repo: repo.Key, Loop: strings.ToLower(loop)}
		pause.Why = "the loop is paused"
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return PauseState{}, err
	}
	if unknownLoop != nil {
		current, err := readPause(ctx, l, pause.RepoLoop)
		if err != nil {
			return PauseState{}, err
		}
		// A loop whose file has been removed can still be unpaused.
		if paused || !current.Paused {
			return PauseState{}, unknownLoop
		}
	}
	if paused {
		err = l.PauseStore().Set(ctx, pause)
	} else {
		err = l.PauseStore().Clear(ctx, pause.RepoLoop)
	}
	if err != nil {
		return PauseState{}, home.MachineError{Err: err}
	}
	return readPause(ctx, l, pause.RepoLoop)
}

func readPause(ctx context.Context, l *ledger.Ledger, owner ledger.RepoLoop) (PauseState, error) {
	pause, err := l.PauseStore().Active(ctx, owner)
	if pause == nil {
		return PauseState{Loop: owner.Loop}, err
	}
	return PauseState{Loop: owner.Loop, Paused: true, Why: pause.Why}, err
}
