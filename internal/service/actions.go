package service

import (
	"cmp"
	"context"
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
	dir      string
	runner   *runner.Runner
	repos    *served.Set
	executor *executor
}

// RunNow starts a loop regardless of its schedule, and returns the ID of the run.
func (s *Actions) RunNow(repoName, loopName string, force bool) (run.ID, error) {
	repo, loop, err := s.repos.FindLoop(repoName, loopName)
	if err != nil {
		return "", err
	}
	return s.executor.launch(repo.Key, func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		return a.RunLoop(s.life.ctx, repo.Key, loop.Name, force, watch)
	})
}

// Continue continues a run and returns its ID. After a rewind, that is the ID of a new run.
func (s *Actions) Continue(ctx context.Context, c job.Continuation) (run.ID, error) {
	r, err := query.FindRun(ctx, s.runner.Ledger, c.Run)
	if err != nil {
		return "", err
	}
	if r.Outcome == run.Running {
		return "", fmt.Errorf("run %s is under way: wait for it, or stop it first", r.ID)
	}
	id, err := s.executor.launch(r.Repo, func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		return a.Continue(s.life.ctx, c, watch)
	})
	return cmp.Or(id, r.ID), err
}

// Stop stops a run that is live or waiting.
func (s *Actions) Stop(ctx context.Context, id run.ID) error {
	r, err := query.FindRun(ctx, s.runner.Ledger, id)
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
func (s *Actions) Dismiss(ctx context.Context, id run.ID) error {
	r, err := query.FindRun(ctx, s.runner.Ledger, id)
	if err != nil {
		return err
	}
	_, err = app.Dismiss(ctx, s.home, r.ID)
	return err
}

// SetPaused pauses or unpauses a loop. If both names are empty, it does so for every run.
func (s *Actions) SetPaused(ctx context.Context, repoName, loopName string, paused bool) error {
	session := s.home.Session(s.dir, "")
	if repoName != "" {
		repo, _, err := s.repos.FindLoop(repoName, loopName)
		if err != nil {
			return err
		}
		session = repo.Session(s.home)
	}
	defer session.Release()
	_, err := app.SetPaused(ctx, session, loopName, paused)
	return err
}
