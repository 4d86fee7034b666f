package service

import (
	"context"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/served"
)

// The methods in this file are for a program that has its own schedule and queue, and so does not call [Service.Run].

// Context returns the context of the service's runs, which ends when the service stops.
func (s *Service) Context() context.Context { return s.life.ctx }

// Warn logs err, unless it is nil or the service is stopping.
func (s *Service) Warn(message string, err error) { s.life.warn(message, err) }

// Serve adds a reading of a repository, or replaces the previous one. It returns the repository with its name.
func (s *Service) Serve(repo served.Repo) served.Repo {
	previous, _ := s.Repos.Lookup(repo.Key)
	if repo = s.Repos.Put(repo); repo.Differs(previous) {
		s.timetable.alerts.declarationsRead(repo)
	}
	return repo
}

// Execute carries out runs in the served repository that key identifies, and waits for them.
func (s *Service) Execute(key string, start RunsFunc) error {
	return s.executor.executeAll(key, nil, start)
}

// SkipSlot records and reports a slot whose run could not start.
func (s *Service) SkipSlot(owner ledger.RepoLoop, slot run.Slot, cause error) error {
	slot.State, slot.Detail = run.SlotSkipped, cause.Error()
	if err := s.Runner.Ledger.SlotStore().Skip(s.life.ctx, owner, slot); err != nil {
		return err
	}
	s.timetable.alerts.slotPassed(owner, slot)
	return nil
}

// Notify queues a notice for all webhooks.
func (s *Service) Notify(notice run.Notice) { s.timetable.alerts.queueNotice(nil, notice) }

// Housekeep sends notices and collects garbage in the background, unless that is already under way.
func (s *Service) Housekeep() { s.housekeeper.startInBackground() }
