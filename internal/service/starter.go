package service

import (
	"pawl/internal/schedule"
)

// localStarter starts duties on this machine, in the places that the scheduler has.
type localStarter struct {
	upkeep    *Upkeep
	executor  *executor
	scheduler *schedule.Scheduler
}

// startDue is [Upkeep.StartDue] for the served repositories.
func (s localStarter) startDue() (postponed bool) {
	var keys []string
	for _, repo := range s.executor.repos.All() {
		keys = append(keys, repo.Key)
	}
	return s.upkeep.StartDue(keys, s)
}

func (s localStarter) Accepts(d Duty) bool {
	repo, isServed := s.executor.repos.Lookup(d.Owner.Repo)
	return isServed && d.AppliesTo(repo)
}

func (s localStarter) Start(d Duty) bool {
	// The scheduler runs one thing at a time for each owner, but goals need not wait for each other.
	owner := d.Owner
	if owner.Loop == "" {
		owner.Loop = "goal " + d.String()
	}
	kind := schedule.Maintenance
	if d.Kind == DutyResume {
		kind = schedule.Run
	}
	return s.scheduler.Go(owner, kind, func() {
		s.upkeep.life.warn(d.String()+" did not start", s.executor.executeAll(owner.Repo, nil, s.upkeep.Work(d)))
	})
}
