package runlog

import (
	"testing"
	"time"

	"pawl/internal/run"
)

func TestActiveTimeLeavesOutWaiting(t *testing.T) {
	start := time.Now()
	at := func(minutes int, data run.EventData) run.Event {
		return run.Event{At: start.Add(time.Duration(minutes) * time.Minute), Data: data}
	}
	events := []run.Event{
		at(0, run.Admitted{}), at(2, run.Ended{Ending: run.WaitQuestion}),
		at(100, run.Resumed{}), at(103, run.Replied{}), at(500, run.Ended{Involuntary: true}),
		at(600, run.Resumed{}),
	}
	now := start.Add(604 * time.Minute)
	for count, want := range map[int]time.Duration{2: 2, 5: 5, 6: 9} {
		if got, known := (Record{Events: events[:count]}).ActiveTime(now); got != want*time.Minute || !known {
			t.Errorf("after %d events: got %s, want %d minutes", count, got, want)
		}
	}
	queued := []run.Event{at(0, run.Admitted{}), at(0, run.Enqueued{}), at(600, run.Resumed{})}
	for count, want := range map[int]time.Duration{2: 0, 3: 4} {
		if got, _ := (Record{Events: queued[:count]}).ActiveTime(now); got != want*time.Minute {
			t.Errorf("after %d events of a queued goal: got %s, want %d minutes", count, got, want)
		}
	}
	if _, known := (Record{Run: run.Run{Resumes: 1, Ended: now}}).ActiveTime(now); known {
		t.Error("the time of a pruned run that was resumed is known")
	}
}
