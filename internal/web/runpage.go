package web

import (
	"net/http"
	"slices"

	"pawl/internal/intervention"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/tool"
)

// maxEntries is how many of a run's latest events its page shows, unless the user asks for all of them.
const maxEntries = 400

// runPage is the data of run.html and entries.html.
type runPage struct {
	runlog.Record
	Stages  []stageProgress
	Entries []entry
	// Hidden counts the earlier events that have no entry.
	Hidden int
	// Plan is the last plan that was submitted.
	Plan []run.PlanItem
}

// newRunPage returns a record's page, without entries for the first hidden events.
func newRunPage(record runlog.Record, hidden int) runPage {
	page := runPage{Record: record, Stages: progressOf(record), Hidden: hidden}
	steps := 0
	lastCalls := map[string][]run.ToolCall{} // The key is the name of a task.
	for i, event := range record.Events {
		switch data := event.Data.(type) {
		case run.Planned:
			page.Plan = data.Tasks
		case run.Replied:
			steps++
			lastCalls[event.Task] = data.Calls
		}
		if i >= hidden {
			page.Entries = append(page.Entries, entry{Event: event, RunStep: steps, calls: lastCalls[event.Task]})
		}
	}
	return page
}

func (read reader) runPage(r *http.Request) (runPage, error) {
	record, err := read.record(r)
	if err != nil {
		return runPage{}, err
	}
	record.Children = read.dashboard.CurrentChildren(r.Context(), record.Run)
	if r.URL.Query().Has("all") {
		return newRunPage(record, 0), nil
	}
	return newRunPage(record, max(0, len(record.Events)-maxEntries)), nil
}

// Accepts reports whether a command applies to the run.
func (p runPage) Accepts(command intervention.Command) bool { return command.AppliesTo(p.Record) }

// LastStep returns the highest step that the run can be rewound to.
func (p runPage) LastStep() int { return p.Steps + p.InheritedSteps }

// entry is an event in the list on a run's page.
type entry struct {
	run.Event
	// RunStep is the number of the event's step, counted over all of the run's tasks.
	RunStep int
	// calls are the tool calls in the latest reply of the event's task.
	calls []run.ToolCall
}

// TaskLabel returns the name of the entry's task, or "" for the main task.
func (e entry) TaskLabel() string {
	if !e.IsSubtask() {
		return ""
	}
	return run.TaskLabel(e.Task)
}

// Results returns the results of a finished step.
func (e entry) Results(step run.StepFinished) []run.ToolResult {
	return tool.ForDisplay(e.calls, step.Results)
}

// CallSummary describes the tool call that produced a result.
func (e entry) CallSummary(result run.ToolResult) string {
	for _, call := range e.calls {
		if call.ID == result.CallID {
			return summarizeCall(call)
		}
	}
	return "the agent's tools"
}

func summarizeCall(call run.ToolCall) string { return tool.Summary([]run.ToolCall{call}) }

// stageState says how far a run is with a stage. Its value is a CSS class.
type stageState string

const (
	stageNotReached stageState = ""
	stageCurrent    stageState = "now"
	stagePast       stageState = "past"
)

// stageProgress is one segment of a run's progress bar.
type stageProgress struct {
	Stage run.Stage
	State stageState
}

var allStages = []run.Stage{
	run.StageAdmit, run.StageScan, run.StagePrepare, run.StageApply, run.StageWork,
	run.StageInspect, run.StageVerify, run.StageProve, run.StageJudge, run.StageRepair, run.StageDeliver,
}

// progressOf returns the progress bar of a run's main task. An optional stage appears only once it has started.
func progressOf(record runlog.Record) []stageProgress {
	var started []run.Stage
	for _, event := range record.Events {
		if data, ok := event.Data.(run.StageStarted); ok && !event.IsSubtask() {
			started = append(started, data.Stage)
		}
	}
	var current run.Stage
	if record.Outcome == run.Running && len(started) > 0 {
		current = started[len(started)-1]
	}
	var progress []stageProgress
	for _, stage := range allStages {
		state := stageNotReached
		switch {
		case stage == current:
			state = stageCurrent
		case stage == run.StageDeliver && record.Outcome != run.Done:
			// A run that is not done may still deliver its report, but the bar must not look complete.
		case slices.Contains(started, stage):
			state = stagePast
		case isOptional(stage, record.Level):
			continue
		}
		progress = append(progress, stageProgress{Stage: stage, State: state})
	}
	return progress
}

// isOptional reports whether a run at a level usually does without a stage.
func isOptional(stage run.Stage, level run.Level) bool {
	switch stage {
	case run.StageApply, run.StageProve, run.StageJudge, run.StageRepair:
		return true
	case run.StageVerify:
		return !level.Writes()
	default:
		return false
	}
}
