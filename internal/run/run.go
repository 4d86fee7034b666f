// Package run holds Pawl's words as types: runs, outcomes, budgets, gates and
// events. It imports only the standard library.
//
// The JSON names here are stored in the ledger and printed by --json. Add to
// them; never rename one.
package run

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// ID names a run.
type ID string

// NewID returns a random id that is short enough to type.
func NewID() ID { return ID(strings.ToLower(rand.Text()[:10])) }

// Kind says what started a run.
type Kind string

// The kinds of run.
const (
	KindLoop Kind = "loop"
	KindGoal Kind = "goal"
	KindAsk  Kind = "ask"
	// KindGrill is an interview, which ends in a spec.
	KindGrill Kind = "grill"
	// KindCalibrate only pays for judges.
	KindCalibrate Kind = "calibrate"
)

// Level is how much a run may do.
type Level string

// The levels. They order as strings do.
const (
	L1 Level = "L1" // reports
	L2 Level = "L2" // proposes a change
	L3 Level = "L3" // merges it
)

// Writes reports whether a run at this level may change files.
func (l Level) Writes() bool { return l > L1 }

// Commit is the id of a git commit.
type Commit string

// Short abbreviates the id for display.
func (c Commit) Short() string { return fmt.Sprintf("%.10s", string(c)) }

// Run is the summary of one run, as the ledger holds it and --json prints it.
type Run struct {
	ID   ID     `json:"id"`
	Kind Kind   `json:"kind"`
	Repo string `json:"repo"`
	// Loop is empty for a goal or a question.
	Loop  string `json:"loop"`
	Title string `json:"title"`
	Ending
	// Detail says in a sentence or two why the run ended as it did.
	Detail string `json:"detail"`
	Level  Level  `json:"level"`
	Model  string `json:"model"`
	// Agent is empty for the built-in agent. Unmetered means that it ran on its own login, so that Cost leaves that out.
	Agent     string `json:"agent,omitempty"`
	Unmetered bool   `json:"unmetered,omitempty"`

	Cost Money `json:"cost_usd"`
	// Estimated means that some of Cost is a worst case, not a bill.
	Estimated bool   `json:"estimated"`
	Cap       Money  `json:"budget_usd"`
	Tokens    Tokens `json:"tokens"`
	Steps     int    `json:"steps"`
	Repairs   int    `json:"repairs"`
	// Interventions counts a person's answers, decisions and fixes, and Resumes the times that the run went on after ending.
	Interventions int `json:"interventions"`
	Resumes       int `json:"resumes"`
	// Question is what a waiting run asks, and ResumeAt when a spent quota or period cap is worth trying again.
	Question     string       `json:"question,omitempty"`
	QuestionKind QuestionKind `json:"question_kind,omitzero"`
	ResumeAt     time.Time    `json:"resume_at,omitzero"`
	// From is the run that this one was rewound from, and Inherited the steps that it took over.
	From      ID  `json:"from,omitempty"`
	Inherited int `json:"inherited_steps,omitempty"`
	// Pruned means that the run's events and checkpoints have been removed.
	Pruned bool `json:"pruned,omitempty"`

	// Tasks are those below the main one, each after its parent.
	Tasks []Task       `json:"tasks,omitempty"`
	Gates []GateResult `json:"gates"`
	// Evals are the verdicts on the last result.
	Evals []Verdict `json:"evals,omitempty"`
	Load  Load      `json:"load,omitzero"`
	// HasEvals means that it declares some, whether or not it has come to them. Retried means that its work began again after a check.
	HasEvals bool `json:"has_evals,omitempty"`
	Retried  bool `json:"retried,omitempty"`
	// CutShort names the limit that stopped the agent's last work before the agent ended its turn.
	CutShort Reason `json:"cut_short,omitempty"`
	// ChangedTests are the changed files that decide a gate.
	ChangedTests []string `json:"changed_tests,omitempty"`

	Base Commit `json:"base"`
	// Checkpoint holds the agent's change, delivered or not.
	Checkpoint Commit `json:"checkpoint"`
	// PendingChanges holds that with the changes of the tasks of a plan that wait for a person.
	PendingChanges Commit `json:"set_aside,omitempty"`
	// Branch and Commit are set once a change is delivered.
	Branch string `json:"branch"`
	Commit Commit `json:"commit"`
	URL    string `json:"url"`
	// File is the spec that an interview has written, from the repository's root.
	File string `json:"file,omitempty"`
	// Undelivered means that all but the delivery is done.
	Undelivered bool `json:"undelivered,omitempty"`
	// ProposalStatus is what people have made of the change, as far as Pawl has looked.
	ProposalStatus ProposalStatus `json:"fate,omitempty"`
	// Handoff is the run that a skipped one handed its work to.
	Handoff *Handoff `json:"next,omitempty"`

	Report string `json:"report"`
	// RuleBased means that Pawl made the report, from the findings that are named here.
	RuleBased bool     `json:"report_by_rule,omitempty"`
	Findings  []string `json:"findings,omitempty"`
	// SameAs is the earlier run whose findings a skipped one found again.
	SameAs ID `json:"same_as,omitempty"`
	// Notes are things the user should know whatever the outcome.
	Notes []string `json:"notes,omitempty"`

	// Slot is set for a run that is about to be begun at its time. BrokenOff means that it was interrupted by no person's wish.
	Slot        *Slot `json:"-"`
	Involuntary bool  `json:"broken_off,omitempty"`

	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

// AutoResumes reports whether a service would resume the run: at once, or from ResumeAt.
func (r Run) AutoResumes() bool {
	return !r.Pruned && (r.Involuntary || !r.ResumeAt.IsZero() && (r.Outcome != Halted || r.Steps > 0))
}

// Stoppable reports whether the run is live, waits, or might go on unasked.
func (r Run) Stoppable() bool {
	return r.Outcome == Running || r.Outcome == Waiting && !r.Pruned || r.AutoResumes()
}

// MarshalJSON gives an unmetered run no cost, as that is not known. What was metered, as for its judges, is apart.
func (r Run) MarshalJSON() ([]byte, error) {
	type fields Run
	if !r.Unmetered {
		return json.Marshal(fields(r))
	}
	return json.Marshal(struct {
		fields
		Cost    *Money `json:"cost_usd"`
		Metered Money  `json:"metered_usd"`
	}{fields: fields(r), Metered: r.Cost})
}

// Spend says in a few words what the run has cost.
func (r Run) Spend() string {
	amount := r.Cost.String()
	if r.Estimated {
		amount = "at most " + amount
	}
	switch {
	case !r.Unmetered:
		return amount
	case r.Cost == 0:
		return "unmetered"
	default:
		return "unmetered, and " + amount + " metered"
	}
}
