package schedule_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/schedule"
	"pawl/internal/testenv"
)

// machine is a clock and a ledger, which outlive any scheduler.
type machine struct {
	*ledger.Ledger
	clock atomic.Int64
	loops []schedule.Loop
}

func newMachine(t *testing.T, schedules ...string) *machine {
	t.Helper()
	m := &machine{}
	m.set(time.Date(2027, 1, 1, 12, 0, 1, 0, time.UTC))
	m.Ledger = testenv.Ledger(t, m.now)
	for _, text := range schedules {
		source := "---\nlevel: L1\nbudget: {run: $1}\ntimezone: America/New_York\nschedule: '" + text + "'\n---\nGo."
		loop, err := config.LoadLoop(testenv.Dir(t, map[string]string{".pawl/loops/a.md": source}), "a")
		testenv.Must(t, err)
		owner := ledger.RepoLoop{Repo: "r", Loop: text}
		m.loops = append(m.loops, schedule.Loop{RepoLoop: owner, Times: loop.Schedule, ScheduleText: text})
	}
	return m
}

func (m *machine) now() time.Time   { return time.UnixMilli(m.clock.Load()) }
func (m *machine) set(to time.Time) { m.clock.Store(to.UnixMilli()) }

// boot returns a new scheduler. Each of its runs is recorded in the ledger and then calls work.
func (m *machine) boot(parallel int, work func()) *schedule.Scheduler {
	s := &schedule.Scheduler{
		Ledger:           m.Ledger,
		Parallel:         parallel,
		Now:              m.now,
		Log:              slog.New(slog.DiscardHandler),
		OnSlotWithoutRun: func(context.Context, ledger.RepoLoop, run.Slot) {},
		Start: func(ctx context.Context, owner ledger.RepoLoop, slot run.Slot) error {
			_, err := m.Begin(ctx, run.Run{ID: run.NewID(), Repo: owner.Repo, Loop: owner.Loop, Slot: &slot})
			if err == nil {
				work()
			}
			return err
		},
	}
	s.Set(m.loops)
	return s
}

func tickUntilIdle(ctx context.Context, s *schedule.Scheduler) {
	for stillDue := true; stillDue && ctx.Err() == nil; s.Wait() {
		_, stillDue = s.Tick(ctx)
	}
}

// slots returns a loop's slots, oldest first.
func (m *machine) slots(t *testing.T, loop schedule.Loop) []run.Slot {
	t.Helper()
	slots, err := m.SlotStore().List(t.Context(), loop.RepoLoop, 1<<20)
	testenv.Must(t, err)
	slices.Reverse(slots)
	return slots
}

func TestSleepsAndCrashesNeitherLoseNorDuplicateASlot(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "30 2 * * *", "30 1 * * *", "hourly", "weekly", "every 7h")
	random := rand.New(rand.NewPCG(1, 2))
	boot := func() *schedule.Scheduler { return m.boot(2, func() {}) }
	pair := [2]*schedule.Scheduler{boot(), boot()}
	end := m.now().AddDate(0, 3, 0) // This includes the start of daylight saving time.
	if testenv.Soak() {
		end = m.now().AddDate(1, 0, 0)
	}
	var woken int
	for ; m.now().Before(end); woken++ {
		switch random.IntN(20) {
		case 0: // The machine sleeps for days.
			m.set(m.now().Add(time.Duration(random.Int64N(int64(5 * 24 * time.Hour)))))
		case 1: // The clock is set back.
			m.set(m.now().Add(-3 * time.Hour))
		case 2, 3: // A scheduler dies between choosing a slot and starting its run.
			ctx, die := context.WithCancel(t.Context())
			pair[0].Start = func(context.Context, ledger.RepoLoop, run.Slot) error { die(); return context.Canceled }
			tickUntilIdle(ctx, pair[0])
			die()
			pair[0] = boot()
		}
		var both sync.WaitGroup
		for _, s := range pair {
			both.Go(func() { tickUntilIdle(t.Context(), s) })
		}
		both.Wait()
		m.set(m.now().Add(time.Duration(random.Int64N(int64(12 * time.Hour)))))
	}
	tickUntilIdle(t.Context(), pair[0])

	counts := map[run.SlotState]int{}
	for _, loop := range m.loops {
		slots := m.slots(t, loop)
		ran := 0
		due := slots[0].At // A loop that has never run is due at once.
		for _, slot := range slots {
			first, last := due, due
			for range slot.Count {
				last, due = due, loop.Next(due)
			}
			if !slot.Since.Equal(first) || !slot.At.Equal(last) {
				t.Fatalf("%s: got %+v, want from %s to %s", loop.Loop, slot, first, last)
			}
			counts[slot.State] += slot.Count
			if slot.State == run.SlotRan {
				ran++
			}
		}
		runs, err := m.Runs(t.Context(), loop.RepoLoop, 1<<20)
		if err != nil || len(runs) != ran || ran > woken+1 || !due.After(m.now()) {
			t.Errorf("%s: %d runs for %d slots in %d wakes, up to %s: %v", loop.Loop, len(runs), ran, woken, due, err)
		}
	}
	t.Logf("%d wakes: %v", woken, counts)
}

