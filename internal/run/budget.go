package run

import (
	"fmt"
	"time"
)

// Period is the span that a cap covers.
type Period string

// Day, week and month are calendar periods in UTC. A week starts on Monday.
const (
	PerRun   Period = "run"
	PerDay   Period = "day"
	PerWeek  Period = "week"
	PerMonth Period = "month"
)

// Periods lists every period, shortest first.
func Periods() []Period { return []Period{PerRun, PerDay, PerWeek, PerMonth} }

// Bounds returns the calendar period that holds t. It is not defined for PerRun.
func (p Period) Bounds(t time.Time) (start, end time.Time) {
	day := t.UTC().Truncate(24 * time.Hour)
	switch p {
	case PerWeek:
		start = day.AddDate(0, 0, -(int(day.Weekday())+6)%7)
		return start, start.AddDate(0, 0, 7)
	case PerMonth:
		start = day.AddDate(0, 0, 1-day.Day())
		return start, start.AddDate(0, 1, 0)
	default:
		return day, day.AddDate(0, 0, 1)
	}
}

// Budget is a cap for each period. A period that is absent has no cap; a cap
// of zero allows no spend.
type Budget map[Period]Money

// Scope says whose spend a cap covers.
type Scope string

// Scopes nest: a loop's spend is its repository's and its user's too.
const (
	ScopeUser Scope = "user"
	ScopeRepo Scope = "repository"
	ScopeLoop Scope = "loop"
	// ScopeTask is a subagent's, within its run.
	ScopeTask Scope = "task"
)

// Cap is one upper bound on spend.
type Cap struct {
	Scope  Scope  `json:"scope"`
	Period Period `json:"period"`
	Amount Money  `json:"usd"`
	// Task names the task whose cap it is. Calls under it are booked to that.
	Task string `json:"-"`
	// JudgeReserve is the part that is for the judges, where the cap is the worker's.
	JudgeReserve Money `json:"-"`
}

// Caps lists the budget's caps, shortest period first.
func (b Budget) Caps(scope Scope) []Cap {
	var caps []Cap
	for _, p := range Periods() {
		if amount, ok := b[p]; ok {
			caps = append(caps, Cap{Scope: scope, Period: p, Amount: amount})
		}
	}
	return caps
}

func (c Cap) String() string {
	kept := ""
	if c.JudgeReserve > 0 {
		kept = fmt.Sprintf(" (less %s for the judges)", c.JudgeReserve)
	}
	if c.Scope == ScopeTask {
		return c.Amount.String() + " for this task"
	} else if c.Period == PerRun && c.Scope == ScopeLoop {
		return fmt.Sprintf("%s a run%s", c.Amount, kept)
	}
	return fmt.Sprintf("%s a %s (%s)%s", c.Amount, c.Period, c.Scope, kept)
}

// Halt returns the error that ends a run at this cap, with the time at which the cap is fresh again, if it has one.
func (c Cap) Halt(cause error) error {
	stop := &StopError{Ending: HaltBudget, Cause: cause}
	if c.Period != PerRun {
		_, stop.Until = c.Period.Bounds(time.Now())
	}
	return stop
}

// Limits bound a task beside its budget.
type Limits struct {
	// Steps is the number of model calls in one round, the handover included.
	Steps  int `json:"steps"`
	Rounds int `json:"rounds"`
	// Tokens counts every class of token over the task. Zero is no limit,
	// which a declaration can only get by leaving the key out.
	Tokens int64 `json:"tokens,omitempty"`
	// Time counts the agent's work, not setup or gates.
	Time time.Duration `json:"time_ns"`
}

// Usage is what counts against a run's limits on tokens and time.
type Usage struct {
	Tokens int64
	Clock  time.Duration
}
