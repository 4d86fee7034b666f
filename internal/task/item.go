package task

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/agent"
	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/text"
)

// attemptName returns the task name of the nth attempt at an item of a plan.
func attemptName(parent, id string, n int) string {
	if n > 1 {
		return fmt.Sprint(parent, "/", id, "#", n)
	}
	return parent + "/" + id
}

// lastAttempt returns the state of the last attempt at an item of a plan.
func lastAttempt(state journal.State, parent, id string) journal.TaskState {
	n := 1
	for state.Task(attemptName(parent, id, n+1)).IsOpened() {
		n++
	}
	return state.Task(attemptName(parent, id, n))
}

// runItem works on one item of a plan. Another attempt follows if the item is too large and must be split,
// or if the user has asked for one. runItem returns the last attempt.
func (p planner) runItem(ctx context.Context, item run.PlanItem, head *planHead) (*task, error) {
	var last *task
	for n := 1; ; n++ {
		t := p.newTask(attemptName(p.parent.name, item.ID, n), item)
		var opened *run.TaskOpened
		if !t.state().IsOpened() {
			var err error
			if opened, err = p.nextAttempt(ctx, item, last); err != nil || opened == nil {
				return last, err
			}
		}
		if err := head.run(ctx, t, opened); err != nil || t.state().Closed.Outcome == run.Done {
			return t, err
		}
		last = t
	}
}

func (p planner) newTask(name string, item run.PlanItem) *task {
	t := &task{
		env:      p.parent.env,
		name:     name,
		kind:     planTask,
		prompt:   item.Task,
		goal:     p.parent.goal,
		role:     agent.RolePlanTask,
		profile:  run.Subagent{Steps: p.parent.env.Spec.Limits.Steps},
		item:     item.ID,
		ownGates: itemGates(item),
	}
	for i, question := range item.Evals {
		t.profile.Evals = append(t.profile.Evals, run.Eval{Name: fmt.Sprint(item.ID, "-", i+1), Question: question})
	}
	return t
}

// nextAttempt returns the event that starts the next attempt at an item, or nil if there is to be none.
// last is nil before the first attempt.
func (p planner) nextAttempt(ctx context.Context, item run.PlanItem, last *task) (*run.TaskOpened, error) {
	opened := &run.TaskOpened{Text: item.Task, Base: p.parent.lastPlanCommit(), Note: p.predecessorReports(item)}
	if last == nil {
		opened.Note += p.userMessages()
		return opened, nil
	}
	state, store := last.state(), p.parent.env.Checkouts.Store()
	closed, head, action := state.Closed, state.LastWork(), state.Intervention.Action
	opened.Note += describeFailure(run.Ended{Ending: closed.Ending, Detail: closed.Detail}, state.Verified, closed.Report)

	if opened.HasPlan = shouldSplit(p.parent.env.Spec, last.name, state); opened.HasPlan {
		log, err := store.Log(ctx, state.Opened.Base, head)
		opened.Note += "\nSo the work is too large for one task. That attempt made these changes, which are discarded:\n" +
			text.CodeBlock(text.TruncateMiddle(log, 2000)) + p.userMessages()
		return opened, err
	}
	if action != run.HintPlan && action != run.Retry {
		return nil, nil
	}

	opened.ApprovedTests = state.Opened.ApprovedTests
	if action == run.Retry && closed.Ending == run.WaitTestsChanged {
		opened.ApprovedTests = append(slices.Clip(opened.ApprovedTests), state.Verified.TestEdits(head))
	}
	if p.parent.writes() {
		var err error
		if opened.Start, err = store.Merge(ctx, opened.Base, head); err != nil {
			return nil, err
		}
	}
	if opened.Start != "" {
		opened.Note += "\nIts changes are in the files."
	}
	if opened.ApprovedTests != nil {
		opened.Note += "\nThe user has approved its edits to the tests."
	}
	opened.Note += p.userMessages()
	return opened, nil
}

// shouldSplit reports whether a task that ran out of steps gets a plan of its own.
func shouldSplit(spec run.Spec, name string, state journal.TaskState) bool {
	ranOut := state.Closed.Ending == run.HaltSteps && state.Iteration == 1
	return ranOut && !state.Opened.HasPlan && !spec.Agent.Unmetered && strings.Count(name, "/") <= run.MaxSplits
}

// predecessorReports returns the reports of the tasks that an item depends on.
func (p planner) predecessorReports(item run.PlanItem) string {
	var reports strings.Builder
	for _, id := range item.After {
		report := lastAttempt(p.parent.env.Journal.State(), p.parent.name, id).Closed.Report
		report = text.TruncateMiddle(report, max(200, 4000/len(item.After)))
		fmt.Fprintf(&reports, "\n\nThe task %s is done, and its worker says:\n%s", id, text.CodeBlock(report))
	}
	return reports.String()
}
