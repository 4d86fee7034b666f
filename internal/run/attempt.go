package run

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An attempt is a try at the main task. Its events are stored under a task name of its own, which takes the place of
// [MainTask]. Once the run keeps one attempt, that attempt's events count as those of the main task.
const attemptPrefix = "attempt-"

// Attempt returns the number of the attempt that the event belongs to, or 0.
func (k Key) Attempt() int {
	root, _, _ := strings.Cut(k.Task, "/")
	digits, ok := strings.CutPrefix(root, attemptPrefix)
	if !ok {
		return 0
	}
	number, _ := strconv.Atoi(digits) // Only [Key.InAttempt] makes such names.
	return number
}

// InAttempt returns the key under which an attempt's event is stored.
func (k Key) InAttempt(number int) Key {
	k.Task = attemptPrefix + strconv.Itoa(number) + strings.TrimPrefix(k.Task, MainTask)
	return k
}

// AsMain undoes [Key.InAttempt]. It returns any other key unchanged.
func (k Key) AsMain() Key {
	if number := k.Attempt(); number > 0 {
		k.Task = MainTask + strings.TrimPrefix(k.Task, attemptPrefix+strconv.Itoa(number))
	}
	return k
}

// AttemptOpened records the start of an attempt.
type AttemptOpened struct {
	// Rung is the attempt's place on the ladder, starting at 1.
	Rung int `json:"rung"`
	// Model, Agent and Unmetered describe the attempt's worker.
	Model     string `json:"model"`
	Agent     string `json:"agent,omitempty"`
	Unmetered bool   `json:"unmetered,omitempty"`
	// SpendLimit is the total spend of the run at which the attempt must leave the rest to the rungs above it.
	SpendLimit *Money `json:"spend_limit_usd,omitempty"`
	// Note tells the agent how the attempts on the rung below have ended.
	Note string `json:"note,omitempty"`
}

// WorkerName names the attempt's agent and model.
func (a AttemptOpened) WorkerName() string { return workerName(a.Agent, a.Model) }

// AttemptClosed records how an attempt has ended.
type AttemptClosed struct {
	Ended
}

// AttemptKept records that the run continues as one of its attempts.
type AttemptKept struct {
	// Why gives the reason for the choice.
	Why    string        `json:"why"`
	Result AttemptResult `json:"result"`
}

// AttemptResult holds the fields of a [Run] that describe the work of one attempt.
type AttemptResult struct {
	Checkpoint   Commit       `json:"checkpoint,omitempty"`
	Report       string       `json:"report,omitempty"`
	Gates        []GateResult `json:"gates"`
	ChangedTests []string     `json:"changed_tests,omitempty"`
	Proof        *Proof       `json:"proof,omitempty"`
	Evals        []Verdict    `json:"evals,omitempty"`
	Tasks        []Task       `json:"tasks,omitempty"`
	Notes        []string     `json:"notes,omitempty"`
	CutShort     Reason       `json:"cut_short,omitempty"`
	Retried      bool         `json:"retried,omitempty"`
	RoundUsage   RoundUsage   `json:"load,omitzero"`
}

// Result returns what the summary says about the work.
func (r Run) Result() AttemptResult {
	return AttemptResult{
		Checkpoint:   r.Checkpoint,
		Report:       r.Report,
		Gates:        r.Gates,
		ChangedTests: r.ChangedTests,
		Proof:        r.Proof,
		Evals:        r.Evals,
		Tasks:        r.Tasks,
		Notes:        r.Notes,
		CutShort:     r.CutShort,
		Retried:      r.Retried,
		RoundUsage:   r.RoundUsage,
	}
}

// These names are stored in the ledger, so they must not change.

func (AttemptOpened) Kind() EventKind { return "attempt-opened" }
func (AttemptClosed) Kind() EventKind { return "attempt-closed" }
func (AttemptKept) Kind() EventKind   { return "attempt-kept" }

// OfAttempt returns a run's events as they would be if one attempt had been its main task all along.
func OfAttempt(events []Event, number int) (own []Event) {
	var isClosed, isKept bool
	for _, event := range events {
		if n := event.Attempt(); n != 0 && n != number {
			continue
		}
		switch data := event.Data.(type) {
		case Admitted:
			// Once the attempt is kept, the spec itself has the worker.
			if workers := slices.Concat(data.Spec.Rungs()...); !isKept && number <= len(workers) {
				event.Data = Admitted{Spec: data.Spec.Keeping(workers[number-1])}
			}
		case AttemptClosed:
			isClosed = true
		case AttemptKept:
			isClosed, isKept = false, true
		case Ended, Intervened:
			if isClosed {
				continue // It is about an attempt that was still open.
			}
		}
		event.Key = event.AsMain()
		own = append(own, event)
	}
	return own
}

// OfKeptAttempt is [OfAttempt] for the attempt that the run has kept. If there is none, it returns the events.
func OfKeptAttempt(events []Event) []Event {
	for _, event := range events {
		if _, ok := event.Data.(AttemptKept); ok && event.Attempt() > 0 {
			return OfAttempt(events, event.Attempt())
		}
	}
	return events
}

