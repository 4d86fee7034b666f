package config

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A machine may have no zone files.

	"github.com/robfig/cron/v3"
)

// Schedule is when a loop is meant to run. The zero Schedule is never.
type Schedule struct {
	// Text is the schedule as it was written.
	Text string

	times cron.Schedule
	zone  *time.Location
}

func (s *Schedule) parse(text string) (err error) {
	named := map[string]string{"hourly": "@hourly", "nightly": "@daily", "daily": "@daily", "weekly": "0 0 * * MON"}
	expression := cmp.Or(named[strings.ToLower(text)], text)
	// The library has a prefix for time zones, which panics where no schedule follows it.
	if !strings.Contains(expression, "=") {
		s.times, err = cron.ParseStandard(expression)
	}
	if s.Text = text; s.times == nil || err != nil || s.times.Next(time.Now()).IsZero() {
		return fmt.Errorf(`%q is not a schedule: write hourly, nightly, weekly, or five cron fields in quotes, like "0 6 * * MON"`, text)
	}
	return nil
}

func (s *Schedule) parseZone(name string) (err error) {
	if s.zone, err = time.LoadLocation(name); err != nil {
		return fmt.Errorf("%q is not a time zone: write one like Europe/Berlin or UTC", name)
	}
	return nil
}

// Next returns the first time after t, or the zero time if there is none.
func (s Schedule) Next(t time.Time) time.Time {
	if s.times == nil {
		return time.Time{}
	}
	return s.times.Next(t.In(cmp.Or(s.zone, time.UTC)))
}
