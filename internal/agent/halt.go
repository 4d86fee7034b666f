package agent

import (
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// These end a task in the same words, whichever agent does it.

// ErrCutByBudget is for a reply that reached a lowered limit even though it was given all the money that was left.
var ErrCutByBudget = run.HaltBudget.Errorf("the reply was cut off at the longest that the remaining budget could pay for")

// OutOfSteps is for an agent whose last round is used.
func OutOfSteps(steps, rounds int) error {
	return run.HaltSteps.Errorf("the agent was not finished after %s in %s", text.Count(steps, "step"), text.Count(rounds, "round"))
}

// OutOfTokens is for the tokens of all a run's tasks.
func OutOfTokens(used, limit int64) error {
	return run.HaltTokens.Errorf("the agent has used %d tokens, and its limit is %d", used, limit)
}

// OutOfTime is for the clock of all a run's tasks.
func OutOfTime(limit time.Duration) error {
	return run.HaltTime.Errorf("the agent has used its %s", text.Duration(limit))
}

// Refused is for a reply in which the model declines.
func Refused(reply run.Reply) error {
	return run.FailRefusal.Errorf("the model refused to go on (%s)", reply.RawStop)
}
