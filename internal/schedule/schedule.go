// Package schedule starts loops when they are due, and records every slot as ran, skipped or missed. A slot is a time
// at which a loop is due.
//
// The scheduler relies only on the wall clock and the ledger. The ledger accepts a slot only if the previous slot is
// still the one that the scheduler read, so neither a crash nor a second scheduler can lose or duplicate a slot.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// MaxTick is the longest interval between ticks. A longer timer would be unreliable, because timers pause while the
// machine sleeps and the wall clock does not.
const MaxTick = 5 * time.Second

// Times says when a loop is due.
type Times interface {
	// Next returns the first slot after t, or the zero time if there is none.
	Next(t time.Time) time.Time
}

// Loop is a loop with its schedule.
type Loop struct {
	ledger.RepoLoop
	Times
	// ScheduleText is the schedule as text. The scheduler compares it to notice a new schedule.
	ScheduleText string
	// FirstWithin applies to a loop that has never run, which is normally due at once. If FirstWithin is set, the
	// loop is due only if it had a slot within that time.
	FirstWithin time.Duration
}

// Scheduler starts loops when they are due. Set and Tick must be called from a single goroutine.
type Scheduler struct {
	Ledger *ledger.Ledger
	// Parallel is the maximum number of runs at once.
	Parallel int
	Now      func() time.Time
	Log      *slog.Logger
	// Start runs a loop to its end, and records the slot together with the run. It returns an error only if no run
	// was created.
	Start func(context.Context, ledger.RepoLoop, run.Slot) error
	// OnSlotWithoutRun is called for each slot that is recorded without a run.
	OnSlotWithoutRun func(context.Context, ledger.RepoLoop, run.Slot)
	// WorkEnded receives a value whenever work ends, which makes room for another run. The send does not block.
	WorkEnded chan struct{}

	loops []*entry
	// awakeSince is when the current unbroken series of ticks began.
	awakeSince time.Time
	lastTick   time.Time

	mu   sync.Mutex
	busy map[ledger.RepoLoop]WorkKind
	// catchingUp is set during a run for a slot from before awakeSince.
	catchingUp bool
	running    sync.WaitGroup
}

// WorkKind is the kind of work that keeps a loop busy.
type WorkKind int

// The kinds of work.
const (
	idle WorkKind = iota
	// Run does the loop's usual work, so any slot that comes due meanwhile is skipped.
	Run
	// Maintenance does not look for new work, so any slot that comes due meanwhile waits until it ends.
	Maintenance
)

// entry is what this scheduler remembers about a loop.
type entry struct {
	Loop
	// next is the first slot that is not known to be recorded. It is zero until the ledger has been read.
	next time.Time
	// lastStarted is the last slot for which this scheduler started a run.
	lastStarted time.Time
	// changed is when the loop got a new schedule. The new schedule has no slots before that time.
	changed time.Time
	// tried means that the loop has been started since the last call of Set.
	tried bool
}

// never stands for the next slot of a loop that has none.
var never = time.Unix(1<<40, 0)

// slotAfter returns the loop's first slot after t, or never.
func (e *entry) slotAfter(t time.Time) time.Time { return cmp.Or(e.Next(t), never) }

// Set replaces the loops.
func (s *Scheduler) Set(loops []Loop) {
	previous := map[ledger.RepoLoop]*entry{}
	for _, e := range s.loops {
		previous[e.RepoLoop] = e
	}
	s.loops = make([]*entry, len(loops))
	for i, loop := range loops {
		e := &entry{Loop: loop}
		if old, ok := previous[loop.RepoLoop]; ok {
			e.lastStarted = old.lastStarted
			e.changed = old.changed
			if old.ScheduleText != loop.ScheduleText {
				e.changed = s.Now()
			}
		}
		s.loops[i] = e
	}
}

// Tick starts as many due loops as there is room for, beginning with the one that has been due the longest. It
// returns when to tick again, and whether any loop is still due.
func (s *Scheduler) Tick(ctx context.Context) (again time.Time, stillDue bool) {
	now := s.readClock()
	again = now.Add(MaxTick)
	due := slices.DeleteFunc(slices.Clone(s.loops), func(e *entry) bool { return e.next.After(now) })
	slices.SortStableFunc(due, func(a, b *entry) int { return a.next.Compare(b.next) })
	for _, e := range due {
		if err := s.handleDue(ctx, e, now); isFailure(ctx, err) {
			s.Log.Error("a slot could not be recorded", "repo", e.Repo, "loop", e.Loop.Loop, "error", err)
			e.next = again
		}
	}
	for _, e := range s.loops {
		if !e.next.After(now) {
			stillDue = true
		} else if e.next.Before(again) {
			again = e.next
		}
	}
	return again, stillDue
}

