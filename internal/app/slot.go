package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/notify"
	"pawl/internal/run"
	"pawl/internal/schedule"
)

// This file is what a service gives its scheduler, and what it does for each slot.

func (s *Service) setLoops() {
	// A throw-away machine that its own schedule has started may be here for another loop.
	var firstWithin time.Duration
	if env := s.app.env; s.Throwaway && cmp.Or(env["GITHUB_EVENT_NAME"], env["CI_PIPELINE_SOURCE"]) == "schedule" {
		firstWithin = time.Hour
	}
	var loops []schedule.Loop
	for _, d := range s.Repos() {
		for _, loop := range d.loops {
			if loop.err == nil && d.Error == "" && loop.Schedule.Text != "" {
				loops = append(loops, schedule.Loop{Owner: ledger.Owner{Repo: d.Repo, Loop: loop.Name}, Times: loop.Schedule, Written: loop.Schedule.Text + " " + loop.Schedule.Zone().String(), FirstWithin: firstWithin})
			}
		}
	}
	s.scheduler.Set(loops)
}

func (s *Service) startSlot(_ context.Context, owner ledger.Owner, slot run.Slot) error {
	req := Request{Kind: run.KindLoop, Text: owner.Loop, Slot: slot}
	if s.Throwaway {
		req.Ceiling = s.slotShare(owner)
	}
	err := s.do(owner.Repo, nil, func(a *App, watch Watcher) (run.Run, error) { return a.Run(s.life, req, watch) })
	if err == nil {
		s.Metrics.Slot(owner.Repo, owner.Loop, slot)
	}
	return err
}

// slotShare returns the most that a run may spend of a period's cap if no ledger counts it: the cap, divided by the slots that share it.
func (s *Service) slotShare(owner ledger.Owner) func(run.Cap) run.Money {
	return func(c run.Cap) run.Money {
		slots := 0
		start, end := c.Period.Bounds(time.Now())
		for _, d := range s.Repos() {
			for _, loop := range d.loops {
				if loop.err == nil && (c.Scope == run.ScopeUser || d.Repo == owner.Repo && (c.Scope == run.ScopeRepo || loop.Name == owner.Loop)) {
					for range loop.Schedule.Between(start, end) {
						slots++
					}
				}
			}
		}
		return c.Amount / run.Money(max(1, slots))
	}
}

// passed logs and tells of a slot that had no run.
func (s *Service) passed(_ context.Context, owner ledger.Owner, slot run.Slot) {
	s.Metrics.Slot(owner.Repo, owner.Loop, slot)
	d, _ := s.repo(owner.Repo)
	s.Log.Warn("slot "+string(slot.State), "repo", d.Name, "loop", owner.Loop, "at", slot.At, "count", max(1, slot.Count), "why", slot.Detail)
	names := d.config.Notify
	if loop, ok := d.loop(owner.Loop); ok && loop.Notify != nil {
		names = loop.Notify
	}
	if slot.State == run.SlotMissed {
		s.tell(names, notify.Missed(owner, slot))
	} else if slot.Cause != run.SlotBusy {
		s.setObstacle(owner, slot.Detail)
		s.tellBroken(names, owner, slot.Detail)
	}
}

func (s *Service) setObstacle(owner ledger.Owner, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.obstacles[owner] = why
}

// obstacle says why the loop's last slot had no run. It is forgotten once a run of the loop begins.
func (s *Service) obstacle(owner ledger.Owner) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.obstacles[owner]
}

// Hindered reports whether anything keeps a loop from running.
func (s *Service) Hindered() bool {
	return slices.ContainsFunc(s.Repos(), func(d Declared) bool {
		return d.Error != "" || slices.ContainsFunc(d.loops, func(loop declaredLoop) bool {
			return loop.err != nil || s.obstacle(ledger.Owner{Repo: d.Repo, Loop: loop.Name}) != ""
		})
	})
}
