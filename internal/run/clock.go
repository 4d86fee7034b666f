package run

import "time"

// ClockSlack is how far a recorded time may be ahead of the clock before it counts as wrong. It allows for differences
// between machines, and for a clock that was set to the wrong time zone.
const ClockSlack = 24 * time.Hour

// earliestClock is before any release of Pawl. A clock that shows an earlier time has not been set.
var earliestClock = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// LatestValidTime returns the latest time that a correct clock can have recorded by now. Anything later was recorded
// while a clock was ahead. If now itself is certainly wrong, every recorded time counts as valid.
func LatestValidTime(now time.Time) time.Time {
	if now.Before(earliestClock) {
		return time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return now.Add(ClockSlack)
}

// IsFutureDated reports whether t, the recorded time of something that has happened, came from a clock that was ahead.
func IsFutureDated(t, now time.Time) bool { return t.After(LatestValidTime(now)) }

// ResumeDue reports whether it is time to resume the run. That is also true if ResumeAt came from a clock that was
// ahead.
func (r Run) ResumeDue(now time.Time) bool {
	return !r.ResumeAt.After(now) || IsFutureDated(r.Ended, now)
}
