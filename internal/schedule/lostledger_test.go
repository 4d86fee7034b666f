package schedule_test

import (
	"testing"
	"time"

	"pawl/internal/ledger"
)

func TestALostLedgerDoesNotRepeatAnEarlierSlot(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "hourly", "weekly")
	hourly, weekly := m.loops[0].RepoLoop, m.loops[1].RepoLoop
	expect := func(when string, owner ledger.RepoLoop, want int) {
		t.Helper()
		if runs, err := m.Runs(t.Context(), owner, 9); len(runs) != want {
			t.Errorf("%s, %s has %d runs, want %d: %v", when, owner.Loop, len(runs), want, err)
		}
	}
	job := func(firstWithin time.Duration) {
		for i := range m.loops {
			m.loops[i].FirstWithin = firstWithin
		}
		tickUntilIdle(t.Context(), m.boot(2, func() {}))
		m.set(m.now().Add(time.Minute))
	}
	job(time.Hour)
	expect("after a scheduled job", hourly, 1)
	job(0)
	expect("after a job that was started by hand", weekly, 0)
	m.set(m.now().AddDate(0, 0, 7))
	job(time.Hour)
	expect("a week later", weekly, 1)
}
