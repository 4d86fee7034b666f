// Package agent is the built-in agent: a loop of model calls and tool calls.
//
// The loop branches on the stop reason alone, and no text from the model
// decides anything. A conversation is only ever appended to; when it is long
// enough, a new round starts from a handover note.
package agent

import (
	"cmp"
	"context"
	"errors"

	"pawl/internal/model"
	"pawl/internal/model/retry"
	"pawl/internal/run"
	"pawl/internal/tool"
)

const (
	// maxCutOffs is how many replies in a row may be cut off.
	maxCutOffs = 3
	// maxHandoverRequests is how often the model is asked for one round's handover note.
	maxHandoverRequests = 2
)

// Host is the runner, as the agent sees it.
type Host interface {
	// Record makes a fact durable, and returns it as it was stored: without secrets.
	Record(ctx context.Context, key run.Key, fact run.EventData) (run.EventData, error)
	// Redact returns a fact as Record would, and stores nothing.
	Redact(fact run.EventData) (run.EventData, error)
	// Checkpoint saves the workspace. What it returns is valid even with an error.
	Checkpoint(ctx context.Context, label string) (run.Snapshot, error)
	// Log describes the checkpoints so far.
	Log(ctx context.Context) (string, error)
	// OthersUsage returns what the run's other tasks have used of the tokens and the time that all share.
	OthersUsage() run.Usage
}

// Task is one agent's piece of a run.
type Task struct {
	Name           string
	System, Prompt string
	// RequiredTool returns the tool that must be called before the turn may end, if there is one.
	RequiredTool func() string
	// Limits has the task's own steps and rounds, and the run's tokens and time. OwnTokens is a further limit, where set.
	Limits    run.Limits
	OwnTokens int64

	Model model.Client
	// Window and MaxOutput are in tokens.
	Window, MaxOutput int64
	// Effort is empty unless the user chose one.
	Effort run.Effort
	Tools  *tool.Set
	Host   Host
	// MayOverlap, where set, reports whether the next call should go out without waiting for a step's checkpoint.
	MayOverlap func() bool
	Retry      retry.Policy
}

// Agent works on one task.
type Agent struct {
	Task
	conversation
	// unredacted are the calls of the pending reply as the model made them. After a resume there are only the stored ones.
	unredacted []run.ToolCall
}

// New returns the agent for a task, where the run's events so far have left it.
func New(task Task, past []run.Event) *Agent {
	a := &Agent{Task: task}
	for _, event := range past {
		a.apply(event.Data)
	}
	return a
}

// Do works on an assignment until the model ends its turn, and returns its
// report. An assignment that was begun before goes on from where it was.
func (a *Agent) Do(ctx context.Context, assignment run.Assignment) (report string, err error) {
	if a.assignment.Iteration != assignment.Iteration {
		err = a.open(ctx, assignment)
	}
	for done := false; !done && err == nil; {
		switch {
		case a.question != "":
			err = &run.StopError{Ending: run.WaitQuestion, Cause: errors.New("the agent has a question"), Question: a.asked}
		case a.pending == nil:
			err = a.nextReply(ctx)
		default:
			done, err = a.handle(ctx, *a.pending)
		}
	}
	return a.said, err
}

// handle does what a reply's stop reason calls for, and reports whether the turn is over.
func (a *Agent) handle(ctx context.Context, reply run.Replied) (done bool, err error) {
	switch {
	case reply.Stop == run.StopRefusal:
		return false, Refused(reply.Reply)
	case reply.Stop == run.StopUnknown:
		return false, run.ErrorProvider.Errorf("the model stopped for a reason that Pawl does not know: %q", reply.RawStop)
	case reply.Stop == run.StopContextFull:
		return false, a.nextRound(ctx, cmp.Or(reply.Text, a.said))
	case a.handovers > 0:
		return false, a.takeHandover(ctx, reply.Reply)
	case reply.Stop == run.StopToolUse:
		return false, a.act(ctx, reply.Calls)
	case reply.Stop == run.StopMaxTokens && reply.OutputLimitLowered && a.cutOffs >= maxCutOffs:
		return false, ErrCutByBudget
	case reply.Stop != run.StopEndTurn && a.cutOffs >= maxCutOffs:
		return false, run.HaltTruncated.Errorf("%d replies in a row were cut off (%s)", a.cutOffs, reply.RawStop)
	case reply.Stop != run.StopEndTurn:
		return false, a.tell(ctx, cutOffNotice)
	case a.late != "":
		return false, a.tell(ctx, heedNotice)
	case a.RequiredTool() != "" && a.reminded:
		return false, run.FailNoChange.Errorf("the agent ended its turn twice with no %s that could be used%s", a.RequiredTool(), a.refusal)
	case a.RequiredTool() != "":
		return false, a.tell(ctx, owingNotice)
	case blank(reply.Text):
		return false, a.tell(ctx, emptyReplyNotice)
	default:
		return true, nil
	}
}

// nextReply does whatever is due before a step, or else gets the model's next reply.
func (a *Agent) nextReply(ctx context.Context) error {
	if due := a.due(); due != nil {
		return due(ctx)
	}
	return a.takeReply(ctx, a.call(ctx))
}

// takeReply goes on from the first attempt at a call.
func (a *Agent) takeReply(ctx context.Context, first attempt) error {
	err := a.ask(ctx, first)
	// The history is too long for the server, or not to its liking. A new round has none.
	if fault, ok := errors.AsType[*model.Fault](err); ok && fault.Kind == model.Rejected && len(a.turns) > 1 && (a.mayBeginRound() || a.crowded()) {
		return a.nextRound(ctx, a.said)
	}
	return err
}

// record makes a fact durable, and only then lets it change the conversation.
func (a *Agent) record(ctx context.Context, attempt int, fact run.EventData) error {
	key := run.Key{Task: a.Name, Round: a.round, Step: a.step + 1, Iteration: attempt}
	switch fact.(type) {
	case run.RoundStarted:
		key.Round++
	case run.StepFinished:
		key.Step--
	}
	stored, err := a.Host.Record(ctx, key, fact)
	if err == nil {
		a.apply(stored)
	}
	return err
}

func (a *Agent) tell(ctx context.Context, message run.PromptAdded) error {
	return a.record(ctx, 0, message)
}

// Said returns the model's last text.
func (a *Agent) Said() string { return a.said }
