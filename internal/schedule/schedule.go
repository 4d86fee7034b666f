// Package schedule decides what is due, and sees that each slot ends as ran, skipped or missed.
//
// It goes by the wall clock and the ledger alone. A slot is recorded only on top of the one that was
// read before it, so neither a crash nor a second scheduler can lose or double one.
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

// MaxTick is the longest that may pass between ticks. Timers stand still while a machine sleeps, and the wall clock does not.
const MaxTick = 5 * time.Second

// Times says when a loop is due.
type Times interface {
	// Next returns the first after t, or the zero time.
	Next(t time.Time) time.Time
}

// Loop is a loop with its schedule.
type Loop struct {
	ledger.Owner
	Times
	// Written is the schedule as text, by which a change of it is noticed.
	Written string
	// FirstWithin, where set, holds back a loop that has never run, unless it had a slot so recently.
	FirstWithin time.Duration
}

// Scheduler starts loops at their times. Set and Tick are for one goroutine.
type Scheduler struct {
	Ledger *ledger.Ledger
	// Parallel is how many runs it has at once.
	Parallel int
	Now      func() time.Time
	Log      *slog.Logger
	// Start runs a loop to its end, and records the slot with the run. An error means that there was no run.
	Start func(context.Context, ledger.Owner, run.Slot) error
	// Passed is told of each slot that is recorded without a run.
	Passed func(context.Context, ledger.Owner, run.Slot)
	// Ended gets a value, if it has room, whenever there is room for another run.
	Ended chan struct{}

	loops []*entry
	// awake is since when it has been ticking, and ticked when it last did.
	awake, ticked time.Time

	mu         sync.Mutex
	busy       map[ledger.Owner]Work
	catchingUp bool
	running    sync.WaitGroup
}

// Work is what keeps an owner busy.
type Work int

// The kinds of work.
const (
	idle Work = iota
	// Run stands for the slots that come due meanwhile, so they are skipped.
	Run
	// Errand looks for no work, so a slot waits for it to end.
	Errand
)

type entry struct {
	Loop
	// next is the first slot that is not recorded, as far as is known, and taken the last that was started here.
	next, taken time.Time
	// changed is when it got another schedule here, which has no slot before that.
	changed time.Time
	// tried means that it has been started since it was set.
	tried bool
}

// Set replaces the loops.
func (s *Scheduler) Set(loops []Loop) {
	was := map[ledger.Owner]*entry{}
	for _, e := range s.loops {
		was[e.Owner] = e
	}
	s.loops = make([]*entry, len(loops))
	for i, loop := range loops {
		e := &entry{Loop: loop}
		if old, ok := was[loop.Owner]; ok {
			if e.taken, e.changed = old.taken, old.changed; old.Written != loop.Written {
				e.changed = s.Now()
			}
		}
		s.loops[i] = e
	}
}

// Tick starts what is due, as far as there is room, longest due first. It returns when to tick again, and whether anything due is left.
func (s *Scheduler) Tick(ctx context.Context) (again time.Time, left bool) {
	now := s.Now().Round(0).Truncate(time.Millisecond)
	if now.Sub(s.ticked).Abs() > time.Minute {
		s.awake = now
	}
	if run.IsFutureDated(s.ticked, now) { // The clock has been set back, so only the ledger knows what is due.
		for _, e := range s.loops {
			e.next, e.taken, e.changed = time.Time{}, time.Time{}, time.Time{}
		}
	}
	s.ticked, again = now, now.Add(MaxTick)
	var due []*entry
	for _, e := range s.loops {
		if !e.next.After(now) {
			due = append(due, e)
		}
	}
	slices.SortStableFunc(due, func(a, b *entry) int { return a.next.Compare(b.next) })
	for _, e := range due {
		if err := s.serve(ctx, e, now); err != nil && !errors.Is(err, ledger.ErrSlotTaken) && ctx.Err() == nil {
			s.Log.Error("a slot could not be recorded", "repo", e.Repo, "loop", e.Loop.Loop, "error", err)
			e.next = again
		}
	}
	for _, e := range s.loops {
		if !e.next.After(now) {
			left = true
		} else if e.next.Before(again) {
			again = e.next
		}
	}
	return again, left
}

// never stands for the next slot of a loop that has none.
var never = time.Unix(1<<40, 0)

func (e *entry) after(t time.Time) time.Time { return cmp.Or(e.Next(t), never) }

