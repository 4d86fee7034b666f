package config

import (
	"cmp"
	"fmt"
	"iter"
	"strings"
	"time"
	_ "time/tzdata" // A machine may have no zone files.

	"github.com/robfig/cron/v3"
)

// Schedule is when a loop is meant to run. The zero Schedule is never.
type Schedule struct {
	// Text is the schedule as it was written.
	Text string
	// It has either times or every.
	times *cron.SpecSchedule
	every time.Duration
	zone  *time.Location
}

var namedSchedules = map[string]string{"hourly": "@hourly", "nightly": "@daily", "daily": "@daily", "weekly": "0 0 * * MON"}

func (s *Schedule) parse(text string) (err error) {
	s.Text = text
	expression := cmp.Or(namedSchedules[strings.ToLower(text)], text)
	if span, ok := strings.CutPrefix(strings.TrimPrefix(strings.ToLower(text), "@"), "every "); ok {
		if s.every, err = ParseDuration(span); err != nil && strings.HasSuffix(span, "d") {
			s.every, err = ParseAge(span)
		}
		if err == nil && s.every >= time.Second && (s.every%time.Hour != 0 || day%s.every != 0) {
			return nil
		}
		// Hours that divide a day are counted from the loop's own midnight.
		expression, s.every = fmt.Sprintf("0 */%d * * *", s.every/time.Hour), 0
	}
	// The library has a prefix for time zones, which panics where no schedule follows it.
	if !strings.Contains(expression, "=") {
		parsed, _ := cron.ParseStandard(expression) // Its errors say less than the one below.
		s.times, _ = parsed.(*cron.SpecSchedule)
	}
	if s.Next(time.Now()).IsZero() {
		return fmt.Errorf(`%q is not a schedule: write hourly, nightly, weekly, every 30m, or five cron fields in quotes, like "0 6 * * MON"`, text)
	}
	return nil
}

func (s *Schedule) parseZone(name string) (err error) {
	if s.zone, err = time.LoadLocation(name); err != nil {
		return fmt.Errorf("%q is not a time zone: write one like Europe/Berlin or UTC", name)
	}
	return nil
}

// Zone is the schedule's.
func (s Schedule) Zone() *time.Location { return cmp.Or(s.zone, time.UTC) }

// Next returns the first time after t, or the zero time if there is none. A time of day that the clocks
// pass twice is due the first time, and one that they leave out is due as they jump.
func (s Schedule) Next(t time.Time) time.Time {
	const allHours = 1<<24 - 1
	switch t = t.In(s.Zone()); {
	case s.every > 0:
		return t.Truncate(s.every).Add(s.every)
	case s.times == nil:
		return time.Time{}
	case s.times.Hour&allHours == allHours:
		return s.times.Next(t) // Every hour that really passes has its slots.
	}
	for face := s.times.Next(clockFace(t)); !face.IsZero(); face = s.times.Next(face) {
		if at := whenClocksShow(face, t.Location()); at.After(t) {
			return at
		}
	}
	return time.Time{}
}

// clockFace is what clocks show at a time, as a time in UTC, which has no changes.
func clockFace(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// whenClocksShow returns the first moment at which the clocks of a zone show a face, or are past it.
func whenClocksShow(face time.Time, zone *time.Location) (at time.Time) {
	for _, near := range []time.Duration{-day, day} {
		_, offset := face.Add(near).In(zone).Zone()
		if at = face.Add(-time.Duration(offset) * time.Second).In(zone); clockFace(at).Equal(face) {
			return at
		}
	}
	_, jump := at.ZoneBounds()
	return jump
}

// Between returns the times from start on, and before end.
func (s Schedule) Between(start, end time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for at := s.Next(start.Add(-time.Nanosecond)); !at.IsZero() && at.Before(end) && yield(at); {
			at = s.Next(at)
		}
	}
}
