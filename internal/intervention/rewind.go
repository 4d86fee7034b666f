package intervention

import (
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/runlog"
)

// eventsThroughStep returns a run's events up to the end of a step, for a new run to start with.
// Steps are numbered through all of the run's tasks, and step 0 is the start of the first round.
//
// A step that delegated work is cut after its reply and before its tool calls, because later steps happened inside it.
func eventsThroughStep(r runlog.Record, step int) ([]run.Event, error) {
	var (
		end      = -1   // the index of the last event to keep
		steps    int    // the number of steps seen so far
		task     string // the task that the chosen step belongs to
		external bool   // whether the current round is an external agent's
		midRound bool   // whether the chosen step is before the end of such a round
	)
	for i, event := range r.Events {
		switch data := event.Data.(type) {
		case run.RoundStarted:
			external = data.Program != ""
			if step == 0 && end < 0 {
				end = i
			}
		case run.Replied:
			steps++
			if steps == step {
				end = i
				task = event.Task
				midRound = external
			}
		case run.StepFinished:
			if steps == step && event.Task == task {
				end = i
				midRound = midRound && data.Exit == ""
			}
		}
	}
	if end < 0 {
		return nil, fmt.Errorf("run %s has no step %d: its last is %d", r.ID, step, steps)
	}
	if midRound {
		return nil, fmt.Errorf("step %d is within a round of an external agent, whose files are saved only when the "+
			"round ends: choose the last step of a round, or 0", step)
	}
	// The new run delivers a separate branch.
	isDelivery := func(event run.Event) bool { return event.Kind == run.Delivered{}.Kind() }
	return slices.DeleteFunc(ofOneAttempt(r.Events[:end+1]), isDelivery), nil
}

// ofOneAttempt returns a copy of some events in which the attempt that the last of them belongs to is the main task.
// The new run has no other attempt, and no share of a ladder.
func ofOneAttempt(events []run.Event) []run.Event {
	events = run.OfKeptAttempt(events)
	if number := events[len(events)-1].Attempt(); number > 0 {
		events = run.OfAttempt(events, number)
	}
	return slices.DeleteFunc(slices.Clone(events), func(event run.Event) bool {
		switch event.Data.(type) {
		case run.AttemptOpened, run.AttemptClosed, run.AttemptKept:
			return true
		default:
			return false
		}
	})
}
