package service

import (
	"cmp"
	"context"
	"time"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/schedule"
	"pawl/internal/served"
)

const (
	// localPollInterval is how often a default branch on this machine is checked for new commits.
	localPollInterval = 10 * time.Second
	// remotePollInterval is the same for a branch on another machine.
	remotePollInterval = time.Minute
	// maintenanceInterval is how often the service looks for work other than slots.
	maintenanceInterval = 15 * time.Second
	// suspendGap is the time between two ticks from which the machine is assumed to have been suspended.
	suspendGap = time.Minute
)

// timetable starts each loop's slots at their times, and keeps the schedule in step with the declarations,
// which are .pawl/config.yaml and the loop files.
type timetable struct {
	life      *lifetime
	home      *home.Home
	repos     *served.Set
	executor  *executor
	alerts    *alerts
	scheduler *schedule.Scheduler
	goals     *Goals
	// throwaway is true if the ledger may be lost at any time.
	throwaway bool
}

func newTimetable(e *executor, a *alerts, l *ledger.Ledger, options Options) *timetable {
	t := &timetable{life: e.life, home: e.home, repos: e.repos, executor: e, alerts: a, throwaway: options.Throwaway}
	t.scheduler = &schedule.Scheduler{
		Ledger:           l,
		Parallel:         options.Parallel,
		Now:              time.Now,
		Log:              e.life.log,
		Start:            t.startSlot,
		OnSlotWithoutRun: func(_ context.Context, owner ledger.RepoLoop, slot run.Slot) { a.slotPassed(owner, slot) },
		WorkEnded:        make(chan struct{}, 1),
	}
	return t
}

// run starts slots until the service stops. It calls maintain every [maintenanceInterval].
func (t *timetable) run(maintain func()) {
	t.updateSchedule()
	rereader := newRereader(t.life, t.home, t.repos)
	var lastTick, nextMaintenance time.Time
	for !t.life.ended() {
		now := time.Now().Round(0) // The monotonic clock would hide a suspension or a change of the time.
		wasSuspended := !lastTick.IsZero() && now.Sub(lastTick) > suspendGap
		// If the clock was set back, everything is due at once, and does not wait for the clock to catch up.
		wasSetBack := now.Before(lastTick)
		rereader.startDue(now, wasSetBack)

		nextTick := now.Add(schedule.MaxTick)
		// After a suspension, nothing starts until the declarations have been read again.
		if !wasSuspended || !rereader.isReading() {
			lastTick = now
			if now.After(nextMaintenance) || wasSetBack {
				nextMaintenance = now.Add(maintenanceInterval)
				maintain()
			}
			nextTick, _ = t.scheduler.Tick(t.life.ctx)
			t.goals.startQueued()
		}

		select {
		case r := <-rereader.results:
			if changed := rereader.finish(r); changed {
				t.alerts.declarationsRead(r.repo)
				t.updateSchedule()
			}
		case <-t.scheduler.WorkEnded:
		case <-time.After(time.Until(nextTick)):
		case <-t.life.ctx.Done():
		}
	}
}

// runOnce does the maintenance and the slots that are due at this moment, and waits for them.
// maintain reports whether any of its work had to wait for a free place.
func (t *timetable) runOnce(maintain func() (postponed bool)) {
	now := time.Now()
	t.scheduler.Now = func() time.Time { return now }
	t.updateSchedule()
	for !t.life.ended() {
		postponed := maintain()
		postponed = t.goals.startQueued() || postponed
		t.scheduler.Wait()
		if !postponed {
			break
		}
	}
	for !t.life.ended() {
		if _, postponed := t.scheduler.Tick(t.life.ctx); !postponed {
			break
		}
		select {
		case <-t.scheduler.WorkEnded:
		case <-time.After(time.Second):
		}
	}
	t.scheduler.Wait()
}

// updateSchedule gives the scheduler every loop that has a schedule and can run.
func (t *timetable) updateSchedule() {
	// A throwaway machine that CI's schedule has started may have been started for another loop.
	// So a loop without any history runs only if it had a slot recently.
	var firstWithin time.Duration
	if t.throwaway && cmp.Or(t.home.Env["GITHUB_EVENT_NAME"], t.home.Env["CI_PIPELINE_SOURCE"]) == "schedule" {
		firstWithin = time.Hour
	}
	var loops []schedule.Loop
	for _, repo := range t.repos.All() {
		for _, loop := range repo.Loops {
			if repo.Error != "" || loop.Err != nil || loop.Schedule.Text == "" {
				continue
			}
			loops = append(loops, schedule.Loop{
				RepoLoop:     repo.Owner(loop.Name),
				Times:        loop.Schedule,
				ScheduleText: loop.Schedule.Text + " " + loop.Schedule.Zone().String(),
				FirstWithin:  firstWithin,
			})
		}
	}
	t.scheduler.Set(loops)
}

func (t *timetable) startSlot(_ context.Context, owner ledger.RepoLoop, slot run.Slot) error {
	req := job.Request{Kind: run.KindLoop, Text: owner.Loop, Slot: slot}
	if t.throwaway {
		req.CapShare = func(c run.Cap) run.Money { return slotShare(c, owner, t.repos.All(), time.Now()) }
	}
	err := t.executor.execute(owner.Repo, nil, func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		return a.Run(t.life.ctx, req, watch)
	})
	if err != nil {
		return err
	}
	t.executor.metrics.Slot(owner.Repo, owner.Loop, slot)
	return nil
}

// slotShare returns the most that one of a loop's runs may spend of a period's cap if no ledger counts the spend.
// That is the cap divided by the number of slots that it covers in the current period.
func slotShare(c run.Cap, owner ledger.RepoLoop, repos []served.Repo, now time.Time) run.Money {
	start, end := c.Period.Bounds(now)
	slots := 0
	for _, repo := range repos {
		for _, loop := range repo.Loops {
			isCovered := c.Scope == run.ScopeUser ||
				repo.Key == owner.Repo && (c.Scope == run.ScopeRepo || loop.Name == owner.Loop)
			if !isCovered || loop.Err != nil {
				continue
			}
			for range loop.Schedule.Between(start, end) {
				slots++
			}
		}
	}
	return c.Amount / run.Money(max(1, slots))
}
