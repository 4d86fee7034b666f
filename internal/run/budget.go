package run

import (
	"fmt"
	"time"
)

// Period is the span of time that a cap covers.
type Period string

// The periods. Day, week and month are calendar periods in UTC. A week starts on Monday.
const (
	PerRun   Period = "run"
	PerDay   Period = "day"
	PerWeek  Period = "week"
	PerMonth Period = "month"
)

// Periods lists every period, shortest first.
func Periods() []Period { return []Period{PerRun, PerDay, PerWeek, PerMonth} }

// Bounds returns the calendar period that contains t. It is not defined for PerRun.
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

// Budget maps periods to caps. A period that is absent has no cap, and a cap of zero allows no spend.
type Budget map[Period]Money

// Scope says whose spend a cap covers.
type Scope string

// The scopes. They nest: what a loop spends also counts for its repository and for the user.
const (
	ScopeUser Scope = "user"
	ScopeRepo Scope = "repository"
	// ScopeLoop is the scope of a loop's own budget, and also of a goal's --budget.
	ScopeLoop Scope = "loop"
	// ScopeTask covers one subagent's task within a run.
	ScopeTask Scope = "task"
	// ScopeParent covers a run together with all its child runs.
	ScopeParent Scope = "parent"
	// ScopeRung covers the whole run while a rung of its ladder works, and keeps money for the rungs above.
	ScopeRung Scope = "rung"
)

// Cap is an upper limit on spend.
type Cap struct {
	Scope  Scope  `json:"scope"`
	Period Period `json:"period"`
	Amount Money  `json:"usd"`
	// Parent is the run that a cap of [ScopeParent] belongs to.
	Parent ID `json:"parent,omitempty"`
	// Task names the task that the cap belongs to, if any. Calls under the cap are charged to that task.
	Task string `json:"-"`
	// JudgeReserve is the amount that has been taken off the cap to pay for the judges.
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

// String describes the cap. The result is part of the stored key of a budget notice, so rewording it would send such
// notices again.
func (c Cap) String() string {
	reserve := ""
	if c.JudgeReserve > 0 {
		reserve = fmt.Sprintf(" (less %s for the judges)", c.JudgeReserve)
	}
	if c.Scope == ScopeTask {
		return c.Amount.String() + " for this task"
	}
	if c.Scope == ScopeRung {
		return c.Amount.String() + " for the models so far"
	}
	if c.Scope == ScopeParent {
		return fmt.Sprintf("%s for run %s and its child runs%s", c.Amount, c.Parent, reserve)
	}
	if c.Period == PerRun && c.Scope == ScopeLoop {
		return fmt.Sprintf("%s a run%s", c.Amount, reserve)
	}
	return fmt.Sprintf("%s a %s (%s)%s", c.Amount, c.Period, c.Scope, reserve)
}

// HaltError returns the error that ends a run at this cap.
// The error includes the time at which the cap resets, if it ever does.
func (c Cap) HaltError(cause error) error {
	stop := &StopError{Ending: HaltBudget, Cause: cause, AtParentCap: c.Scope == ScopeParent}
	if c.Period != PerRun {
		_, stop.Until = c.Period.Bounds(time.Now())
	}
	return stop
}

// Limits restricts a task in ways other than its budget.
type Limits struct {
	// Steps is the maximum number of model calls in one round, including the call for the handover note.
	Steps  int `json:"steps"`
	Rounds int `json:"rounds"`
	// Tokens limits the tokens of all classes over the whole task. Zero means no limit, which the user gets by leaving
	// the key out.
	Tokens int64 `json:"tokens,omitempty"`
	// Time limits the agent's working time. Setup and gates do not count.
	Time time.Duration `json:"time_ns"`
}

// Usage is what a run has used of its limits on tokens and time.
type Usage struct {
	Tokens   int64
	WorkTime time.Duration
}
