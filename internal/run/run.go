// Package run defines the types that all of Pawl shares: runs, events, outcomes, budgets and gates. It imports only
// the standard library.
//
// A run is one execution of a loop, a goal or a question. Its settings are frozen in a [Spec]. It then passes through
// a series of stages (see [Stage]), and records each thing that happens as an [Event]. The events are the source of
// truth: a [Run] is a summary of them, and a run is resumed by replaying them. The last event gives the [Ending].
//
// The work of a run is a tree of tasks, with [MainTask] at its root. A task takes one or more rounds, each with a
// fresh model context. A round is a series of steps, and a step is one model call with the tool calls that it asks for.
// The result must pass every [Gate] and [Eval] before it is delivered as a [Proposal].
//
// The JSON names in this package are stored in the ledger and printed by --json, and some of the JSON is hashed. Never
// rename a JSON field or reorder the fields of a struct. That is why some JSON names differ from their Go names.
package run

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// ID identifies a run.
type ID string

// NewID returns a random ID that is short enough to type.
func NewID() ID { return ID(strings.ToLower(rand.Text()[:10])) }

// Kind says what started a run.
type Kind string

// The kinds of run.
const (
	KindLoop Kind = "loop"
	KindGoal Kind = "goal"
	KindAsk  Kind = "ask"
	// KindInterview is an interview with the user, which results in a spec.
	KindInterview Kind = "grill"
	// KindCalibrate measures judges against labelled cases, and has no agent.
	KindCalibrate Kind = "calibrate"
	// KindBench is a benchmark, whose child runs work on tasks with hidden tests.
	KindBench Kind = "bench"
)

// Level is how much a run may do.
type Level string

// The levels. Comparing them as strings puts them in order.
const (
	// L1 only reports.
	L1 Level = "L1"
	// L2 proposes a change.
	L2 Level = "L2"
	// L3 also merges the change.
	L3 Level = "L3"
)

// Writes reports whether a run at this level may change files.
func (l Level) Writes() bool { return l > L1 }

// Commit is the hash of a git commit.
type Commit string

// Short abbreviates the hash for display.
func (c Commit) Short() string { return fmt.Sprintf("%.10s", string(c)) }

