package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/agent"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// subtask returns a task below this one, as far as the run's events have brought it.
func (t *task) subtask(name string) *task {
	name = t.name + "/" + name
	return &task{execution: t.execution, name: name, memory: t.memoryOf(name)}
}

func (t *task) isOpened() bool { return t.memory.opened.Base != "" }

func (t *task) open(ctx context.Context, opened run.Opened) error {
	// The commits are held before an event points at them.
	err := t.keep(ctx, 0, opened.Base)
	if err == nil && opened.Start != "" {
		err = t.keep(ctx, 0, opened.Start)
	}
	if err == nil {
		_, err = t.Record(ctx, t.key(0), opened)
	}
	return err
}

func (t *task) keep(ctx context.Context, line int, commit run.Commit) error {
	return t.keepCommit(ctx, t.name, line, commit)
}

// finish works on a task below the main one until it ends, unless it has. An ending that is the run's and not the task's is returned, and leaves the task open.
func (t *task) finish(ctx context.Context) error {
	if t.memory.closed.Outcome != "" {
		return nil
	}
	defer t.dismissWorker()
	cause := t.do(ctx)
	ended := endingOf(cause)
	// A supervisor has nothing to do while a limit that all share is spent. One who delegates may have.
	shared := !t.isSubagent() && (ended.Ending == run.HaltBudget || ended.Ending == run.HaltTime || ended.Ending == run.HaltTokens)
	if own := cause == nil || ended.Outcome == run.Failed || ended.Outcome == run.Halted || ended.Ending == run.WaitTestsChanged; !own || shared || ctx.Err() != nil && cause != nil {
		return cause
	}
	worked, _ := recall[run.Worked](t.memory, t.memory.attempt)
	closed := run.Closed{Ending: ended.Ending, Detail: ended.Detail, Report: worked.Report}
	if t.worker != nil && closed.Report == "" {
		closed.Report = t.worker.agent.Said()
	}
	var err error
	switch {
	case !t.writes():
	case cause != nil:
		closed.Head = t.base()
	case t.isSubagent():
		closed.Head = t.head()
	default:
		closed.Head, closed.Green, err = t.commit(ctx, closed.Report)
	}
	if err == nil {
		_, err = t.Record(ctx, t.key(0), closed)
	}
	return err
}

// delegate runs a subagent, and returns what its parent is told.
func (w *worker) delegate(ctx context.Context, place string, kind run.Subagent, assigned string) (string, error) {
	child := w.subtask(kind.Name + "@" + place)
	child.prompt, child.role, child.kind = assigned, agent.RoleSubagent+kind.Instructions, kind
	// It starts from the files as the calls before it have left them.
	saved, err := w.checkpointOnce(ctx)
	if err == nil && !child.isOpened() {
		err = child.open(ctx, run.Opened{Text: assigned, Agent: kind.Name, Base: saved.Checkpoint, Budget: new(w.share(kind))})
	}
	if err == nil {
		err = child.finish(ctx)
	}
	closed := child.memory.closed
	if err == nil && child.writes() {
		err = w.Restore(ctx, closed.Head)
	}
	if err != nil {
		return "", tool.Fatal(err)
	}
	report := strings.TrimSpace(closed.Report + "\n\n" + saved.Notice)
	if closed.Outcome == run.Done {
		return report, nil
	}
	return "", fmt.Errorf("the subagent did not finish, and no change of its is kept. It ended as %s: %s\n%s\nIts last words, which are not verified:\n%s",
		closed.Ending, closed.Detail, failures(child.memory.verified), text.Fence(report))
}

// checkpointOnce saves the workspace for one of the subagents that start together.
func (w *worker) checkpointOnce(ctx context.Context) (run.Saved, error) {
	w.saving.Lock()
	defer w.saving.Unlock()
	return w.Checkpoint(ctx, "before a subagent")
}

// share is a subagent's budget. Without one of its own, it has an equal part of what the run has left, with its parent and those that are called with it.
func (t *task) share(kind run.Subagent) run.Money {
	t.mu.Lock()
	defer t.mu.Unlock()
	left := max(0, t.Spec.RunCap()-t.state.Cost)
	if kind.Budget == nil {
		others := slices.DeleteFunc(slices.Clone(t.memory.calls), func(c run.ToolCall) bool { return c.Name != tool.DelegateName })
		return left / run.Money(1+len(others))
	}
	return min(*kind.Budget, left)
}