// serve deals with a loop's slots up to now: all but the last are missed.
func (s *Scheduler) serve(ctx context.Context, e *entry, now time.Time) error {
	s.mu.Lock()
	work, full := s.busy[e.Owner], len(s.busy) >= s.Parallel
	s.mu.Unlock()
	busy := work == Run
	if work == Errand || full && !busy && !e.next.IsZero() {
		return nil
	}
	last, started, err := s.lastSlot(ctx, e.Owner, now)
	if err != nil || busy && last.Before(e.taken) {
		return err // Its run has not come to record its slot yet.
	}
	slot, missed := run.Slot{At: now, After: last, State: run.SlotRan}, run.Slot{After: last, State: run.SlotMissed}
	if from := cmp.Or(last, started); !from.IsZero() {
		slot.At = e.after(slices.MaxFunc([]time.Time{from, e.changed}, time.Time.Compare))
	} else if e.FirstWithin > 0 {
		if slot.At = e.after(now.Add(-e.FirstWithin)); slot.At.After(now) {
			// Without a slot, the loop would count as new for a job that is started by hand, and would spend twice.
			e.next, slot.At, slot.State, slot.Cause = slot.At, now, run.SlotSkipped, run.SlotUnknown
			slot.Detail = "the ledger does not know whether the loop's last slot had a run"
			return s.Ledger.PassSlot(ctx, e.Owner, slot)
		}
	}
	if slot.At.After(now) && now.After(last) && !e.tried && !busy && started.Before(last) && s.couldNotStart(ctx, e.Owner) {
		slot.At = now
	}
	if e.next = slot.At; slot.At.After(now) || full && !busy {
		return nil
	}
	for missed.Since = slot.At; !e.after(slot.At).After(now); slot.At = e.after(slot.At) {
		missed.At, missed.Count = slot.At, missed.Count+1
	}
	if missed.Count > 0 {
		if err := s.pass(ctx, e.Owner, missed); err != nil {
			return err
		}
		slot.After, e.next = missed.At, slot.At
	}
	if busy {
		slot.State, slot.Cause, slot.Detail, e.next = run.SlotSkipped, run.SlotBusy, "busy", e.after(slot.At)
		return s.pass(ctx, e.Owner, slot)
	}
	if s.start(ctx, e.Owner, slot) {
		e.tried, e.taken, e.next = true, slot.At, e.after(slot.At)
	}
	return nil
}

// lastSlot is [ledger.Ledger.LastSlot] without what was recorded while the clock was ahead.
func (s *Scheduler) lastSlot(
	ctx context.Context, owner ledger.Owner, now time.Time,
) (last, started time.Time, err error) {
	last, started, err = s.Ledger.LastSlot(ctx, owner)
	if err == nil && run.IsFutureDated(last, now) {
		s.Log.Warn("a slot is dated in the future, so the clock is or was wrong: the schedule continues from now",
			"repo", owner.Repo, "loop", owner.Loop, "at", last)
		if err = s.Ledger.DropMisdatedSlots(ctx, owner); err == nil {
			last, started, err = s.Ledger.LastSlot(ctx, owner)
		}
	}
	if run.IsFutureDated(started, now) {
		started = time.Time{}
	}
	return last, started, err
}

// couldNotStart reports whether a mistake kept a loop's last slot from having a run. A restart or a new declaration may have mended it.
func (s *Scheduler) couldNotStart(ctx context.Context, owner ledger.Owner) bool {
	last, err := s.Ledger.Slots(ctx, owner, 1)
	return err == nil && len(last) == 1 && last[0].State == run.SlotSkipped && last[0].Run == "" && last[0].Cause == ""
}

func (s *Scheduler) pass(ctx context.Context, owner ledger.Owner, slot run.Slot) error {
	err := s.Ledger.PassSlot(ctx, owner, slot)
	if err == nil {
		s.Passed(ctx, owner, slot)
	}
	return err
}

// start runs a slot, and reports whether there was room for that. Slots that passed while nothing served them are made up for one at a time.
func (s *Scheduler) start(ctx context.Context, owner ledger.Owner, slot run.Slot) bool {
	return s.launch(owner, Run, slot.At.Before(s.awake), func() {
		// Without a run, the slot is still due for the next scheduler if this one is stopping.
		if err := s.Start(ctx, owner, slot); err != nil && !errors.Is(err, ledger.ErrSlotTaken) && ctx.Err() == nil {
			slot.State, slot.Detail = run.SlotSkipped, err.Error()
			if err := s.pass(ctx, owner, slot); err != nil {
				s.Log.Error("a run has failed", "repo", owner.Repo, "loop", owner.Loop, "error", slot.Detail)
			}
		}
	})
}

// Go does other work for an owner, such as a resume, as one of the runs. It reports false if there is no room, or the owner is busy.
func (s *Scheduler) Go(owner ledger.Owner, kind Work, work func()) bool {
	return s.launch(owner, kind, false, work)
}

func (s *Scheduler) launch(owner ledger.Owner, kind Work, late bool, work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy[owner] != idle || len(s.busy) >= s.Parallel || late && s.catchingUp {
		return false
	} else if s.busy == nil {
		s.busy = map[ledger.Owner]Work{}
	}
	s.busy[owner], s.catchingUp = kind, s.catchingUp || late
	s.running.Go(func() {
		work()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.busy, owner)
		s.catchingUp = s.catchingUp && !late
		select {
		case s.Ended <- struct{}{}:
		default:
		}
	})
	return true
}

// Wait returns once all that was started has ended.
func (s *Scheduler) Wait() { s.running.Wait() }
