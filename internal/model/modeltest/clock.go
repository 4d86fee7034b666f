package modeltest

import (
	"context"
	"time"
)

// Clock is a fake clock for one goroutine. It advances only when that goroutine sleeps, and a sleep returns at once.
type Clock struct {
	// OnWake, if set, is called after each sleep with the total so far.
	OnWake func(slept time.Duration)
	slept  time.Duration
}

// Now returns a fixed moment plus the time slept.
func (c *Clock) Now() time.Time {
	return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).Add(c.slept)
}

// Sleep moves the clock forward.
func (c *Clock) Sleep(ctx context.Context, d time.Duration) error {
	c.slept += d
	if c.OnWake != nil {
		c.OnWake(c.slept)
	}
	return context.Cause(ctx)
}

// Slept returns the total of all sleeps.
func (c *Clock) Slept() time.Duration { return c.slept }
