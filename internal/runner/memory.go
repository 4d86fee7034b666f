package runner

import (
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/tool"
)

// slot names a stage, or its result, in one attempt.
type slot struct {
	name    string
	attempt int
}

// memory is what the pipeline knows of a run from its events. A resumed run
// goes through the same code as a new one, and finds here what is done already.
type memory struct {
	events  []run.Event
	begun   map[slot]bool
	results map[slot]run.Fact
	// verdicts are by attempt.
	verdicts map[int][]run.Verdict
	// attempt is the last that was begun, and saved the workspace after its last step that could change it.
	attempt int
	saved   run.Saved

	// person is the last intervention that decides how the task goes on, and
	// personAt the attempt that it followed.
	person   run.Intervened
	personAt int
	// heads holds the last commit of each line of checkpoints. A fix, a follow-up or an apply starts a new line.
	heads []run.Commit
	// refused is what the gates said last before that intervention.
	refused, verified run.Verified
	verifiedAt        time.Time
	// concluded is how the run ends, while its delivery is outstanding.
	concluded run.Ended
	// leftOut is what the last apply left out.
	leftOut map[string]string
	// followUp is the text of the last follow-up.
	followUp string
	// pardoned is the last attempt that no longer counts towards being stuck, since a person resumed after it.
	pardoned int
}

func newMemory() memory {
	return memory{verdicts: map[int][]run.Verdict{}, begun: map[slot]bool{}, results: map[slot]run.Fact{}, heads: make([]run.Commit, 1)}
}

func (m *memory) apply(event run.Event) {
	m.events = append(m.events, event)
	result := slot{string(event.Fact.Kind()), event.Attempt}
	switch f := event.Fact.(type) {
	case run.Began:
		m.begun[slot{string(f.Stage), event.Attempt}], m.attempt = true, max(m.attempt, event.Attempt)
	case run.Scanned, run.Prepared, run.Worked:
		m.results[result] = f
	case run.Applied:
		m.results[result], m.leftOut = f, f.LeftOut
		m.saved, m.heads = run.Saved{}, append(m.heads, f.Checkpoint)
	case run.Verified:
		m.results[result], m.verified, m.verifiedAt = f, f, event.At
	case run.Judged:
		m.verdicts[event.Attempt] = append(m.verdicts[event.Attempt], f.Verdict)
		m.verified.Evals = m.verdicts[event.Attempt]
	case run.Stepped:
		if f.Checkpoint != "" {
			m.saved, m.heads[len(m.heads)-1] = f.Saved, f.Checkpoint
		}
	case run.Concluded:
		m.concluded = f.Ended
	case run.Delivered, run.Rewound:
		m.concluded = run.Ended{}
	case run.Intervened:
		m.concluded = run.Ended{}
		m.intervene(f)
	case run.Ended:
		if f.Ending == run.HaltStuck || f.Ending == run.HaltSteps {
			m.pardoned = m.attempt
		}
	}
}

func (m *memory) intervene(f run.Intervened) {
	if f.Action == run.Answer {
		// It is for the agent, within its assignment, which is open again even if the model had ended its turn.
		delete(m.results, slot{string(run.Worked{}.Kind()), m.attempt})
		delete(m.results, slot{string(run.Verified{}.Kind()), m.attempt})
		delete(m.verdicts, m.attempt)
		return
	}
	m.person, m.personAt, m.refused = f, m.attempt, m.verified
	if f.Commit != "" {
		m.saved, m.heads = run.Saved{}, append(m.heads, f.Commit)
	}
	if f.Action == run.FollowUp {
		// The base is the delivered branch now, and the gates have not been run on that.
		m.followUp = f.Text
		delete(m.results, slot{name: string(run.Prepared{}.Kind())})
	}
}

// recall returns a stage's result in an attempt, if it has one.
func recall[F run.Fact](m *memory, attempt int) (result F, ok bool) {
	result, ok = m.results[slot{string(result.Kind()), attempt}].(F)
	return result, ok
}

// question returns the question that the agent asked last.
func (m *memory) question() string {
	for _, event := range slices.Backward(m.events) {
		if reply, ok := event.Fact.(run.Replied); ok {
			var questions []string
			for _, call := range reply.Calls {
				questions = append(questions, tool.Question(call))
			}
			return strings.TrimSpace(strings.Join(questions, "\n"))
		}
	}
	return ""
}
