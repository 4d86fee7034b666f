package run_test

import (
	"testing"
	"time"

	"pawl/internal/run"
)

func TestPeriodsFollowTheCalendarInUTC(t *testing.T) {
	// Monday 1 March in Berlin, but still Sunday in UTC.
	at := time.Date(2027, time.March, 1, 0, 30, 0, 0, time.FixedZone("CET", 3600))
	for period, want := range map[run.Period]string{
		run.PerDay:   "2027-02-28",
		run.PerWeek:  "2027-02-22",
		run.PerMonth: "2027-02-01",
	} {
		start, end := period.Bounds(at)
		if start.Format(time.DateOnly) != want || end.Format(time.DateOnly) != "2027-03-01" {
			t.Errorf("the %s is from %s to %s, want from %s", period, start, end, want)
		}
	}
}
