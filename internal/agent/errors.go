package agent

import (
	"errors"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// The exported errors are shared with external agents, so that a task ends with the same message for every agent.

// ErrCutByBudget means that a reply reached a lowered output limit although the call was given all remaining money.
var ErrCutByBudget = run.HaltBudget.Errorf(
	"the reply was cut off at the longest that the remaining budget could pay for")

// StepLimitError returns the error for an agent that has used up its last round.
func StepLimitError(steps, rounds int) error {
	return run.HaltSteps.Errorf("the agent was not finished after %s in %s",
		text.Count(steps, "step"), text.Count(rounds, "round"))
}

// TokenLimitError returns the error for a run whose tasks together have used up its tokens.
func TokenLimitError(used, limit int64) error {
	return run.HaltTokens.Errorf("the agent has used %d tokens, and its limit is %d", used, limit)
}

// TimeLimitError returns the error for a run whose tasks together have used up its time.
func TimeLimitError(limit time.Duration) error {
	return run.HaltTime.Errorf("the agent has used its %s", text.Duration(limit))
}

// RefusalError returns the error for a reply in which the model declines the task.
func RefusalError(reply run.Reply) error {
	return run.FailRefusal.Errorf("the model refused to continue (%s)", reply.RawStop)
}

// IsSystemError reports whether err is a failure of the machine or of a service, and not a limit or a violation.
// A step that ends with such an error is not recorded.
func IsSystemError(err error) bool {
	if stop, ok := errors.AsType[*run.StopError](err); ok {
		return stop.Ending.Outcome == run.Errored
	}
	return err != nil
}

// waitForAnswer returns the error that makes the run wait until the user answers a question.
func waitForAnswer(question string) error {
	return &run.StopError{Ending: run.WaitQuestion, Cause: errors.New("the agent has a question"), Question: question}
}

// requiredToolError returns the error for a model that made no valid call of a required tool despite a reminder.
func requiredToolError(name, lastRejection string) error {
	const format = "the agent ended its turn twice with no %s that could be used"
	if lastRejection == "" {
		return run.FailNoChange.Errorf(format, name)
	}
	return run.FailNoChange.Errorf(format+". Its last was %s", name, lastRejection)
}
