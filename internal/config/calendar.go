package config

import "time"

// Calendar is times, as sets of values that must all match.
type Calendar struct{ Minutes, Hours, Days, Months, Weekdays []int }

// Every returns the interval of a schedule that has one.
func (s Schedule) Every() time.Duration { return s.every }

// Calendars returns those of any other, for a scheduler that is not Pawl's. A time in any of them is due.
func (s Schedule) Calendars() []Calendar {
	if s.times == nil {
		return nil
	}
	values := func(bits uint64, first, last int) (set []int) {
		for n := first; n <= last; n++ {
			if bits&(1<<n) != 0 {
				set = append(set, n)
			}
		}
		return set
	}
	const star, all = 1 << 63, 1<<64 - 1
	calendar := func(days, weekdays uint64) Calendar {
		return Calendar{values(s.times.Minute, 0, 59), values(s.times.Hour, 0, 23), values(days, 1, 31), values(s.times.Month, 1, 12), values(weekdays, 0, 6)}
	}
	// In cron, a day of the month and one of the week are alternatives.
	if (s.times.Dom|s.times.Dow)&star == 0 {
		return []Calendar{calendar(s.times.Dom, all), calendar(all, s.times.Dow)}
	}
	return []Calendar{calendar(s.times.Dom, s.times.Dow)}
}
