package run

import (
	"cmp"
	"slices"
	"strings"
)

// MainTask names the task at the root of a run. Every other has its parent's name, a slash, and its own.
const MainTask = "main"

// IsSubtask reports whether an event belongs to a task below the main one.
func (k Key) IsSubtask() bool { return k.Task != "" && k.Task != MainTask }

// Subagent is a kind of agent that work can be delegated to.
type Subagent struct {
	Name         string `json:"name"`
	Instructions string `json:"instructions"`
	// Model is empty for its parent's.
	Model   string `json:"model,omitempty"`
	Billing string `json:"billing,omitempty"`
	// Effort is empty for the run's.
	Effort Effort `json:"effort,omitempty"`
	// Tools is nil for all of its parent's.
	Tools  []string `json:"tools"`
	Steps  int      `json:"steps"`
	Tokens int64    `json:"tokens,omitempty"`
	// Budget is nil for an equal share of what the run has left.
	Budget *Money `json:"budget_usd,omitempty"`
	Gates  []Gate `json:"gates,omitempty"`
	Evals  []Eval `json:"evals,omitempty"`
}

// Has reports whether the subagent may use a tool, if its parent has that.
func (s Subagent) Has(tool string) bool { return s.Tools == nil || slices.Contains(s.Tools, tool) }

// Writes reports whether it may change files, if its parent may.
func (s Subagent) Writes() bool { return s.Has("edit") || s.Has("write") }

// TaskOpened begins a task below the main one.
type TaskOpened struct {
	// Text is what it is to do. Agent is the subagent that does it, and empty for a task of a plan.
	Text  string `json:"text"`
	Agent string `json:"agent,omitempty"`
	// Base is where its change begins. Start, where set, has an earlier try's change on top of that.
	Base  Commit `json:"base"`
	Start Commit `json:"start,omitempty"`
	// Budget is its own cap, if it has one.
	Budget *Money `json:"budget_usd,omitempty"`
	// HasPlan means that it has a plan of its own.
	HasPlan       bool            `json:"splits,omitempty"`
	ApprovedTests []ApprovedTests `json:"allowed,omitempty"`
	// Note is what it is told of the tasks and the tries before it.
	Note string `json:"note,omitempty"`
}

// ApprovedTests are edits to tests that a person has allowed, as they are in a commit.
type ApprovedTests struct {
	Commit Commit   `json:"commit"`
	Tests  []string `json:"tests"`
}

// TaskClosed is how a task below the main one ended. Only one that is done keeps its change.
type TaskClosed struct {
	Ending
	Detail string `json:"detail,omitempty"`
	Report string `json:"report,omitempty"`
	// Head holds the run's files from now on. It is empty for a task that only reads.
	Head Commit `json:"head,omitempty"`
	// PassingGates are the gates that a task of a plan adds to those that must stay green.
	PassingGates []Gate `json:"green,omitempty"`
}

// Task is the summary of one task below the main one.
type Task struct {
	Name  string   `json:"name"`
	Title string   `json:"title"`
	Agent string   `json:"agent,omitempty"`
	After []string `json:"after,omitempty"`
	// Ending has no outcome for a task that has not begun.
	Ending
	Steps   int    `json:"steps"`
	Repairs int    `json:"repairs"`
	Cost    Money  `json:"cost_usd"`
	Commit  Commit `json:"commit,omitempty"`
	// Omitted means that a person has given up on it.
	Omitted bool `json:"left_out,omitempty"`
}

// TaskLabel is a task's name as people read it.
func TaskLabel(name string) string { return strings.TrimPrefix(name, MainTask+"/") }

// applyToTask is [Run.Apply] for an event of a task below the main one.
func (r *Run) applyToTask(event Event) {
	r.Tasks = slices.Clone(r.Tasks) // Earlier copies of the run stay as they were.
	t := r.task(event.Task)
	var cost Money
	switch f := event.Data.(type) {
	case TaskOpened:
		t.Title, t.Agent, t.Ending = title(f.Text), f.Agent, Ending{Outcome: Running}
	case StageStarted:
		if f.Stage == StageRepair && !f.Restarted {
			t.Repairs, r.Repairs = t.Repairs+1, r.Repairs+1
		}
	case CallFailed:
		cost = f.Bill.Cost
	case Judged:
		cost = f.Cost
	case Replied:
		cost, t.Steps, r.Steps = f.Bill.Cost, t.Steps+1, r.Steps+1
	case StepFinished:
		if f.Tree != "" {
			r.Checkpoint = f.Checkpoint
		}
	case TaskClosed:
		if t.Ending, r.Checkpoint = f.Ending, cmp.Or(f.Head, r.Checkpoint); f.Outcome == Done && t.Agent == "" {
			t.Commit = f.Head
		}
	}
	t.Cost, r.Cost = t.Cost+cost, r.Cost+cost
}

// applyPlan lists a plan's tasks, in place of those of a plan that was sent back.
func (r *Run) applyPlan(parent string, plan []PlanItem) {
	r.Tasks = slices.DeleteFunc(slices.Clone(r.Tasks), func(t Task) bool { return t.Outcome == "" && strings.HasPrefix(t.Name, parent+"/") })
	for _, item := range plan {
		t := r.task(parent + "/" + item.ID)
		t.Title, t.After = title(item.Task), item.After
	}
}

// task finds a task, or adds it where it belongs in the tree: after its earlier tries, or else after its parent's other tasks.
func (r *Run) task(name string) *Task {
	if i := slices.IndexFunc(r.Tasks, func(t Task) bool { return t.Name == name }); i >= 0 {
		return &r.Tasks[i]
	}
	slash := max(0, strings.LastIndexByte(name, '/'))
	family, at := name[:slash], len(r.Tasks)
	if hash := strings.LastIndexByte(name, '#'); hash > slash {
		family = name[:hash]
	}
	for i, t := range r.Tasks {
		if rest, ok := strings.CutPrefix(t.Name, family); ok && (rest == "" || rest[0] == '/' || rest[0] == '#' && family != name[:slash]) {
			at = i + 1
		}
	}
	r.Tasks = slices.Insert(r.Tasks, at, Task{Name: name})
	return &r.Tasks[at]
}

func title(text string) string {
	const longest = 72
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if runes := []rune(line); len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return line
}