// Run is the summary of one run, as the ledger stores it and --json prints it. [Run.Apply] computes it from the run's
// events.
type Run struct {
	ID   ID     `json:"id"`
	Kind Kind   `json:"kind"`
	Repo string `json:"repo"`
	// Loop is empty for a goal or a question.
	Loop  string `json:"loop"`
	Title string `json:"title"`
	// WorkURL links to the issue or the pull request that a loop's run works on. Title is then about that work.
	WorkURL string `json:"work_url,omitempty"`
	Ending
	// Detail says in a sentence or two why the run ended as it did.
	Detail string `json:"detail"`
	Level  Level  `json:"level"`
	Model  string `json:"model"`
	// Agent is empty for the built-in agent.
	Agent string `json:"agent,omitempty"`
	// Unmetered means that the agent used its own login, so Cost does not include the agent's calls.
	Unmetered bool `json:"unmetered,omitempty"`

	// Cost includes ChildrenCost.
	Cost Money `json:"cost_usd"`
	// ChildrenCost is what the run's child runs have spent under its cap.
	ChildrenCost Money `json:"children_usd,omitempty"`
	// Estimated means that part of Cost is a worst-case estimate.
	Estimated bool `json:"estimated"`
	// Cap is the most that the run may spend.
	Cap     Money  `json:"budget_usd"`
	Tokens  Tokens `json:"tokens"`
	Steps   int    `json:"steps"`
	Repairs int    `json:"repairs"`
	// Interventions counts the user's answers, decisions and fixes.
	Interventions int `json:"interventions"`
	// Resumes counts how often the run was resumed after it had ended.
	Resumes int `json:"resumes"`
	// Question is what a waiting run asks the user.
	Question     string       `json:"question,omitempty"`
	QuestionKind QuestionKind `json:"question_kind,omitzero"`
	// ResumeAt is when to try again after a spent quota, a spent period cap or an outage.
	ResumeAt time.Time `json:"resume_at,omitzero"`
	// From is the run that this one was rewound from.
	From ID `json:"from,omitempty"`
	// InheritedSteps counts the steps that were copied from that run.
	InheritedSteps int `json:"inherited_steps,omitempty"`
	// Pruned means that the run's events and checkpoints have been removed.
	Pruned bool `json:"pruned,omitempty"`
	// Dismissed means that the user has taken the run off the list of what needs them, until it continues.
	Dismissed bool `json:"dismissed,omitempty"`
	// Rejected means that the run has ended because the user rejected its change or its plan.
	Rejected bool `json:"rejected,omitempty"`
	// Stopping means that the user has asked the run to stop, and that it has not ended yet.
	Stopping bool `json:"stopping,omitempty"`

	// RefusedKey means that the run has ended because the provider did not accept the API key or the login.
	RefusedKey bool `json:"refused_key,omitzero"`

	// Parent is the run that started this one as a child run, or that last continued it as one.
	Parent ID `json:"parent,omitempty"`
	// AtParentCap means that the run was halted by what its siblings had left of the parent's cap.
	AtParentCap bool       `json:"at_parent_cap,omitempty"`
	Children    []ChildRun `json:"children,omitempty"`
	// OnlyChildren means that the run has no work of its own, so that its ending only sums up those of its children.
	OnlyChildren bool `json:"only_children,omitempty"`
	// MaintenanceOnly means that the run only looks after the loop's existing pull requests.
	MaintenanceOnly bool `json:"tends,omitempty"`

	// Tier is set for an epic and its features, and for the trials of a benchmark.
	Tier Tier `json:"tier,omitempty"`
	// Scores is set for a benchmark.
	Scores *Scores `json:"scores,omitempty"`

	// Attempts is nil unless the run has several attempts or a ladder of models.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Tasks lists the tasks below the main task, each after its parent.
	Tasks []Task       `json:"tasks,omitempty"`
	Gates []GateResult `json:"gates"`
	// Proof is the proof of the last result. It is nil until that has passed the gates, and if the proof is off.
	Proof *Proof `json:"proof,omitempty"`
	// Evals are the verdicts on the last result.
	Evals      []Verdict  `json:"evals,omitempty"`
	RoundUsage RoundUsage `json:"load,omitzero"`
	// HasEvals means that the run has evals, whether or not they have been judged yet.
	HasEvals bool `json:"has_evals,omitempty"`
	// Retried means that the work started again after a check.
	Retried bool `json:"retried,omitempty"`
	// CutShort names the limit that stopped the agent's last work before the agent ended its turn.
	CutShort Reason `json:"cut_short,omitempty"`
	// ChangedTests lists the tests, test scripts and test settings that were changed.
	ChangedTests []string `json:"changed_tests,omitempty"`

	Base Commit `json:"base"`
	// Checkpoint is the commit with the agent's change, whether or not it was delivered.
	Checkpoint Commit `json:"checkpoint"`
	// PendingChanges is Checkpoint plus the changes of a plan's tasks that wait for the user.
	PendingChanges Commit `json:"set_aside,omitempty"`
	// Branch is set once a change has been delivered.
	Branch string `json:"branch"`
	// Commit is the commit that was delivered.
	Commit Commit `json:"commit"`
	// URL links to the pull request, or else to the loop's issue.
	URL string `json:"url"`
	// File is the path of the spec that an interview wrote, relative to the repository's root.
	File string `json:"file,omitempty"`
	// Undelivered means that everything except the delivery is done.
	Undelivered bool `json:"undelivered,omitempty"`
	// ProposalStatus is the last known status of the delivered change.
	ProposalStatus ProposalStatus `json:"fate,omitempty"`
	// Handoff is the earlier run to which this skipped run handed its work.
	Handoff *Handoff `json:"next,omitempty"`

	Report string `json:"report"`
	// PawlWroteReport means that Pawl wrote the report, rather than the agent.
	PawlWroteReport bool `json:"report_by_rule,omitempty"`
	// Findings names the findings of a rule-based report.
	Findings []string `json:"findings,omitempty"`
	// Alerts lists the vulnerabilities in a rule-based report.
	Alerts []Alert `json:"alerts,omitempty"`
	// SameAs is the earlier run that had the same findings as this skipped run.
	SameAs ID `json:"same_as,omitempty"`
	// Notes lists things that the user should know, whatever the outcome.
	Notes []string `json:"notes,omitempty"`

	// Slot is set when a scheduled run is created, so that the ledger records the slot with it.
	Slot *Slot `json:"-"`
	// Involuntary means that the run was interrupted, but not by the user.
	Involuntary bool `json:"broken_off,omitempty"`

	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Label says in one line what the run is about.
func (r Run) Label() string {
	switch {
	case r.Loop == "":
		return r.Title
	case r.WorkURL != "" || r.Parent != "":
		return r.Loop + ": " + r.Title
	default:
		return r.Loop // The title is only the start of the loop's prompt.
	}
}

// HadIntervention reports whether a person has answered, approved, rejected or fixed the run.
func (r Run) HadIntervention() bool { return r.Interventions > 0 }

// OwnCost is the run's cost without that of its child runs, so that a sum over runs counts each call once.
func (r Run) OwnCost() Money { return r.Cost - r.ChildrenCost }

// AutoResumes reports whether "pawl serve" would resume the run, either at once or at ResumeAt.
func (r Run) AutoResumes() bool {
	haltedBeforeWork := r.Outcome == Halted && r.Steps == 0
	return !r.Pruned && (r.Involuntary || !r.ResumeAt.IsZero() && !haltedBeforeWork)
}

// Stoppable reports whether the run is running, is waiting, or might resume automatically.
func (r Run) Stoppable() bool {
	return r.Outcome == Running || r.Outcome == Waiting && !r.Pruned || r.AutoResumes()
}

// MarshalJSON adds [Run.Wait] and an epic's features. It writes a null cost for an unmetered run, because its cost is
// unknown. The part that was metered, such as the judges' calls, goes in a separate field.
func (r Run) MarshalJSON() ([]byte, error) {
	type fields Run // This type has no MarshalJSON method, which avoids infinite recursion.
	type withWait struct {
		fields
		Features []FeatureRun `json:"features,omitempty"`
		Wait     Wait         `json:"wait"`
	}
	all := withWait{fields: fields(r), Features: r.features(), Wait: r.Wait()}
	if !r.Unmetered {
		return json.Marshal(all)
	}
	return json.Marshal(struct {
		withWait
		Cost    *Money `json:"cost_usd"`
		Metered Money  `json:"metered_usd"`
	}{withWait: all, Metered: r.Cost})
}

// Spend describes the run's cost in a few words.
func (r Run) Spend() string { return r.SpendAs(Money.String) }

// SpendAs is like [Run.Spend], with another format for the amount.
func (r Run) SpendAs(format func(Money) string) string {
	amount := format(r.Cost)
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

// OnlyDeliveryLeft reports whether a forge error or an interruption stopped the run during its delivery. Resuming such
// a run needs no model.
func (r *Run) OnlyDeliveryLeft() bool {
	return r.Undelivered && !r.Pruned && (r.Ending == ErrorForge || r.Outcome == Interrupted)
}
