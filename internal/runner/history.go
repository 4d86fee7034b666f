package runner

import (
	"cmp"

	"pawl/internal/run"
)

// history is what the pipeline knows of a run from its events. A resumed run
// goes through the same code as a new one, and finds here what is done already.
type history struct {
	events []run.Event
	// tasks is keyed by name.
	tasks map[string]*memory

	// concluded is how the run ends, while its delivery is outstanding, and ended how it last ended.
	concluded run.Ended
	ended     run.Ending
	// leftOut is what the last apply left out.
	leftOut map[string]string
	// followUp is the text of the last follow-up.
	followUp string
	// intervened means that a person has had a hand in the run, or in what it was rewound from.
	intervened bool

	// tip is the commit of the last task of a plan that is done, and green the gates that such tasks have added.
	// Whatever becomes of a later task, the run does not fall back behind them.
	tip   run.Commit
	green []run.Gate
	// allowed are the edits to tests that such tasks were allowed.
	allowed []run.Allowed
	// words are all that a person has said to the tasks of a plan.
	words []string
}

func (h *history) of(task string) *memory {
	if task = cmp.Or(task, run.MainTask); h.tasks[task] == nil {
		h.tasks[task] = newMemory()
	}
	return h.tasks[task]
}

func (h *history) apply(event run.Event) {
	h.events = append(h.events, event)
	m := h.of(event.Task)
	m.apply(event)
	switch f := event.Fact.(type) {
	case run.Applied:
		h.leftOut = f.LeftOut
	case run.Closed:
		if f.Outcome == run.Done && m.opened.Agent == "" {
			h.tip, h.green, h.allowed = cmp.Or(f.Head, h.tip), append(h.green, f.Green...), append(h.allowed, m.opened.Allowed...)
		}
	case run.Concluded:
		h.concluded = f.Ended
	case run.Delivered:
		h.concluded = run.Ended{}
	case run.Rewound:
		h.concluded = run.Ended{}
		h.forgive(run.HaltTokens)
		h.forgive(run.HaltTime)
	case run.Intervened:
		h.concluded, h.intervened = run.Ended{}, true
		h.intervene(f)
	case run.Ended:
		h.ended = f.Ending
		h.forgive(f.Ending)
	}
}

func (h *history) intervene(f run.Intervened) {
	switch f.Action {
	case run.FollowUp:
		h.followUp, h.tip, h.green, h.allowed = f.Text, "", nil, nil
	case run.Fix:
		h.green = nil // A model's checks do not bind a person.
	case run.Steer, run.Retry, run.Skip:
		if f.Text != "" {
			h.words = append(h.words, f.Text)
		}
		// Only now is no task half done, so only now may an earlier one move the tip.
		for _, m := range h.tasks {
			if h.ended == run.WaitQuestion && m.closed.Outcome != "" && m.person.Action == "" {
				m.person = f
			}
		}
	default:
	}
}

// inPlan reports whether a task of a plan has begun and not ended.
func (h *history) inPlan() bool {
	for _, m := range h.tasks {
		if m.opened.Base != "" && m.opened.Agent == "" && m.closed.Outcome == "" {
			return true
		}
	}
	return false
}

// forgive grants the limit that all tasks share again, as each agent does with its own part of it.
func (h *history) forgive(ending run.Ending) {
	for _, m := range h.tasks {
		switch ending {
		case run.HaltTokens:
			m.used.Tokens = 0
		case run.HaltTime:
			m.used.Clock = 0
		}
	}
}

// past returns the events that make a task's conversation.
func (h *history) past(task string) (events []run.Event) {
	begun := task == run.MainTask
	for _, event := range h.events {
		mine := event.Task == task
		switch f := event.Fact.(type) {
		case run.Admitted:
			mine = true
		case run.Ended, run.Rewound:
			mine = begun
		case run.Intervened:
			mine = task == run.MainTask || begun && f.Action == run.Steer
		}
		if begun = begun || event.Task == task; mine {
			events = append(events, event)
		}
	}
	return events
}
