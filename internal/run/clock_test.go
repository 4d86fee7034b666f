package run

import (
	"testing"
	"time"
)

func TestResumeDue(t *testing.T) {
	now := time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		ended, resumeAt, now time.Time
		want                 bool
	}{
		"its time has come":          {now.Add(-time.Hour), now, now, true},
		"it waits for next month":    {now, now.AddDate(0, 1, 0), now, false},
		"the clock was ahead":        {now.AddDate(1, 0, 0), now.AddDate(1, 0, 1), now, true},
		"the clock has not been set": {now, now.Add(time.Hour), time.Unix(9, 0), false},
	} {
		if got := (Run{Ended: c.ended, ResumeAt: c.resumeAt}).ResumeDue(c.now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
