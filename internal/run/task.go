package run

import "strings"

// MainTask is the name of the task at the root of a run. Any other task is named PARENT/NAME, and a later attempt at a
// task has a suffix such as "#2".
const MainTask = "main"

// IsSubtask reports whether the event belongs to an attempt, or to a task below the main task.
func (k Key) IsSubtask() bool { return k.Task != "" && k.Task != MainTask }

// TaskOpened records the start of a task below the main task.
type TaskOpened struct {
	// Text says what to do.
	Text string `json:"text"`
	// Agent is the subagent that does the task. It is empty for a task of a plan.
	Agent string `json:"agent,omitempty"`
	// Base is the commit that the task's change is compared with.
	Base Commit `json:"base"`
	// Start is Base plus the change from an earlier attempt, if there is one.
	Start Commit `json:"start,omitempty"`
	// Budget is the task's own cap, if it has one.
	Budget *Money `json:"budget_usd,omitempty"`
	// HasPlan means that the task is split by a plan of its own.
	HasPlan       bool            `json:"splits,omitempty"`
	ApprovedTests []ApprovedTests `json:"allowed,omitempty"`
	// Note tells the agent about earlier tasks and earlier attempts.
	Note string `json:"note,omitempty"`
	// Parallel means that other tasks of the plan may finish while this one works, so it has its own workspace.
	Parallel bool `json:"parallel,omitempty"`
}

// Rebased records that the change of a parallel task has been merged onto the plan's head. No other task moves that
// head until this one has ended.
type Rebased struct {
	Checkpoint Commit `json:"checkpoint"`
	// Conflicts lists the files that the merge could not combine.
	Conflicts []string `json:"conflicts,omitempty"`
}

// Kind implements [EventData].
func (Rebased) Kind() EventKind { return "rebased" }

// ApprovedTests lists edited tests that the user has approved, in the versions that Commit contains.
type ApprovedTests struct {
	Commit Commit   `json:"commit"`
	Tests  []string `json:"tests"`
	// Missing lists the single tests that the user has allowed to be skipped or removed.
	Missing []string `json:"missing,omitempty"`
}

// TaskClosed records how a task below the main task ended. Only a task that is done keeps its change.
type TaskClosed struct {
	Ending
	Detail string `json:"detail,omitempty"`
	Report string `json:"report,omitempty"`
	// Head contains the run's files from this point on. It is empty for a read-only task.
	Head Commit `json:"head,omitempty"`
	// Apart is as in a [StepFinished]. Head then has only the files of that workspace.
	Apart bool `json:"apart,omitzero"`
	// PassingGates lists the gates that this task of a plan adds to those that must keep passing.
	PassingGates []Gate `json:"green,omitempty"`
	// RedGates lists the run's gates that this item of a checklist leaves red, for a later item to fix.
	RedGates []Gate `json:"red,omitempty"`
}

// Task is the summary of one task below the main task.
type Task struct {
	Name  string   `json:"name"`
	Title string   `json:"title"`
	Agent string   `json:"agent,omitempty"`
	After []string `json:"after,omitempty"`
	// Ending has no outcome if the task has not started.
	Ending
	Steps   int    `json:"steps"`
	Repairs int    `json:"repairs"`
	Cost    Money  `json:"cost_usd"`
	Commit  Commit `json:"commit,omitempty"`
	// Omitted means that the user chose to leave the task out.
	Omitted bool `json:"left_out,omitempty"`
}

// TaskLabel returns a task's name as it is shown to the user.
func TaskLabel(name string) string { return strings.TrimPrefix(name, MainTask+"/") }
