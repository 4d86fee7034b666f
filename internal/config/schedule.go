package config

import (
	"cmp"
	"fmt"
	"iter"
	"strings"
	"time"
	_ "time/tzdata" // The machine may have no time zone database.

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/robfig/cron/v3"
)

// Schedule says when a loop is due. The zero Schedule is never due.
type Schedule struct {
	// Text is the schedule as the user wrote it.
	Text string
	// times is set for a cron schedule.
	times *cron.SpecSchedule
	// every is set for a schedule with a fixed interval.
	every time.Duration
	zone  *time.Location
}

var namedSchedules = map[string]string{
	"hourly":  "@hourly",
	"nightly": "@daily",
	"daily":   "@daily",
	"weekly":  "0 0 * * MON",
}

func scheduleSchema() *jsonschema.Schema { return stringSchema(notBlankPattern) }

func (s *Schedule) parse(text string) error {
	s.Text = text
	lower := strings.ToLower(text)
	expression := cmp.Or(namedSchedules[lower], text)
	if span, ok := strings.CutPrefix(strings.TrimPrefix(lower, "@"), "every "); ok {
		interval := parseInterval(span)
		if interval >= time.Second && (interval%time.Hour != 0 || day%interval != 0) {
			s.every = interval
			return nil
		}
		// Whole hours that divide a day are counted from midnight in the loop's time zone. An invalid interval
		// becomes a step of zero, which the cron parser rejects.
		expression = fmt.Sprintf("0 */%d * * *", interval/time.Hour)
	}
	s.times = parseCron(expression)
	if s.Next(time.Now()).IsZero() {
		return fmt.Errorf(`%q is not a schedule: write hourly, nightly, weekly, every 30m, `+
			`or five cron fields in quotes, like "0 6 * * MON"`, text)
	}
	return nil
}

// parseInterval parses a duration or a number of days. It returns zero if span is neither.
func parseInterval(span string) time.Duration {
	parse := ParseDuration
	if strings.HasSuffix(span, "d") {
		parse = ParseAge
	}
	interval, _ := parse(span)
	return interval
}

func timeZoneSchema() *jsonschema.Schema { return stringSchema("") }

func (s *Schedule) parseZone(name string) error {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return fmt.Errorf("%q is not a time zone: write one like Europe/Berlin or UTC", name)
	}
	s.zone = zone
	return nil
}

// Zone returns the schedule's time zone.
func (s Schedule) Zone() *time.Location { return cmp.Or(s.zone, time.UTC) }

// Next returns the first slot after t, or the zero time if there is none.
//
// When daylight saving time starts or ends, a time of day that occurs twice is due the first time, and a time of day
// that is skipped is due at the moment that the clocks jump.
func (s Schedule) Next(t time.Time) time.Time {
	const allHours = 1<<24 - 1
	t = t.In(s.Zone())
	switch {
	case s.every > 0:
		return t.Truncate(s.every).Add(s.every)
	case s.times == nil:
		return time.Time{}
	case s.times.Hour&allHours == allHours:
		return s.times.Next(t) // A schedule for all hours has slots in every hour that really passes.
	}
	for wall := s.times.Next(wallClock(t)); !wall.IsZero(); wall = s.times.Next(wall) {
		if at := fromWallClock(wall, t.Location()); at.After(t) {
			return at
		}
	}
	return time.Time{}
}

// wallClock returns the local date and time of t as a time in UTC, which has no daylight saving time.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// fromWallClock returns the first moment at which the clocks in zone show the given time or have jumped past it.
func fromWallClock(wall time.Time, zone *time.Location) time.Time {
	var at time.Time
	for _, nearby := range []time.Duration{-day, day} {
		_, offset := wall.Add(nearby).In(zone).Zone()
		at = wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if wallClock(at).Equal(wall) {
			return at
		}
	}
	_, jump := at.ZoneBounds()
	return jump
}

// Between returns the slots from start up to, but not including, end.
func (s Schedule) Between(start, end time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for at := s.Next(start.Add(-time.Nanosecond)); !at.IsZero() && at.Before(end); at = s.Next(at) {
			if !yield(at) {
				return
			}
		}
	}
}

// Every returns the schedule's fixed interval, or zero if it has none.
func (s Schedule) Every() time.Duration { return s.every }

// Calendar is a set of times. A time is in the set if each of its parts is listed in the corresponding field.
type Calendar struct{ Minutes, Hours, Days, Months, Weekdays []int }

// Calendars converts a cron schedule for an external scheduler. A time is due if it is in any of the calendars.
// It returns nil for other schedules.
func (s Schedule) Calendars() []Calendar {
	if s.times == nil {
		return nil
	}
	const all = 1<<64 - 1
	calendar := func(days, weekdays uint64) Calendar {
		return Calendar{
			Minutes:  setBits(s.times.Minute, 0, 59),
			Hours:    setBits(s.times.Hour, 0, 23),
			Days:     setBits(days, 1, 31),
			Months:   setBits(s.times.Month, 1, 12),
			Weekdays: setBits(weekdays, 0, 6),
		}
	}
	// If cron has both a day of the month and a day of the week, either one may match.
	if (s.times.Dom|s.times.Dow)&starBit == 0 {
		return []Calendar{calendar(s.times.Dom, all), calendar(all, s.times.Dow)}
	}
	return []Calendar{calendar(s.times.Dom, s.times.Dow)}
}

// setBits returns the positions from first to last at which bits has a 1.
func setBits(bits uint64, first, last int) []int {
	var positions []int
	for n := first; n <= last; n++ {
		if bits&(1<<n) != 0 {
			positions = append(positions, n)
		}
	}
	return positions
}
