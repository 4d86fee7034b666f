package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"pawl/internal/intervention"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/tool"
)

const (
	livePoll = 250 * time.Millisecond
	// maxEntries is how many of its last events a run's page starts with.
	maxEntries = 400
)

// runPage is a run from the inside.
type runPage struct {
	runlog.Record
	Spec    run.Spec
	Stages  []stageMark
	Entries []entry
	// Hidden counts the earlier events that are left out.
	Hidden int
	// Plan is the last that was submitted.
	Plan []run.PlanItem
}

type stageMark struct {
	run.Stage
	// State is "past", "now" or empty.
	State string
}

// entry is an event, with the number of its step in the whole run, and the calls that it answers.
type entry struct {
	run.Event
	Number int
	Calls  []run.ToolCall
}

// Last is the number of the run's last event.
func (p runPage) Last() int { return len(p.Events) }

// Can reports whether a move fits the run.
func (p runPage) Can(move string) bool { return intervention.Command(move).AppliesTo(p.Record) }

// LastStep is the highest that a rewind can go to.
func (p runPage) LastStep() int { return p.Steps + p.InheritedSteps }

// describe makes a record's page, with the events after some.
func describe(record runlog.Record, after int) runPage {
	p, steps, calls := runPage{Record: record, Hidden: after}, 0, map[string][]run.ToolCall{}
	var begun []run.Stage
	for i, event := range record.Events {
		switch f := event.Data.(type) {
		case run.Admitted:
			p.Spec = f.Spec
		case run.Planned:
			p.Plan = f.Tasks
		case run.StageStarted:
			if !event.IsSubtask() {
				begun = append(begun, f.Stage)
			}
		case run.Replied:
			steps, calls[event.Task] = steps+1, f.Calls
		}
		if i >= after {
			p.Entries = append(p.Entries, entry{event, steps, calls[event.Task]})
		}
	}
	for _, stage := range []run.Stage{run.StageAdmit, run.StageScan, run.StagePrepare, run.StageApply, run.StageWork, run.StageInspect, run.StageVerify, run.StageJudge, run.StageRepair, run.StageDeliver} {
		switch unusual := stage == run.StageApply || stage == run.StageJudge || stage == run.StageRepair || stage == run.StageVerify && !record.Level.Writes(); {
		case record.Outcome == run.Running && begun != nil && begun[len(begun)-1] == stage:
			p.Stages = append(p.Stages, stageMark{stage, "now"})
		case slices.Contains(begun, stage) && (stage != run.StageDeliver || record.Outcome == run.Done):
			p.Stages = append(p.Stages, stageMark{stage, "past"})
		case !unusual:
			p.Stages = append(p.Stages, stageMark{Stage: stage})
		}
	}
	return p
}

func (s *Server) runPage(r *http.Request) (runPage, error) {
	record, err := s.record(r)
	if r.URL.Query().Has("all") {
		return describe(record, 0), err
	}
	return describe(record, max(0, len(record.Events)-maxEntries)), err
}

// live streams what a run's page gains, whichever process has the run.
func (s *Server) live(w http.ResponseWriter, r *http.Request) {
	seen, _ := strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))) // Without one, it starts from the first.
	record, err := s.record(r)
	if err != nil {
		s.fail(w, r, statusOf(err), err)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	// The summary is read before the events, so it may lag by one poll.
	for was := record.Ending; err == nil; err = s.service.Dashboard.CatchUp(r.Context(), &record) {
		if len(record.Events) > seen || record.Ending != was {
			p := describe(record, seen)
			summary, summaryErr := render(s.pages["run"], "summary", p)
			entries, entriesErr := render(s.pages["run"], "entries", p)
			update, err := json.Marshal(map[string]string{"summary": summary, "entries": entries})
			if cmp.Or(summaryErr, entriesErr, err) != nil {
				return
			}
			seen, was = len(record.Events), record.Ending
			fmt.Fprintf(w, "id: %d\ndata: %s\n\n", seen, update)
		}
		_ = http.NewResponseController(w).Flush() // If the client has gone, so has its context.
		select {
		case <-r.Context().Done():
			return
		case <-time.After(livePoll):
		}
	}
}

// Label is the name of the entry's task, unless that is the main one.
func (e entry) Label() string {
	if !e.IsSubtask() {
		return ""
	}
	return run.TaskLabel(e.Task)
}

// Answers describes the call that a result is of.
func (e entry) Answers(result run.ToolResult) string {
	if i := slices.IndexFunc(e.Calls, func(call run.ToolCall) bool { return call.ID == result.CallID }); i >= 0 {
		return tool.Summary(e.Calls[i : i+1])
	}
	return "its tools"
}