func TestEachDayHasOneRunWhenTheClocksChange(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "30 2 * * *", "30 1 * * *")
	zone, err := time.LoadLocation("America/New_York")
	testenv.Must(t, err)
	s := m.boot(2, func() {})
	for end := m.now().AddDate(1, 0, 0); m.now().Before(end); m.set(m.now().Add(15 * time.Minute)) {
		tickUntilIdle(t.Context(), s)
	}
	for _, loop := range m.loops {
		slots := m.slots(t, loop)
		for i, slot := range slots {
			day := time.Date(2027, 1, 1+i, 0, 0, 0, 0, zone)
			if slot.State != run.SlotRan || slot.At.In(zone).YearDay() != day.YearDay() || len(slots) != 366 {
				t.Fatalf("%s: slot %d of %d is %+v", loop.Loop, i, len(slots), slot)
			}
		}
	}
}

func TestRunsAreBoundedAndNeverOverlap(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "every 1m", "hourly", "nightly")
	began, finish := make(chan bool, 10), make(chan bool)
	s := m.boot(2, func() { began <- true; <-finish })
	tick := func(after time.Duration, starts int) (stillDue bool) {
		m.set(m.now().Add(after))
		_, stillDue = s.Tick(t.Context())
		for range starts {
			<-began
		}
		return stillDue
	}
	if !tick(0, 2) || len(m.slots(t, m.loops[2])) != 0 {
		t.Fatal("the third loop did not wait for room")
	}
	tick(time.Minute, 0)
	slots := m.slots(t, m.loops[0])
	if len(slots) != 2 || slots[1].State != run.SlotSkipped || slots[1].Cause != run.SlotBusy {
		t.Fatalf("a slot during a run: %+v", slots)
	}
	close(finish)
	s.Wait()
	tick(0, 1)
	s.Wait()

	// After a sleep, the loops catch up one at a time.
	finish = make(chan bool)
	tick(72*time.Hour, 1)
	close(finish)
	s.Wait()
	if runs, err := m.Runs(t.Context(), ledger.RepoLoop{Repo: "r"}, 10); len(runs) != 4 {
		t.Errorf("%d runs: %v", len(runs), err)
	}
}

func TestASlotWaitsForMaintenance(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "weekly")
	s := m.boot(2, func() {})
	finish := make(chan bool)
	s.Go(m.loops[0].RepoLoop, schedule.Maintenance, func() { <-finish })
	s.Tick(t.Context())
	close(finish)
	tickUntilIdle(t.Context(), s)
	if slots := m.slots(t, m.loops[0]); len(slots) != 1 || slots[0].State != run.SlotRan {
		t.Errorf("got %+v", slots)
	}
}

func TestASlotThatCannotRunIsSkippedWithTheCause(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "hourly")
	s := m.boot(1, nil)
	s.Start = func(context.Context, ledger.RepoLoop, run.Slot) error { return errors.New("set the key") }
	tickUntilIdle(t.Context(), s)
	tickUntilIdle(t.Context(), s)
	slots := m.slots(t, m.loops[0])
	if len(slots) != 1 || slots[0].State != run.SlotSkipped || slots[0].Detail != "set the key" {
		t.Errorf("got %+v", slots)
	}
	for range 2 {
		m.set(m.now().Add(time.Minute))
		tickUntilIdle(t.Context(), m.boot(1, func() {}))
	}
	if slots := m.slots(t, m.loops[0]); len(slots) != 2 || slots[1].State != run.SlotRan {
		t.Errorf("after a new start, got %+v", slots)
	}
}

func TestANewScheduleHasMissedNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "weekly", "every 1m")
	weekly, often := m.loops[0], m.loops[1]
	m.loops = m.loops[:1]
	often.RepoLoop = weekly.RepoLoop
	s := m.boot(1, func() {})
	tickUntilIdle(t.Context(), s)
	m.set(m.now().Add(time.Hour))
	s.Set([]schedule.Loop{often})
	m.set(m.now().Add(time.Minute))
	tickUntilIdle(t.Context(), s)
	if slots := m.slots(t, weekly); len(slots) != 2 || slots[1].State != run.SlotRan {
		t.Errorf("got %+v", slots)
	}
}
