package schedule_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

func TestALoopRunsAgainOnceAClockThatWasAheadIsCorrected(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"in the same process": false, "after a restart": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "hourly")
			s := m.boot(1, func() {})
			correct := m.now()
			for _, at := range []time.Time{correct, correct.AddDate(1, 0, 0)} {
				m.set(at)
				tickUntilIdle(t.Context(), s)
			}
			if restart {
				s = m.boot(1, func() {})
			}
			var log strings.Builder
			s.Log = slog.New(slog.NewTextHandler(&log, nil))
			for hours := 1; hours <= 3; hours++ {
				m.set(correct.Add(time.Duration(hours) * time.Hour))
				tickUntilIdle(t.Context(), s)
				tickUntilIdle(t.Context(), s)
				slots := m.slots(t, m.loops[0])
				if last := slots[len(slots)-1]; len(slots) != 1+hours || last.Run == "" || last.At.After(m.now()) {
					t.Fatalf("after %d hours, the slots are %+v", hours, slots)
				}
			}
			if strings.Count(log.String(), "in the future") != 1 {
				t.Errorf("the log is %q, want one warning", &log)
			}
		})
	}
}

func TestAFailureIsNotMistakenForABusyLoopWhateverItSays(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "weekly")
	s := m.boot(1, func() {})
	s.Start = func(context.Context, ledger.RepoLoop, run.Slot) error { return errors.New("busy") }
	tickUntilIdle(t.Context(), s)
	m.set(m.now().Add(time.Second))
	tickUntilIdle(t.Context(), m.boot(1, func() {}))
	if slots := m.slots(t, m.loops[0]); len(slots) != 2 || slots[1].Run == "" {
		t.Errorf("a restart has not tried the loop again: %+v", slots)
	}
}
