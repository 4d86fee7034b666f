// Package agent is the built-in agent: a loop of model calls and tool calls.
//
// Only a reply's stop reason can end a turn or run a tool, and no text from the model can. Messages are only ever
// appended to a conversation. When the conversation is too long, a new round starts from a handover note.
package agent

import (
	"cmp"
	"context"

	"pawl/internal/model"
	"pawl/internal/model/retry"
	"pawl/internal/run"
	"pawl/internal/tool"
)

// maxCutOffs is how many replies in a row may be cut off.
const maxCutOffs = 3

// Host is what an agent needs from the task that it works on.
type Host interface {
	// Record stores an event durably, and returns the data as it was stored, with secrets redacted.
	Record(ctx context.Context, key run.Key, data run.EventData) (run.EventData, error)
	// Redact returns the data that Record would return, but stores nothing.
	Redact(data run.EventData) (run.EventData, error)
	// Checkpoint saves the workspace. The snapshot is valid even if there is an error.
	Checkpoint(ctx context.Context, label string) (run.Snapshot, error)
	// Log describes the checkpoints so far.
	Log(ctx context.Context) (string, error)
	// OthersUsage returns the tokens and time that the run's other tasks have used. All tasks share those limits.
	OthersUsage() run.Usage
}

// Config describes an agent's work, and holds what the agent needs to do it.
type Config struct {
	Name   string
	System string
	Prompt string
	// RequiredTool returns the tool that must be called before the turn may end, or "" if there is none.
	RequiredTool func() string
	// Limits holds the limits on the task's steps and rounds, and on the whole run's tokens and time.
	Limits run.Limits
	// TaskTokenLimit, if not zero, limits the tokens of this task alone.
	TaskTokenLimit int64

	Model model.Client
	// Window is the size of the model's context in tokens.
	Window int64
	// MaxOutput is the model's output limit in tokens.
	MaxOutput int64
	// Effort is empty unless the user chose an effort.
	Effort run.Effort
	Retry  retry.Policy

	Tools *tool.Set
	// Guides may be nil.
	Guides Guides
	Host   Host
	// MayOverlap, if set, reports whether the next model call should start without waiting for a step's checkpoint.
	MayOverlap func() bool
}

// Agent works on one task.
type Agent struct {
	Config
	conversation
	// unredactedCalls are the pending reply's tool calls as the model made them. It is nil after a resume, when only
	// the stored, redacted calls are available.
	unredactedCalls []run.ToolCall
}

// New returns the agent for a task, in the state that results from the task's past events.
func New(task Config, past []run.Event) *Agent {
	a := &Agent{Config: task}
	for _, event := range past {
		a.apply(event.Data)
	}
	return a
}

// Do works on an assignment until the model ends its turn, and returns the model's report.
// An assignment that was started earlier continues where it stopped.
func (a *Agent) Do(ctx context.Context, assignment run.Assignment) (report string, err error) {
	if a.assignment.Iteration != assignment.Iteration {
		err = a.startAssignment(ctx, assignment)
	}
	done := false
	for !done && err == nil {
		switch {
		case a.questionID != "":
			err = waitForAnswer(a.question)
		case a.pending == nil:
			err = a.nextReply(ctx)
		default:
			done, err = a.handle(ctx, *a.pending)
		}
	}
	return a.lastText, err
}

// LastText returns the text of the model's last complete reply that had any.
func (a *Agent) LastText() string { return a.lastText }

// nextReply gets the model's next reply, unless another action must come first.
func (a *Agent) nextReply(ctx context.Context) error {
	if action := a.actionBeforeStep(); action != nil {
		return action(ctx)
	}
	return a.finishCall(ctx, a.send(ctx))
}

// handle does what a reply's stop reason requires, and reports whether the turn is over.
func (a *Agent) handle(ctx context.Context, reply run.Replied) (done bool, err error) {
	switch {
	case reply.Stop == run.StopRefusal:
		return false, RefusalError(reply.Reply)
	case reply.Stop == run.StopUnknown:
		return false, run.ErrorProvider.Errorf("the model stopped for a reason that Pawl does not know: %q", reply.RawStop)
	case reply.Stop == run.StopContextFull:
		return false, a.nextRound(ctx, cmp.Or(reply.Text, a.lastText))
	case a.handoverRequests > 0:
		return false, a.handleHandover(ctx, reply.Reply)
	case reply.Stop == run.StopToolUse:
		return false, a.runTools(ctx, reply.Calls)
	case reply.Stop == run.StopMaxTokens && reply.OutputLimitLowered && a.cutOffs >= maxCutOffs:
		return false, ErrCutByBudget
	case reply.Stop != run.StopEndTurn && a.cutOffs >= maxCutOffs:
		return false, run.HaltTruncated.Errorf("%d replies in a row were cut off (%s)", a.cutOffs, reply.RawStop)
	case reply.Stop != run.StopEndTurn:
		return false, a.tellModel(ctx, cutOffNotice)
	case tool.IsCallInText(reply.Text):
		return false, a.tellModel(ctx, callInTextNotice)
	case a.lateNotice != "":
		return false, a.tellModel(ctx, reportAgainNotice)
	case a.RequiredTool() != "" && a.reminded:
		return false, requiredToolError(a.RequiredTool(), a.lastToolError)
	case a.RequiredTool() != "":
		return false, a.tellModel(ctx, requiredToolNotice)
	case isBlank(reply.Text):
		return false, a.tellModel(ctx, emptyReplyNotice)
	default:
		return true, nil
	}
}

// tellModel adds a message for the model to the conversation.
func (a *Agent) tellModel(ctx context.Context, message run.PromptAdded) error {
	return a.record(ctx, 0, message)
}

// record stores an event, and only then applies it to the conversation.
// try numbers the tries of a model call from 1, and is 0 for every other event.
func (a *Agent) record(ctx context.Context, try int, data run.EventData) error {
	key := run.Key{Task: a.Name, Round: a.round, Step: a.step + 1, Iteration: try}
	switch data.(type) {
	case run.RoundStarted:
		key.Round++
	case run.StepFinished:
		key.Step-- // The step's reply has already advanced the count.
	}
	stored, err := a.Host.Record(ctx, key, data)
	if err != nil {
		return err
	}
	a.apply(stored)
	return nil
}
