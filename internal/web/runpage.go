package web

import (
	"fmt"
	"net/http"
	"slices"

	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// maxEntries is how many of a run's latest events its page shows, unless the user asks for all of them.
const maxEntries = 400

// runPage is the data of run.html and of the templates that it uses.
type runPage struct {
	runlog.Record
	query.Surroundings
	Stages  []stageProgress
	Entries []entry
	// Hidden counts the earlier events that have no entry.
	Hidden int
	// Plan is the last plan that was submitted.
	Plan []run.PlanItem
	// Checks has each gate's results on the base and on the change.
	Checks []gateCheck
	// BaseIsCached means that the results on the base come from an earlier run.
	BaseIsCached bool
	// Prompt is what the run was asked to do, and FollowUps are the changes that the user has asked for since.
	Prompt    string
	FollowUps []string
	// Start describes the base from which the run first started.
	Start string
}

// gateCheck is one gate's evidence.
type gateCheck struct {
	// GateResult is the latest result.
	run.GateResult
	// OnBase and OnChange are nil if the gate has not run there.
	OnBase, OnChange *run.GateResult
}

// newRunPage returns a record's page, without entries for the first hidden events.
func newRunPage(record runlog.Record, around query.Surroundings, hidden int) runPage {
	page := runPage{Record: record, Surroundings: around, Stages: progressOf(record), Hidden: hidden}
	page.Prompt = record.Spec().Prompt
	rewound := -1 // The events before this index were copied from another run.
	for i, event := range record.Events {
		if _, ok := event.Data.(run.Rewound); ok {
			rewound = i
		}
	}
	steps := 0
	lastCalls := map[string][]run.ToolCall{} // The key is the name of a task.
	for i, event := range record.Events {
		switch data := event.Data.(type) {
		case run.Admitted:
			if steps == 0 {
				page.Start = data.Spec.Base.Name
			}
		case run.Planned:
			page.Plan = data.Tasks
		case run.Replied:
			steps++
			lastCalls[event.Task] = data.Calls
		case run.Intervened:
			if data.Action == run.FollowUp {
				page.FollowUps = append(page.FollowUps, data.Text)
			}
		}
		if i >= hidden {
			page.Entries = append(page.Entries,
				entry{Event: event, Run: record.ID, RunStep: steps, Inherited: i < rewound, calls: lastCalls[event.Task]})
		}
	}
	page.Checks, page.BaseIsCached = checksOf(record)
	return page
}

// checksOf pairs a run's latest results with their output, which only the events have.
func checksOf(record runlog.Record) (checks []gateCheck, baseIsCached bool) {
	var prepared run.Prepared
	var onChange []run.GateResult
	for _, event := range run.OfKeptAttempt(record.Events) {
		switch data := event.Data.(type) {
		case run.Prepared:
			if !event.IsSubtask() {
				prepared, onChange = data, nil
			}
		case run.Verified:
			if !event.IsSubtask() {
				onChange = data.Gates
			}
		}
	}
	current := record.Gates
	if len(current) == 0 { // The agent has worked since the last check, or has never been checked.
		current, onChange = prepared.Gates, nil
	}
	for _, gate := range current {
		find := func(results []run.GateResult) *run.GateResult {
			i := slices.IndexFunc(results, func(r run.GateResult) bool { return r.Name == gate.Name })
			if i < 0 {
				return nil
			}
			return &results[i]
		}
		checks = append(checks, gateCheck{GateResult: gate, OnBase: find(prepared.Gates), OnChange: find(onChange)})
	}
	return checks, prepared.Cached
}

func (read reader) runPage(r *http.Request) (runPage, error) {
	record, err := read.record(r)
	if err != nil {
		return runPage{}, err
	}
	around, err := read.dashboard.Surroundings(r.Context(), record)
	if r.URL.Query().Has("all") {
		return newRunPage(record, around, 0), err
	}
	return newRunPage(record, around, max(0, len(record.Events)-maxEntries)), err
}

// UnexplainedFailures returns the tests that fail without the change but have no recorded failure message.
func (p runPage) UnexplainedFailures() []string {
	return slices.DeleteFunc(slices.Clone(p.Proof.FailedBefore), func(name string) bool {
		return slices.ContainsFunc(p.Proof.Failures, func(f run.ProofFailure) bool { return f.Name == name })
	})
}

// HasChange reports whether the run has changed files that can still be shown.
func (p runPage) HasChange() bool { return !p.Pruned && (p.Checkpoint != "" || p.PendingChanges != "") }

// entry is an event in the list on a run's page.
type entry struct {
	run.Event
	Run run.ID
	// RunStep is the number of the event's step, counted over all of the run's tasks.
	RunStep int
	// Inherited means that a rewind has copied the event from another run, which paid for it.
	Inherited bool
	// calls are the tool calls in the latest reply of the event's task.
	calls []run.ToolCall
}

// maxEntryText is how much of each of an entry's texts is shown. The middle of a longer text is left out.
const maxEntryText = 8000

// excerpt is one of an entry's texts.
type excerpt struct {
	Text string
	// RestURL is the URL of the whole text, if Text is not all of it.
	RestURL string
}

// RawURL returns the URL of the entry's texts.
func (e entry) RawURL() string { return fmt.Sprintf("/runs/%s/events/%d", e.Run, e.Seq) }

// Excerpt returns as much of one of the entry's texts as is shown.
func (e entry) Excerpt(whole string) excerpt {
	if shown := text.TruncateMiddle(whole, maxEntryText); shown != whole {
		return excerpt{Text: shown, RestURL: e.RawURL()}
	}
	return excerpt{Text: whole}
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
	for _, event := range run.OfKeptAttempt(record.Events) {
		if data, ok := event.Data.(run.StageStarted); ok && !event.AsMain().IsSubtask() {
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
