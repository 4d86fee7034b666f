package query

import (
	"testing"
	"time"

	"pawl/internal/config"
	"pawl/internal/testenv"
)

func TestALoopWithAnUnusedSlotIsDueNow(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{
		".pawl/loops/a.md": "---\nlevel: L1\nbudget: {run: 1}\nschedule: 0 3 * * *\ntimezone: UTC\n---\nLook.\n",
	})
	loop, err := config.LoadLoop(dir, "a")
	testenv.Must(t, err)
	slot := time.Date(2026, 1, 10, 3, 0, 0, 0, time.UTC)
	now := slot.Add(time.Hour)
	for last, want := range map[time.Time]time.Time{{}: now, slot.AddDate(0, 0, -1): now, slot: slot.AddDate(0, 0, 1)} {
		if got := nextRun(loop.Schedule, last, now); !got.Equal(want) {
			t.Errorf("after %s: got %s, want %s", last, got, want)
		}
	}
}
