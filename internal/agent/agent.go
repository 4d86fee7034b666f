// Package agent is the built-in agent: a loop of model calls and tool calls.
//
// The loop branches on the stop reason alone, and no text from the model
// decides anything. A conversation is only ever appended to; when it is long
// enough, a new round starts from a handover note.
package agent

import (
	"context"
	"errors"
	"time"

	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// maxCutOffs is how many replies in a row may be cut off.
const maxCutOffs = 3

// Host is the runner, as the agent sees it.
type Host interface {
	// Record makes a fact durable.
	Record(ctx context.Context, key run.Key, fact run.Fact) error
	// Checkpoint saves the workspace. What it returns is valid even with an error.
	Checkpoint(ctx context.Context, label string) (Checkpoint, error)
	// Log describes the checkpoints so far.
	Log(ctx context.Context) (string, error)
}

// Checkpoint is the workspace after a step.
type Checkpoint struct {
	// Commit and Tree are empty until a file has changed.
	Commit run.Commit
	Tree   string
	// Notice is what the model should know about it.
	Notice string
}

// Task is one agent's piece of a run.
type Task struct {
	Name           string
	System, Prompt string
	// NeedsReport means that the report is all that the task produces, so it may not be empty.
	NeedsReport bool
	Limits      run.Limits

	Model model.Client
	// Window and MaxOutput are in tokens.
	Window, MaxOutput int64
	Tools             *tool.Set
	Secrets           text.Secrets
	Host              Host
	// Backoff is the pause before a call's first retry.
	Backoff time.Duration
}

// Agent works on one task.
type Agent struct {
	Task
	conversation
	progress progress
	// lastRound and lastStep are the numbers at which the work, or the repair, must end.
	lastRound, lastStep int
	worked              time.Duration
}

// New returns an agent for a task.
func New(task Task) *Agent { return &Agent{Task: task, progress: progress{seen: map[string]int{}}} }

// Work goes on until the model ends its turn, and returns its report. After an
// error, the report is the last thing that the model said.
func (a *Agent) Work(ctx context.Context) (string, error) {
	a.lastRound = a.Limits.Rounds
	if err := a.beginRound(ctx, a.Prompt); err != nil {
		return "", err
	}
	err := a.loop(ctx)
	return a.said, err
}

// Repair tells the model why its work was refused, and goes on for one round's steps.
func (a *Agent) Repair(ctx context.Context, complaint string) (string, error) {
	if a.crowded() {
		if err := a.beginRoundAfter(ctx, a.said); err != nil {
			return a.said, err
		}
	}
	a.lastRound, a.lastStep = a.round, a.step+a.Limits.Steps
	err := a.tell(ctx, complaint)
	if err == nil {
		err = a.loop(ctx)
	}
	return a.said, err
}

func (a *Agent) loop(ctx context.Context) error {
	for {
		handover, err := a.beforeStep(ctx)
		if err != nil {
			return err
		}
		reply, lowered, err := a.ask(ctx)
		fault, _ := errors.AsType[*model.Fault](err)
		switch {
		case fault != nil && fault.Kind == model.Rejected && len(a.turns) > 1 && a.round < a.lastRound:
			// The history is too long for the server, or not to its liking. A new round has none.
			err = a.nextRound(ctx, "")
		case err != nil:
		case reply.Stop == run.StopRefusal:
			err = run.FailRefusal.Because("the model refused to go on (%s)", reply.RawStop)
		case reply.Stop == run.StopUnknown:
			err = run.ErrorProvider.Because("the model stopped for a reason that Pawl does not know: %q", reply.RawStop)
		case reply.Stop == run.StopMaxTokens && lowered:
			err = run.HaltBudget.Because("the reply was cut off at the longest that the remaining budget could pay for: allow more with --budget")
		case handover, reply.Stop == run.StopContextFull:
			err = a.nextRound(ctx, reply.Text)
		case reply.Stop == run.StopToolUse:
			err = a.act(ctx, reply.Calls)
		case reply.Stop != run.StopEndTurn && a.cutOffs >= maxCutOffs:
			err = run.HaltTruncated.Because("%d replies in a row were cut off (%s)", a.cutOffs, reply.RawStop)
		case reply.Stop != run.StopEndTurn:
			err = a.tell(ctx, cutOffNotice)
		case a.NeedsReport && blank(reply.Text):
			a.progress.note(a.round)
			err = a.tell(ctx, emptyReportNotice)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// act runs a reply's calls, and saves the workspace. Whatever happens, each call gets a result.
func (a *Agent) act(ctx context.Context, calls []run.ToolCall) error {
	var stopped error
	results := make([]run.ToolResult, len(calls))
	for i, call := range calls {
		if stopped == nil {
			stopped = a.timed(ctx, func(ctx context.Context) (err error) {
				results[i], err = a.Tools.Run(ctx, call)
				return err
			})
		}
		if stopped != nil {
			results[i] = run.ToolResult{CallID: call.ID, Output: "not finished: " + stopped.Error(), Failed: true}
		}
	}
	saved := Checkpoint{Commit: a.checkpoint}
	if !tool.OnlyLook(calls) {
		var err error
		saved, err = a.Host.Checkpoint(ctx, label(a.step, calls))
		stopped = errors.Join(stopped, err)
	}
	if err := errors.Join(stopped, a.record(ctx, 0, run.Stepped{Results: results, Checkpoint: saved.Commit})); err != nil {
		return err
	}
	a.progress.note(a.round, fingerprints(saved.Tree, calls, results)...)
	return a.tell(ctx, saved.Notice)
}

// record makes a fact durable, and only then lets it change the conversation.
func (a *Agent) record(ctx context.Context, attempt int, fact run.Fact) error {
	next := a.conversation
	next.apply(fact)
	key := run.Key{Task: a.Name, Round: next.round, Step: next.step, Attempt: attempt}
	switch fact.(type) {
	case run.RoundBegan, run.Told, run.Faulted:
		key.Step++ // These lead up to the next reply.
	}
	if err := a.Host.Record(ctx, key, fact); err != nil {
		return err
	}
	a.conversation = next
	return nil
}

func (a *Agent) tell(ctx context.Context, message string) error {
	if message == "" {
		return nil
	}
	return a.record(ctx, 0, run.Told{Text: a.Secrets.Redact(message)})
}
