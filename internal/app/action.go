package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pawl/internal/run"
)

// This file is what people can ask of a service. A run that they start waits for no room, and outlives their request.

// launch has act run in the background, and returns as soon as there is a run, or a reason why there is none.
func (s *Service) launch(repo string, act func(*App, Watcher) (run.Run, error)) (run.ID, error) {
	if err := context.Cause(s.life); err != nil {
		return "", errors.New("Pawl is stopping") //nolint:staticcheck // It is a name.
	}
	began, ended := make(chan run.ID, 1), make(chan error, 1)
	s.background.Go(func() { ended <- s.do(repo, func(id run.ID) { began <- id }, act) })
	select {
	case id := <-began:
		return id, nil
	case err := <-ended:
		if len(began) > 0 {
			return <-began, nil
		}
		return "", err
	}
}

// RunNow starts a loop, apart from its schedule.
func (s *Service) RunNow(repo, loop string, force bool) (run.ID, error) {
	d, declared, err := s.findLoop(repo, loop)
	if err != nil {
		return "", err
	}
	return s.launch(d.Repo, func(a *App, watch Watcher) (run.Run, error) {
		if address, err := a.addressOf(s.life, d.Repo); err != nil {
			return run.Run{}, MachineError{err}
		} else if id := run.NewID(); address != "" {
			return a.dispatch(s.life, Ticket{URL: address, Loop: declared.Name, Run: id, Force: force}, Record{Run: run.Run{ID: id, Repo: d.Repo, Loop: declared.Name}}, watch)
		}
		return a.Run(s.life, Request{Kind: run.KindLoop, Text: declared.Name, Force: force}, watch)
	})
}

// Continue goes on with a run, and returns its id, which after a rewind is a new one.
func (s *Service) Continue(ctx context.Context, c Continuation) (run.ID, error) {
	r, err := s.Find(ctx, c.Run)
	if err != nil {
		return "", err
	} else if r.Outcome == run.Running {
		return "", fmt.Errorf("run %s is under way: wait for it, or stop it first", r.ID)
	}
	id, err := s.launch(r.Repo, func(a *App, watch Watcher) (run.Run, error) { return a.Continue(s.life, c, watch) })
	return cmp.Or(id, r.ID), err
}

// Stop stops a run that is live or waiting.
func (s *Service) Stop(ctx context.Context, id run.ID) error {
	r, err := s.Find(ctx, id)
	if err != nil {
		return err
	}
	stopped, err := s.app.runner.Stop(ctx, r)
	if err == nil && !stopped {
		err = fmt.Errorf("run %s is %s, so there is nothing to stop", r.ID, r.Ending)
	}
	return err
}

// SetPaused pauses a loop or, with no repository, every run, or lifts that.
func (s *Service) SetPaused(ctx context.Context, repo, loop string, paused bool) error {
	a := s.app.in(s.app.dir, "")
	if repo != "" {
		d, _, err := s.findLoop(repo, loop)
		if err != nil {
			return err
		}
		a = s.app.in(d.Root, d.dir)
	}
	_, err := a.SetPaused(ctx, loop, paused)
	return err
}
