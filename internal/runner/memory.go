package runner

import (
	"cmp"
	"time"

	"pawl/internal/agent"
	"pawl/internal/run"
)

// stageKey names a stage, or its result, in one attempt.
type stageKey struct {
	name    string
	attempt int
}

// memory is what the pipeline knows of one task from its events. The stages before and after the work count as the main task's.
type memory struct {
	begun   map[stageKey]bool
	results map[stageKey]run.Fact
	// verdicts are by attempt.
	verdicts map[int][]run.Verdict
	// attempt is the last that was begun, and saved the workspace after its last step that could change it.
	attempt int
	saved   run.Saved
	// heads holds the last commit of each line of checkpoints. A fix, a follow-up, an apply or the task's end starts a new line.
	heads []run.Commit
	used  agent.Usage
	// calls are those of its last reply.
	calls []run.ToolCall

	// person is the last intervention that decides how the task goes on, and
	// personAt the attempt that it followed.
	person   run.Intervened
	personAt int
	// refused is what the gates said last before that intervention.
	refused, verified run.Verified
	verifiedAt        time.Time
	// lastRefused is the last result that a gate or an eval refused, in any attempt.
	lastRefused run.Verified
	// pardoned is the last attempt that no longer counts towards being stuck, since a person resumed after it.
	pardoned int

	// opened and closed are empty for the main task.
	opened run.Opened
	closed run.Closed
	// plan and draft are the last that it submitted, and decision is what a person has said of that.
	plan     run.Planned
	draft    run.Drafted
	decision run.Intervened
}

func newMemory() *memory {
	return &memory{verdicts: map[int][]run.Verdict{}, begun: map[stageKey]bool{}, results: map[stageKey]run.Fact{}, heads: make([]run.Commit, 1)}
}

func (m *memory) apply(event run.Event) {
	result := stageKey{string(event.Fact.Kind()), event.Attempt}
	switch f := event.Fact.(type) {
	case run.Began:
		m.begun[stageKey{string(f.Stage), event.Attempt}], m.attempt = true, max(m.attempt, event.Attempt)
	case run.Scanned, run.Prepared, run.Worked:
		m.results[result] = f
	case run.Applied:
		m.results[result] = f
		m.newLine(f.Checkpoint)
	case run.Verified:
		m.results[result], m.verified, m.verifiedAt = f, f, event.At
	case run.Judged:
		m.verdicts[event.Attempt] = append(m.verdicts[event.Attempt], f.Verdict)
		m.verified.Evals = m.verdicts[event.Attempt]
	case run.Faulted:
		m.used = agent.Usage{Tokens: m.used.Tokens + f.Bill.Tokens.Total(), Clock: f.Clock}
	case run.Replied:
		m.used, m.calls = agent.Usage{Tokens: m.used.Tokens + f.Bill.Tokens.Total(), Clock: f.Clock}, f.Calls
	case run.Stepped:
		if m.used.Clock = f.Clock; f.Checkpoint != "" {
			m.saved, m.heads[len(m.heads)-1] = f.Saved, f.Checkpoint
		}
	case run.Opened:
		m.opened, m.heads[0] = f, cmp.Or(f.Start, f.Base)
	case run.Closed:
		m.closed, m.heads = f, append(m.heads, cmp.Or(f.Head, m.opened.Base))
	case run.Planned:
		m.plan, m.decision = f, run.Intervened{}
	case run.Drafted:
		m.draft, m.decision = f, run.Intervened{}
	case run.Intervened:
		m.intervene(f)
	case run.Ended:
		if f.Ending == run.HaltStuck || f.Ending == run.HaltSteps {
			m.pardoned = m.attempt
		}
		if worked, _ := recall[run.Worked](m, m.attempt); worked.CutShort != nil && f.Outcome == run.Halted {
			m.reopen() // A resume gives the agent more room to finish.
		}
	}
	if refused(m.verified) {
		m.lastRefused = m.verified
	}
}

// leftOut reports whether a person has given up on the task.
func (m *memory) leftOut() bool { return m.closed.Outcome != run.Done && m.person.Action == run.Skip }

func (m *memory) newLine(head run.Commit) { m.saved, m.heads = run.Saved{}, append(m.heads, head) }

// reopen forgets the results of the last attempt, so that its work continues and is then verified again.
func (m *memory) reopen() {
	delete(m.results, stageKey{string(run.Worked{}.Kind()), m.attempt})
	delete(m.results, stageKey{string(run.Verified{}.Kind()), m.attempt})
	delete(m.verdicts, m.attempt)
}

func (m *memory) intervene(f run.Intervened) {
	switch f.Action {
	case run.Answer:
		// It is for the agent, within its assignment, which is open again even if the model had ended its turn.
		m.reopen()
	case run.Accept, run.Revise, run.Decline:
		m.decision = f
	case run.Steer, run.Retry, run.Skip: // Those are for the tasks of its plan.
	default:
		if m.person, m.personAt, m.refused = f, m.attempt, m.verified; f.Commit != "" {
			m.newLine(f.Commit)
		}
		if f.Action == run.FollowUp {
			// The base is the delivered branch now, and the gates have not been run on that.
			delete(m.results, stageKey{name: string(run.Prepared{}.Kind())})
		}
	}
}

// recall returns a stage's result in an attempt, if it has one.
func recall[F run.Fact](m *memory, attempt int) (result F, ok bool) {
	result, ok = m.results[stageKey{string(result.Kind()), attempt}].(F)
	return result, ok
}
