package pawl

import (
	"cmp"
	"encoding/json"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes. Only Done means that the work is verified.
const (
	Done        Outcome = "done"
	Skipped     Outcome = "skipped"
	Failed      Outcome = "failed"
	Halted      Outcome = "halted"
	Violation   Outcome = "violation"
	Waiting     Outcome = "waiting"
	Errored     Outcome = "error"
	Interrupted Outcome = "interrupted"
)

// Result is a run that has ended.
type Result struct {
	ID      string
	Outcome Outcome
	// Reason narrows the outcome, as in the command's JSON.
	Reason string
	// Detail explains the outcome.
	Detail string
	// Question is what a waiting run asks.
	Question string
	// Cost is in US dollars. It includes the cost of subagents.
	Cost float64
	// Steps is the number of model calls, including those of subagents.
	Steps int
	// Unmetered means that the agent ran on its own login, which neither Cost nor Steps counts.
	Unmetered bool
	// Branch is set once a change is delivered.
	Branch string
	// Commit is the tip of Branch at the time of delivery.
	Commit string
	// Proof is the verdict on a change that has passed the gates: "proven", "covered", "unproven" or "not-needed".
	// It is empty if there is none.
	Proof string
	// Report is the agent's final report, in Markdown.
	Report string
}

func resultOf(r run.Run) Result {
	var verdict run.ProofVerdict
	if r.Proof != nil {
		verdict = r.Proof.Verdict
	}
	return Result{
		Proof:     string(verdict),
		ID:        string(r.ID),
		Outcome:   Outcome(r.Outcome),
		Reason:    string(r.Reason),
		Detail:    r.Detail,
		Question:  r.Question,
		Cost:      r.Cost.Dollars(),
		Steps:     r.Steps,
		Unmetered: r.Unmetered,
		Branch:    r.Branch,
		Commit:    string(r.Commit),
		Report:    r.Report,
	}
}

// Event is one entry of a run's record.
type Event struct {
	Run string
	At  time.Time
	// Task is "main", or a path below it such as "main/researcher@1".
	Task string
	// Kind is the kind of the event, as in `pawl show --json`.
	Kind string
	// Data is the event's data, as in `pawl show --json`.
	Data json.RawMessage
	// Summary is one plain line for a step, a task's start or end, a verdict, a note or the run's end.
	// It is empty for other events.
	Summary string
	// Cost is the run's cost so far, in US dollars.
	Cost float64
}

func (a Agent) watch(r run.Run, event run.Event) {
	if a.Watch == nil {
		return
	}
	data, _ := json.Marshal(event.Data) // The ledger has just stored the same value as JSON.
	a.Watch(Event{
		Run:     string(r.ID),
		At:      event.At,
		Task:    cmp.Or(event.Task, run.MainTask),
		Kind:    string(event.Kind),
		Data:    data,
		Summary: text.FirstLine(summary(event.Data), 200),
		Cost:    r.Cost.Dollars(),
	})
}

func summary(data run.EventData) string {
	switch d := data.(type) {
	case run.Replied:
		return cmp.Or(tool.Summary(d.Calls), d.Text)
	case run.TaskOpened:
		return "begins: " + d.Text
	case run.TaskClosed:
		return d.Ending.String()
	case run.Ended:
		return d.Ending.String()
	case run.Proved:
		return d.Headline()
	case run.Judged:
		return d.Name + ": " + d.Verdict.String()
	case run.Noted:
		return d.Text
	default:
		return ""
	}
}
