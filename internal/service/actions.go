package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
	"pawl/internal/served"
)

// Actions are what the user can ask a service to do. A run that the user starts does not count against
// [Options.Parallel], and outlives the user's request.
type Actions struct {
	life *lifetime
	home *home.Home
	// dir is where the service was started.
	dir       string
	runner    *runner.Runner
	dashboard query.Dashboard
	executor  *executor
}

// LoopTarget is the loop that an action is for.
type LoopTarget struct {
	// Repo is the name of a served repository.
	Repo string
	Loop string
	// Wait, if set, is the state that the action is meant for.
	Wait run.Wait
}

// findLoop returns the repository of a served loop, provided that the loop is as the user has seen it.
func (s *Actions) findLoop(ctx context.Context, target LoopTarget) (served.Repo, error) {
	repo, loop, err := s.dashboard.Repos.FindLoop(target.Repo, target.Loop)
	if err != nil {
		return repo, err
	}
	return repo, s.dashboard.CheckLoopWait(ctx, repo, loop, target.Wait)
}

// findRun returns a run, provided that it is in the state that the user has seen.
func (s *Actions) findRun(ctx context.Context, id run.ID, seen run.Wait) (run.Run, error) {
	r, err := query.FindRun(ctx, s.runner.Ledger, id)
	if err != nil {
		return r, err
	}
	return r, r.CheckWait(seen)
}

// RunNow starts a loop regardless of its schedule, and returns the ID of the run.
func (s *Actions) RunNow(ctx context.Context, target LoopTarget, force bool) (run.ID, error) {
	repo, err := s.findLoop(ctx, target)
	if err != nil {
		return "", err
	}
	return s.executor.launch(repo.Key, func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		return a.RunLoop(s.life.ctx, repo.Key, target.Loop, force, watch)
	})
}

// Continue continues a run and returns its ID. After a rewind, that is the ID of a new run.
func (s *Actions) Continue(ctx context.Context, c job.Continuation) (run.ID, error) {
	r, err := s.findRun(ctx, c.Run, c.Wait)
	if err != nil {
		return "", err
	}
	if r.Outcome == run.Running {
		return "", fmt.Errorf("run %s is under way: wait for it, or stop it first", r.ID)
	}
	id, err := s.executor.launch(r.Repo, func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		return a.Continue(s.life.ctx, c, watch)
	})
	if err != nil {
		// The request may have lost a race with another one.
		if _, moved := s.findRun(ctx, r.ID, c.Wait); errors.Is(moved, run.ErrMovedOn) {
			err = moved
		}
	}
	return cmp.Or(id, r.ID), err
}

// Stop stops a run that is live or waiting.
func (s *Actions) Stop(ctx context.Context, id run.ID, seen run.Wait) error {
	r, err := s.findRun(ctx, id, seen)
	if err != nil {
		return err
	}
	stopped, err := s.runner.Stop(ctx, r)
	if err != nil {
		return err
	}
	if !stopped {
		return fmt.Errorf("run %s is %s, so there is nothing to stop", r.ID, r.Ending)
	}
	return nil
}

// Dismiss takes a run off the list of what needs the user.
func (s *Actions) Dismiss(ctx context.Context, id run.ID, seen run.Wait) error {
	r, err := s.findRun(ctx, id, seen)
	if err != nil {
		return err
	}
	_, err = app.Dismiss(ctx, s.home, r.ID)
	return err
}

// DismissLoop takes a loop's pause or error off that list. The loop's repository need not be served, and the target's
// state is that of the item in the list.
func (s *Actions) DismissLoop(ctx context.Context, target LoopTarget) error {
	repo, _ := s.dashboard.Repos.Lookup(target.Repo)
	_, err := s.dashboard.Inbox.DismissLoop(ctx, cmp.Or(repo.Key, target.Repo), target.Loop, target.Wait)
	return err
}

// SetPaused pauses or unpauses a loop. If the target is empty, it does so for every run.
func (s *Actions) SetPaused(ctx context.Context, target LoopTarget, paused bool) error {
	session := s.home.Session(s.dir, "")
	if target.Repo != "" {
		repo, err := s.findLoop(ctx, target)
		if err != nil {
			return err
		}
		session = repo.Session(s.home)
	}
	defer session.Release()
	_, err := app.SetPaused(ctx, session, target.Loop, paused)
	return err
}
