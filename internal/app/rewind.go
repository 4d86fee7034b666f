package app

import (
	"fmt"
	"slices"

	"pawl/internal/run"
)

// rewound returns a run's events up to the end of a step, for a new run to start with.
func rewound(record Record, step int) ([]run.Event, error) {
	end, last, task, midRound := -1, 0, "", false
	var outside bool
	// Steps count through the whole run. One that has handed work over is left before its tools, as later steps lie within it.
	for i, event := range record.Events {
		switch f := event.Data.(type) {
		case run.RoundStarted:
			if outside = f.Program != ""; step == 0 && end < 0 {
				end = i
			}
		case run.Replied:
			if last++; last == step {
				end, task, midRound = i, event.Task, outside
			}
		case run.StepFinished:
			if last == step && event.Task == task {
				end, midRound = i, midRound && f.Exit == ""
			}
		}
	}
	if end < 0 {
		return nil, fmt.Errorf("run %s has no step %d: its last is %d", record.ID, step, last)
	} else if midRound {
		return nil, fmt.Errorf("step %d is within a round of an outside agent, whose files are saved only as that ends: choose the last step of a round, or 0", step)
	}
	// The new run has a branch of its own.
	return slices.DeleteFunc(slices.Clone(record.Events[:end+1]), func(event run.Event) bool { return event.Kind == run.Delivered{}.Kind() }), nil
}
