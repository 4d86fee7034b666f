package task

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/agent"
	"pawl/internal/checklist"
	"pawl/internal/deliver"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// open records the start of a subtask.
func (t *task) open(ctx context.Context, opened run.TaskOpened) error {
	for _, commit := range []run.Commit{opened.Base, opened.Start} {
		if commit == "" {
			continue
		}
		if err := t.env.Checkouts.Keep(ctx, t.name, 0, commit); err != nil {
			return err
		}
	}
	_, err := t.env.Journal.Record(ctx, t.key(0), opened)
	return err
}

// finish works on a subtask until it ends, and records how it ended. If the whole run must stop instead,
// finish returns that error and leaves the subtask open.
func (t *task) finish(ctx context.Context) (err error) {
	if t.state().IsClosed() {
		return nil
	}
	defer t.stopSession()
	cause := t.do(ctx)
	ended := run.EndOf(cause)
	if cause != nil && (ctx.Err() != nil || stopsRun(t.kind, ended.Ending)) {
		return cause
	}
	closed := run.TaskClosed{Ending: ended.Ending, Detail: ended.Detail, Report: t.state().Report()}
	closed.Apart = t.env.Journal.State().IsApart(t.name)
	if t.session != nil && closed.Report == "" {
		closed.Report = t.session.agent.LastText()
	}
	switch {
	case !t.writes():
	case cause != nil:
		closed.Head = t.base()
	case t.kind == subagentTask:
		closed.Head = t.head()
	default:
		if closed.Head, closed.PassingGates, err = commitPlanTask(ctx, t, closed.Report); err != nil {
			return err
		}
		closed.RedGates = stillRed(t, closed.PassingGates)
	}
	_, err = t.env.Journal.Record(ctx, t.key(0), closed)
	return err
}

// stopsRun reports whether the way in which a subtask failed stops the whole run, and not only that subtask.
func stopsRun(kind kind, ending run.Ending) bool {
	switch {
	case ending == run.HaltBudget, ending == run.HaltTime, ending == run.HaltTokens:
		// All tasks of a plan share these limits. A subagent has limits of its own, so its parent may have room left.
		return kind != subagentTask
	case ending.Outcome == run.Failed, ending.Outcome == run.Halted, ending == run.WaitTestsChanged:
		return false
	default:
		return true
	}
}

// commitPlanTask makes one commit of a finished task, on top of the commits of the tasks before it.
func commitPlanTask(ctx context.Context, t *task, report string) (commit run.Commit, passing []run.Gate, err error) {
	store := t.env.Checkouts.Store()
	changed, err := store.Compare(t.lastPlanCommit(), t.head()).Files(ctx)
	if err != nil || len(changed) == 0 {
		return t.lastPlanCommit(), gatesOf(t).added, err
	}
	if passing, err = newPassingGates(ctx, t); err != nil {
		return "", nil, err
	}
	message := planTaskMessage(t, report)
	if commit, err = t.env.Checkouts.Commit(ctx, t.lastPlanCommit(), t.head(), message, time.Now()); err != nil {
		return "", nil, err
	}
	return commit, passing, t.env.Checkouts.Keep(ctx, t.name, t.state().NextChain(), commit)
}

// planTaskMessage returns the message of the commit of a plan's task. lastWords stand in for a missing report.
func planTaskMessage(t *task, lastWords string) string {
	message := deliver.Message{
		Prefix:  t.env.Spec.Commit.Prefix,
		Task:    text.SanitizePlainText(checklist.OwnText(t.prompt)),
		Reports: t.state().Reports()[0],
	}
	if message.Reports == nil {
		// As with a repair, the words say too little about the whole task to be its subject.
		message.Reports = []run.WorkReport{{Text: lastWords, Repair: true}}
	}
	return deliver.WithFooter(message.String(), t.state().Verified.Gates, t.env.Journal.Summary().ID)
}

// delegate implements the delegate tool. It runs a subagent, and returns the text that the parent receives.
// callID identifies the tool call within the parent's conversation, so a resumed run finds the same subtask.
func (s *agentSession) delegate(
	ctx context.Context, callID string, subagent run.Subagent, prompt string,
) (string, error) {
	parent := s.task
	child := &task{
		env:     parent.env,
		name:    parent.name + "/" + subagent.Name + "@" + callID,
		kind:    subagentTask,
		prompt:  prompt,
		role:    agent.RoleSubagent + subagent.Instructions,
		profile: subagent,
	}
	// The subagent starts from the files as the parent's earlier calls have left them.
	s.saving.Lock()
	snapshot, err := s.Checkpoint(ctx, "before a subagent")
	s.saving.Unlock()
	if err == nil && !child.state().IsOpened() {
		left := max(0, parent.env.Spec.RunCap()-parent.env.Journal.Spent())
		budget := subagentBudget(subagent, left, parent.state().LastCalls)
		err = child.open(ctx, run.TaskOpened{Text: prompt, Agent: subagent.Name, Base: snapshot.Checkpoint, Budget: &budget})
	}
	if err == nil {
		err = child.finish(ctx)
	}
	closed := child.state().Closed
	if err == nil && child.writes() {
		err = s.workspace.Restore(ctx, closed.Head)
	}
	if err != nil {
		return "", tool.Fatal(err)
	}
	report := strings.TrimSpace(closed.Report + "\n\n" + snapshot.Notice)
	if closed.Outcome == run.Done {
		return report, nil
	}
	const format = "the subagent did not finish, and none of its changes are kept. It ended as %s: %s\n%s\n" +
		"Its last message, which is not verified:\n%s"
	return "", fmt.Errorf(format, closed.Ending, closed.Detail, gateOutput(child.state().Verified), text.CodeBlock(report))
}

// subagentBudget returns a subagent's own budget, if it declares one. Otherwise the money that the run has left is
// shared equally between the parent and all subagents that the parent's reply calls.
func subagentBudget(subagent run.Subagent, left run.Money, calls []run.ToolCall) run.Money {
	if subagent.Budget != nil {
		return min(*subagent.Budget, left)
	}
	shares := run.Money(1)
	for _, call := range calls {
		if call.Name == tool.DelegateName {
			shares++
		}
	}
	return left / shares
}