// isFailure reports whether err is a real failure, rather than a lost race for a slot or a shutdown.
func isFailure(ctx context.Context, err error) bool {
	return err != nil && !errors.Is(err, ledger.ErrSlotTaken) && ctx.Err() == nil
}

// readClock returns the time of this tick, and adjusts to any jump of the clock since the last tick.
func (s *Scheduler) readClock() time.Time {
	now := s.Now().Round(0).Truncate(time.Millisecond)
	if now.Sub(s.lastTick).Abs() > time.Minute {
		s.awakeSince = now
	}
	if run.IsFutureDated(s.lastTick, now) { // The clock has been set back, so only the ledger knows what is due.
		for _, e := range s.loops {
			*e = entry{Loop: e.Loop, tried: e.tried}
		}
	}
	s.lastTick = now
	return now
}

// handleDue handles a loop's slots up to now. The latest slot gets a run, and all earlier slots are missed.
func (s *Scheduler) handleDue(ctx context.Context, e *entry, now time.Time) error {
	s.mu.Lock()
	work := s.busy[e.RepoLoop]
	full := len(s.busy) >= s.Parallel
	s.mu.Unlock()
	busy := work == Run
	noRoom := full && !busy
	if work == Maintenance || noRoom && !e.next.IsZero() {
		return nil
	}
	last, lastRun, err := s.lastSlot(ctx, e.RepoLoop, now)
	if err != nil {
		return err
	}
	if busy && last.Before(e.lastStarted) {
		return nil // The run has not recorded its slot yet.
	}

	due := now
	if since := cmp.Or(last, lastRun); !since.IsZero() {
		due = e.slotAfter(slices.MaxFunc([]time.Time{since, e.changed}, time.Time.Compare))
	} else if e.FirstWithin > 0 {
		due = e.slotAfter(now.Add(-e.FirstWithin))
		if due.After(now) {
			e.next = due
			return s.recordUnknownSlot(ctx, e.RepoLoop, now)
		}
	}
	mayRetry := !e.tried && !busy && now.After(last) && lastRun.Before(last)
	if due.After(now) && mayRetry && s.couldNotStart(ctx, e.RepoLoop) {
		due = now
	}
	e.next = due
	if due.After(now) || noRoom {
		return nil
	}

	slot, err := s.recordMissed(ctx, e, last, now)
	if err != nil {
		return err
	}
	if busy {
		e.next = e.slotAfter(slot.At)
		slot.State = run.SlotSkipped
		slot.Cause = run.SlotBusy
		slot.Detail = "busy"
		return s.recordWithoutRun(ctx, e.RepoLoop, slot)
	}
	if s.start(ctx, e.RepoLoop, slot) {
		e.tried = true
		e.lastStarted = slot.At
		e.next = e.slotAfter(slot.At)
	}
	return nil
}

// recordMissed records the slots from e.next to now as missed, except for the latest. It advances e.next to that
// latest slot and returns it, ready to run. last is the last slot in the ledger.
func (s *Scheduler) recordMissed(ctx context.Context, e *entry, last, now time.Time) (run.Slot, error) {
	missed := run.Slot{Since: e.next, After: last, State: run.SlotMissed}
	latest := run.Slot{At: e.next, After: last, State: run.SlotRan}
	for next := e.slotAfter(latest.At); !next.After(now); next = e.slotAfter(next) {
		missed.At = latest.At
		missed.Count++
		latest.At = next
	}
	if missed.Count == 0 {
		return latest, nil
	}
	if err := s.recordWithoutRun(ctx, e.RepoLoop, missed); err != nil {
		return latest, err
	}
	latest.After = missed.At
	e.next = latest.At
	return latest, nil
}