// Attempt is the summary of one attempt.
type Attempt struct {
	Number int    `json:"number"`
	Rung   int    `json:"rung"`
	Model  string `json:"model"`
	Agent  string `json:"agent,omitempty"`
	Ending
	Detail  string `json:"detail,omitempty"`
	Steps   int    `json:"steps"`
	Repairs int    `json:"repairs"`
	Cost    Money  `json:"cost_usd"`
	// Unmetered means that the agent used its own login, so the cost is not known.
	Unmetered bool `json:"unmetered,omitempty"`
	// Proof is empty unless the attempt's last result has a proof.
	Proof      ProofVerdict `json:"proof,omitempty"`
	Checkpoint Commit       `json:"checkpoint,omitempty"`
	// Kept means that the run's result is that of this attempt, and Why gives the reason.
	Kept bool   `json:"kept,omitempty"`
	Why  string `json:"why,omitempty"`
	// Chosen means that the attempt is kept, and that its change is delivered or only lacks the user's approval.
	Chosen bool `json:"chosen"`
}

// MarshalJSON writes a null cost for an unmetered attempt.
func (a Attempt) MarshalJSON() ([]byte, error) {
	type fields Attempt // This type has no MarshalJSON method, which avoids infinite recursion.
	if !a.Unmetered {
		return json.Marshal(fields(a))
	}
	return json.Marshal(struct {
		fields
		Cost *Money `json:"cost_usd"`
	}{fields: fields(a)})
}

// WorkerName names the attempt's agent and model.
func (a Attempt) WorkerName() string { return workerName(a.Agent, a.Model) }

// Spend describes the attempt's cost.
func (a Attempt) Spend() string {
	if a.Unmetered {
		return "unmetered"
	}
	return a.Cost.String()
}

// KeptAttempt returns the attempt that the run has kept, or nil.
func (r Run) KeptAttempt() *Attempt {
	if i := slices.IndexFunc(r.Attempts, func(a Attempt) bool { return a.Kept }); i >= 0 {
		return new(r.Attempts[i])
	}
	return nil
}

// AsAttempt returns a summary whose change is that of one attempt, whether or not the run has kept it.
func (r Run) AsAttempt(number int) (Run, error) {
	if number < 1 || number > len(r.Attempts) {
		return r, fmt.Errorf("run %s has no attempt %d: leave out --diff and --attempt to see those that it has",
			r.ID, number)
	}
	a := r.Attempts[number-1]
	r.Ending, r.Checkpoint, r.PendingChanges, r.Proof = a.Ending, a.Checkpoint, "", nil
	return r, nil
}

// applyToAttempt is [Run.Apply] for an event of an attempt. Attempts are opened in the order of their numbers.
func (r *Run) applyToAttempt(number int, event Event) {
	r.Attempts = slices.Clone(r.Attempts)
	for len(r.Attempts) < number {
		r.Attempts = append(r.Attempts, Attempt{Number: len(r.Attempts) + 1, Ending: Ending{Outcome: Running}})
	}
	a := &r.Attempts[number-1]
	var cost Money
	switch data := event.Data.(type) {
	case AttemptOpened:
		a.Rung, a.Model, a.Agent, a.Unmetered = data.Rung, data.Model, data.Agent, data.Unmetered
		r.Unmetered = r.Unmetered || data.Unmetered
	case StageStarted:
		if data.isNewRepair() {
			a.Repairs++
			r.Repairs++
			a.Proof = ""
		}
	case CallFailed:
		cost = data.Bill.Cost
	case Judged:
		cost = data.Cost
	case Replied:
		cost = data.Bill.Cost
		a.Steps++
		r.Steps++
	case StepFinished, TaskClosed:
		if checkpoint := event.RunCheckpoint(); checkpoint != "" {
			a.Checkpoint, r.Checkpoint = checkpoint, checkpoint
		}
	case Proved:
		a.Proof = data.Verdict
	case AttemptClosed:
		a.Ending, a.Detail = data.Ending, data.Detail
	case AttemptKept:
		a.Kept, a.Why, a.Chosen = true, data.Why, a.Outcome == Done || a.AwaitsReview()
		r.applyResult(data.Result)
	}
	a.Cost += cost
	r.Cost += cost
}

func (r *Run) applyResult(result AttemptResult) {
	r.Checkpoint, r.Gates, r.ChangedTests = result.Checkpoint, result.Gates, result.ChangedTests
	r.Proof, r.Evals, r.Tasks = result.Proof, result.Evals, result.Tasks
	r.CutShort, r.Retried, r.RoundUsage = result.CutShort, result.Retried, result.RoundUsage
	r.setAgentReport(result.Report)
	for _, note := range result.Notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(slices.Clip(r.Notes), note)
		}
	}
}

// setChosen updates the kept attempt after the user has helped it to be delivered, or has rejected it.
func (r *Run) setChosen(chosen bool) {
	if kept := r.KeptAttempt(); kept != nil {
		r.Attempts = slices.Clone(r.Attempts)
		r.Attempts[kept.Number-1].Chosen = chosen
	}
}
