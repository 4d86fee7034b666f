package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// blockedError says that a plan has run as far as it can without the user.
type blockedError struct {
	// tasks has a paragraph about each task that is waiting, and heads has the changes of those tasks.
	tasks []string
	heads []run.Commit
}

func (blockedError) Error() string {
	return "a task needs your decision, and all tasks that do not depend on it are done"
}

// submitPlan implements the plan tool. It runs the plan, and leaves the result in the supervisor's workspace.
func (s *agentSession) submitPlan(ctx context.Context, plan run.Planned) (string, error) {
	t, p := s.task, planner{s.task}
	if plan.Call != t.state().Plan.Call && p.started() {
		return "", errors.New("the plan has already run, and you cannot submit a second one: do the rest yourself")
	}
	summary, err := p.run(ctx, plan)
	if _, revised := errors.AsType[revisionError](err); revised {
		return "", err
	}
	if err != nil {
		return "", tool.Fatal(err)
	}
	// The plan's result replaces whatever the supervisor has changed itself.
	if _, err = s.Checkpoint(ctx, "before the plan's result"); err == nil && t.writes() {
		err = s.workspace.Restore(ctx, t.lastPlanCommit())
	}
	return summary, tool.Fatal(err)
}

// planner runs the plan of a parent task.
type planner struct{ parent *task }

// started reports whether any task of the plan has started.
func (p planner) started() bool {
	return slices.ContainsFunc(p.parent.state().Plan.Tasks, func(item run.PlanItem) bool {
		return p.parent.env.Journal.State().Task(attemptName(p.parent.name, item.ID, 1)).IsOpened()
	})
}

// run records a plan, has the user approve it if that is required, and runs each task whose predecessors are done.
// It returns a summary for the parent's agent.
func (p planner) run(ctx context.Context, plan run.Planned) (string, error) {
	items, err := p.accept(ctx, plan)
	if err != nil {
		return "", err
	}
	results, err := p.runItems(ctx, items)
	if err != nil {
		return "", err
	}

	var (
		summary []string
		blocked blockedError
	)
	reportLimit := p.parent.env.Models.Default.ResultLimit() / 2 / len(items)
	for _, item := range items {
		if i := slices.IndexFunc(item.After, func(id string) bool { return !results[id].isDone() }); i >= 0 {
			summary = append(summary, fmt.Sprintf("%s: not started, because %s is not done. Its task was: %s",
				item.ID, item.After[i], text.FirstLine(item.Task, 300)))
			continue
		}
		last := results[item.ID].last
		if nested, ok := errors.AsType[blockedError](results[item.ID].err); ok {
			blocked.tasks, blocked.heads = append(blocked.tasks, nested.tasks...), append(blocked.heads, nested.heads...)
			continue
		}
		switch state := last.state(); {
		case state.Closed.Outcome == run.Done:
			summary = append(summary, item.ID+": done. "+text.TruncateMiddle(state.Closed.Report, reportLimit))
		case state.IsOmitted():
			summary = append(summary, fmt.Sprintf("%s: the user left it out after it ended as %s", item.ID, state.Closed.Ending))
		default:
			paragraph := fmt.Sprintf("The task %s (%s) ended as %s: %s\n%s",
				run.TaskLabel(last.name), text.FirstLine(item.Task, deliver.SubjectWidth),
				state.Closed.Ending, state.Closed.Detail, text.TruncateMiddle(gateOutput(state.Verified), 1500))
			blocked.tasks = append(blocked.tasks, strings.TrimSpace(paragraph))
			blocked.heads = append(blocked.heads, state.LastWork())
		}
	}
	if blocked.tasks != nil {
		return "", p.waitForUser(ctx, blocked)
	}
	const lead = "The plan has run, and the changes of each finished task are in the files.\n\n"
	return lead + strings.Join(summary, "\n\n") + p.userMessages(), nil
}

// accept records a plan unless that has been done, and returns its tasks once the plan may run.
func (p planner) accept(ctx context.Context, plan run.Planned) ([]run.PlanItem, error) {
	t, env := p.parent, p.parent.env
	if recorded := t.state().Plan; recorded.Tasks == nil || plan.Call != recorded.Call {
		if _, err := env.Journal.Record(ctx, t.key(0), plan); err != nil {
			return nil, err
		}
	}
	items := t.state().Plan.Tasks
	if !t.writes() && slices.ContainsFunc(items, func(item run.PlanItem) bool { return item.Gate != "" }) {
		if err := env.Journal.Note(ctx, "the run changes nothing, so the gates of its plan are not run"); err != nil {
			return nil, err
		}
	}
	if t.kind != mainTask || !env.Spec.ReviewPlan {
		return items, nil
	}
	return items, checkReview(t.state().Review, "plan", func() (string, error) { return env.Forecast(ctx, len(items)) })
}

// waitForUser returns the error with which the run waits. It merges the changes of the blocked tasks into one commit,
// so that the user can look at them.
func (p planner) waitForUser(ctx context.Context, blocked blockedError) error {
	t := p.parent
	stop := &run.StopError{
		Ending:       run.WaitQuestion,
		Cause:        blocked,
		Question:     strings.Join(blocked.tasks, "\n\n"),
		QuestionKind: run.QuestionTasks,
	}
	if !t.writes() || t.kind != mainTask {
		return stop
	}
	stop.PendingChanges = t.lastPlanCommit()
	for _, head := range blocked.heads {
		merged, err := t.env.Checkouts.Store().Merge(ctx, stop.PendingChanges, head)
		if err != nil {
			return err
		}
		if merged == "" {
			stop.Question += "\n\nThe changes of one of these tasks conflict with others, and are not in the run's diff."
		}
		stop.PendingChanges = cmp.Or(merged, stop.PendingChanges)
	}
	const refName = "aside" // The name is stored, as part of a git reference.
	if err := t.env.Checkouts.Keep(ctx, refName, 0, stop.PendingChanges); err != nil {
		return err
	}
	return stop
}

func (p planner) userMessages() string {
	messages := p.parent.env.Journal.State().Plan.UserMessages
	if messages == nil {
		return ""
	}
	return "\n\nWhat the user has said since the plan was made, oldest first:\n" + strings.Join(messages, "\n\n")
}