// recordUnknownSlot gives a loop that is held back by FirstWithin its first slot. Without a slot, the loop would
// still count as new in a CI job that is started by hand, and would spend twice.
func (s *Scheduler) recordUnknownSlot(ctx context.Context, owner ledger.RepoLoop, now time.Time) error {
	return s.Ledger.SlotStore().Skip(ctx, owner, run.Slot{
		At:     now,
		State:  run.SlotSkipped,
		Cause:  run.SlotUnknown,
		Detail: "the ledger does not know whether the loop's last slot had a run",
	})
}

// lastSlot returns the loop's last slot and the start of its last run, ignoring whatever was recorded while the
// clock was ahead.
func (s *Scheduler) lastSlot(
	ctx context.Context, owner ledger.RepoLoop, now time.Time,
) (last, lastRun time.Time, err error) {
	last, lastRun, err = s.Ledger.SlotStore().Last(ctx, owner)
	if err == nil && run.IsFutureDated(last, now) {
		s.Log.Warn("a slot is dated in the future, so the clock is or was wrong: the schedule continues from now",
			"repo", owner.Repo, "loop", owner.Loop, "at", last)
		if err := s.Ledger.SlotStore().DropMisdated(ctx, owner); err != nil {
			return time.Time{}, time.Time{}, err
		}
		last, lastRun, err = s.Ledger.SlotStore().Last(ctx, owner)
	}
	if run.IsFutureDated(lastRun, now) {
		lastRun = time.Time{}
	}
	return last, lastRun, err
}

// couldNotStart reports whether an error prevented the run for a loop's last slot. Such a loop deserves another try,
// because a restart or a change of configuration may have fixed the error.
func (s *Scheduler) couldNotStart(ctx context.Context, owner ledger.RepoLoop) bool {
	slots, err := s.Ledger.SlotStore().List(ctx, owner, 1)
	if err != nil || len(slots) == 0 {
		return false
	}
	return slots[0].State == run.SlotSkipped && slots[0].Run == "" && slots[0].Cause == ""
}

func (s *Scheduler) recordWithoutRun(ctx context.Context, owner ledger.RepoLoop, slot run.Slot) error {
	if err := s.Ledger.SlotStore().Skip(ctx, owner, slot); err != nil {
		return err
	}
	s.OnSlotWithoutRun(ctx, owner, slot)
	return nil
}

// start starts the run for a slot in the background, and reports whether there was room for it.
func (s *Scheduler) start(ctx context.Context, owner ledger.RepoLoop, slot run.Slot) bool {
	late := slot.At.Before(s.awakeSince)
	return s.launch(owner, Run, late, func() {
		err := s.Start(ctx, owner, slot)
		if !isFailure(ctx, err) {
			return // If a shutdown prevented the run, the slot stays due for the next scheduler.
		}
		slot.State = run.SlotSkipped
		slot.Detail = err.Error()
		if err := s.recordWithoutRun(ctx, owner, slot); err != nil {
			s.Log.Error("a run has failed", "repo", owner.Repo, "loop", owner.Loop, "error", slot.Detail)
		}
	})
}

// Go does other work for a loop in the background, such as resuming a run. The work counts against Parallel. Go
// reports false if there is no room, or if the loop is busy.
func (s *Scheduler) Go(owner ledger.RepoLoop, kind WorkKind, work func()) bool {
	return s.launch(owner, kind, false, work)
}

// Wake signals WorkEnded, so that the caller looks for work to start.
func (s *Scheduler) Wake() {
	select {
	case s.WorkEnded <- struct{}{}:
	default:
	}
}

// launch starts work if there is room. Late work, which makes up for a slot from before a sleep or downtime, runs
// for one loop at a time.
func (s *Scheduler) launch(owner ledger.RepoLoop, kind WorkKind, late bool, work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy[owner] != idle || len(s.busy) >= s.Parallel || late && s.catchingUp {
		return false
	}
	if s.busy == nil {
		s.busy = map[ledger.RepoLoop]WorkKind{}
	}
	s.busy[owner] = kind
	if late {
		s.catchingUp = true
	}
	s.running.Go(func() {
		work()
		s.release(owner, late)
	})
	return true
}

func (s *Scheduler) release(owner ledger.RepoLoop, late bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.busy, owner)
	if late {
		s.catchingUp = false
	}
	s.Wake()
}

// Wait waits until all work that has been started has ended.
func (s *Scheduler) Wait() { s.running.Wait() }
