package app

import (
	"time"

	"pawl/internal/run"
	"pawl/internal/schedule"
)

// How often a default branch is asked for, if it is here or on another machine, and how often the chores are looked at.
const localEvery, remoteEvery, choresEvery = 10 * time.Second, time.Minute, 15 * time.Second

// Run serves until the service is stopped.
func (s *Service) Run() {
	if s.Synced {
		s.watchFleet()
	} else {
		s.runSchedule()
	}
}

// watchFleet keeps the dashboard of a fleet current. Temporal has the schedule.
func (s *Service) watchFleet() {
	for s.life.Err() == nil {
		s.readSynced()
		s.warn("dead runs could not be ended", s.app.runner.Reap(s.life))
		s.housekeep()
		select {
		case <-time.After(remoteEvery):
		case <-s.life.Done():
		}
	}
}

// runSchedule starts slots and chores, and reads the declarations again from time to time.
func (s *Service) runSchedule() {
	var chores, lastTick time.Time
	type reading struct {
		i int
		Declared
	}
	readings, due, pending := make(chan reading, len(s.Dirs)), make([]time.Time, len(s.Dirs)), 0
	s.setLoops()
	for s.life.Err() == nil {
		now := time.Now().Round(0)
		// After a sleep, nothing starts before the declarations have been read again.
		slept := !lastTick.IsZero() && now.Sub(lastTick) > time.Minute
		setBack := now.Before(lastTick) // The times below would wait for the clock to catch up.
		for i, d := range s.Repos() {
			switch {
			case due[i].Equal(never):
			case due[i].IsZero() && d.remote:
				due[i] = now.Add(remoteEvery)
			case due[i].IsZero():
				due[i] = now.Add(localEvery)
			case now.After(due[i]), setBack:
				due[i], pending = never, pending+1
				s.background.Go(func() { readings <- reading{i, s.app.in(d.Root, "").readDeclared(s.life, d)} })
			}
		}
		again := now.Add(schedule.MaxTick)
		if !slept || pending == 0 {
			if lastTick = now; now.After(chores) || setBack {
				chores = now.Add(choresEvery)
				s.doChores()
			}
			again, _ = s.scheduler.Tick(s.life)
		}
		select {
		case r := <-readings:
			due[r.i], pending = time.Time{}, pending-1
			s.update(r.i, r.Declared)
		case <-s.scheduler.Ended:
		case <-time.After(time.Until(again)):
		case <-s.life.Done():
		}
	}
}

// never is the due time of a repository that is being read.
var never = time.Unix(1<<40, 0)

// Once does what is due at this moment, and returns its runs.
func (s *Service) Once() []run.Run {
	began := time.Now()
	s.keepsEnded, s.ended, s.scheduler.Now = true, []run.Run{}, func() time.Time { return began }
	s.setLoops()
	for left := true; left && s.life.Err() == nil; s.scheduler.Wait() {
		left = s.doChores()
	}
	for left := true; left && s.life.Err() == nil; {
		if _, left = s.scheduler.Tick(s.life); left {
			select {
			case <-s.scheduler.Ended:
			case <-time.After(time.Second):
			}
		}
	}
	s.scheduler.Wait()
	s.background.Wait()
	s.housekeep()
	return s.ended
}
