package agent

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/model"
	"pawl/internal/model/anthropic"
	"pawl/internal/model/modeltest"
	"pawl/internal/model/retry"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/tool"
)

// testHost records events in a real ledger, and has a workspace that never changes.
type testHost struct {
	tool.Workspace
	writer *ledger.RunWriter
	others run.Usage
	// last is the last event that was recorded.
	last run.EventData
}

func (h *testHost) Record(ctx context.Context, key run.Key, data run.EventData) (run.EventData, error) {
	h.last = data
	_, err := h.writer.Record(ctx, key, data)
	return data, err
}

func (*testHost) Checkpoint(context.Context, string) (run.Snapshot, error) {
	return run.Snapshot{}, nil
}
func (*testHost) Redact(data run.EventData) (run.EventData, error) { return data, nil }
func (h *testHost) OthersUsage() run.Usage                         { return h.others }
func (*testHost) Log(context.Context) (string, error)              { return "", nil }
func (*testHost) Home() string                                     { return "" }

func newTask(t *testing.T, host *testHost) Config {
	t.Helper()
	dir := testenv.Dir(t, map[string]string{"a": "caf\xe9 <b>"})
	return Config{
		System:       "system",
		Prompt:       "task",
		RequiredTool: func() string { return "" },
		Limits:       run.Limits{Steps: 3, Rounds: 2, Time: time.Minute},
		Window:       100_000,
		MaxOutput:    100,
		Retry:        retry.Policy{For: time.Minute, Clock: &modeltest.Clock{}},
		Tools:        tool.New(host, dir, 1000, append(tool.Basic(false), tool.Ask)),
		Host:         host,
	}
}

func TestTheLedgerAloneRebuildsTheConversation(t *testing.T) {
	read := modeltest.Use("read", "path", "a")
	read.Thinking = "<hm> \u2028"
	server := modeltest.Start(modeltest.Sequence(
		read, modeltest.Reply{Status: 529}, read, modeltest.Say("A note."),
		modeltest.Reply{Text: "Cut", Stop: "max_tokens"}, read, modeltest.Say("Done."), read, modeltest.Say("Fixed.")))
	defer server.Close()
	l := testenv.Ledger(t, time.Now)
	id, writer := testenv.Begin(t, l, "repo", "")
	task := newTask(t, &testHost{writer: writer})
	task.Model = anthropic.New(model.Endpoint{BaseURL: server.URL, Transport: http.DefaultTransport})

	a := New(task, nil)
	_, err := a.Do(t.Context(), run.Assignment{Iteration: 1, Kind: run.AssignWork})
	testenv.Must(t, err)
	report, err := a.Do(t.Context(), run.Assignment{Iteration: 2, Kind: run.AssignRepair, Text: "It fails."})
	testenv.Must(t, err)

	events, err := l.Events(t.Context(), id, 0)
	testenv.Must(t, err)
	rebuilt := New(task, events).conversation
	if !reflect.DeepEqual(rebuilt, a.conversation) || report != "Fixed." || rebuilt.round != 2 || rebuilt.step != 8 {
		t.Errorf("the report is %q\nrebuilt: %+v\n   live: %+v", report, rebuilt, a.conversation)
	}
}

// These values stand for what the agent does next in the table tests. A notice stands for itself, and an ending
// stands for an error that ends the run.
const (
	endsTurn    = "ends the turn"
	callsModel  = "calls the model"
	runsTools   = "runs the tools"
	startsRound = "starts a round"
)

// agentInFirstRound returns an agent that has started the first of two rounds of ten steps.
func agentInFirstRound(t *testing.T, l *ledger.Ledger) (*Agent, *testHost) {
	t.Helper()
	_, writer := testenv.Begin(t, l, "repo", "")
	host := &testHost{writer: writer}
	task := newTask(t, host)
	task.Limits.Steps = 10
	started := run.RoundStarted{Prompt: "task", Assignment: run.Assignment{Iteration: 1, Kind: run.AssignWork}}
	return New(task, []run.Event{{Data: started}}), host
}

// effect describes what an action did, from its error and the last event that it recorded.
func effect(host *testHost, err error) any {
	if stop, ok := errors.AsType[*run.StopError](err); ok {
		return stop.Ending
	}
	if err != nil {
		return err
	}
	switch host.last.(type) {
	case run.RoundStarted:
		return startsRound
	case run.StepFinished:
		return runsTools
	default:
		return host.last
	}
}

func TestHandle(t *testing.T) {
	stopped := func(stop run.StopReason) run.Replied { return run.Replied{Reply: run.Reply{Stop: stop}} }
	report, toolUse, lowered := stopped(run.StopEndTurn), stopped(run.StopToolUse), stopped(run.StopMaxTokens)
	report.Text = "Done."
	toolUse.Calls = []run.ToolCall{{ID: "1", Name: "read", Input: []byte(`{"path":"a"}`)}}
	lowered.OutputLimitLowered = true
	var (
		usual          = func(*Agent) {}
		lastRound      = func(a *Agent) { a.Limits.Rounds = 1 }
		handover       = func(a *Agent) { a.handoverRequests = 1 }
		secondHandover = func(a *Agent) { a.handoverRequests = maxHandoverRequests }
		oftenCutOff    = func(a *Agent) { a.cutOffs = maxCutOffs }
		lateNotice     = func(a *Agent) { a.lateNotice = "Undo that." }
		needsPlan      = func(a *Agent) { a.RequiredTool = func() string { return tool.PlanName } }
		reminded       = func(a *Agent) { needsPlan(a); a.reminded = true }
		idleRound      = func(a *Agent) { a.round, a.handoverRequests = 2, 1 }
	)
	l := testenv.Ledger(t, time.Now)
	for _, test := range []struct {
		name  string
		reply run.Replied
		state func(*Agent)
		want  any
	}{
		{"a report", report, usual, endsTurn},
		{"a report before a late notice", report, lateNotice, reportAgainNotice},
		{"a report without the required tool", report, needsPlan, requiredToolNotice},
		{"a report after the reminder", report, reminded, run.FailNoChange},
		{"an empty reply", stopped(run.StopEndTurn), usual, emptyReplyNotice},
		{"a tool call", toolUse, usual, runsTools},
		{"a tool call after the reminder", toolUse, reminded, runsTools},
		{"a refusal", stopped(run.StopRefusal), usual, run.FailRefusal},
		{"a refusal in a handover", stopped(run.StopRefusal), handover, run.FailRefusal},
		{"an unknown stop reason", stopped(run.StopUnknown), usual, run.ErrorProvider},
		{"a full context", stopped(run.StopContextFull), usual, startsRound},
		{"a full context in the last round", stopped(run.StopContextFull), lastRound, run.HaltTokens},
		{"a cut-off reply", stopped(run.StopMaxTokens), usual, cutOffNotice},
		{"a broken call", stopped(run.StopBrokenCall), usual, cutOffNotice},
		{"a reply cut off by the budget", lowered, usual, cutOffNotice},
		{"too many cut-off replies", stopped(run.StopMaxTokens), oftenCutOff, run.HaltTruncated},
		{"too many broken calls", stopped(run.StopBrokenCall), oftenCutOff, run.HaltTruncated},
		{"too many replies cut off by the budget", lowered, oftenCutOff, run.HaltBudget},
		{"a handover note", report, handover, startsRound},
		{"a tool call instead of a note", toolUse, handover, handoverReminder},
		{"an empty note", stopped(run.StopEndTurn), handover, handoverReminder},
		{"no note after the reminder", toolUse, secondHandover, startsRound},
		{"a note after a round without progress", report, idleRound, run.HaltStuck},
	} {
		t.Run(test.name, func(t *testing.T) {
			a, host := agentInFirstRound(t, l)
			a.apply(test.reply)
			test.state(a)
			done, err := a.handle(t.Context(), test.reply)
			got := effect(host, err)
			if done {
				got = endsTurn
			}
			if !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestActionBeforeStep(t *testing.T) {
	l := testenv.Ledger(t, time.Now)
	for _, test := range []struct {
		name  string
		state func(*Agent)
		want  any
	}{
		{"within the limits", func(*Agent) {}, callsModel},
		{"one step is left", func(a *Agent) { a.step = 9 }, handoverRequest},
		{"one step is left in the last round", func(a *Agent) { a.step, a.round = 9, 2 }, callsModel},
		{"no step is left", func(a *Agent) { a.step = 10 }, startsRound},
		{"no step is left for the note", func(a *Agent) { a.step, a.handoverRequests = 10, 2 }, callsModel},
		{"no step is left in the last round", func(a *Agent) { a.step, a.round = 10, 2 }, run.HaltSteps},
		{"no step is left in a repair", func(a *Agent) { a.step, a.assignment.Kind = 10, run.AssignRepair }, run.HaltSteps},
		{"the context is full", func(a *Agent) { a.size = a.Window }, handoverRequest},
		{"the context is full at the start", func(a *Agent) { a.size, a.turns = a.Window, a.turns[:1] }, callsModel},
		{"the task's tokens are used", func(a *Agent) { a.tokens, a.TaskTokenLimit = 5, 5 }, run.HaltTokens},
		{"the run has tokens left", func(a *Agent) { a.tokens, a.Limits.Tokens = 5, 106 }, callsModel},
		{"the run's tokens are used", func(a *Agent) { a.tokens, a.Limits.Tokens = 5, 105 }, run.HaltTokens},
		{"no progress", func(a *Agent) { a.progress.idleSteps = warnAfter }, noProgressNotice},
		{"no progress, with a warning", func(a *Agent) { a.progress.idleSteps, a.warned = warnAfter, true }, callsModel},
		{"no progress for too long", func(a *Agent) { a.progress.idleSteps = stuckAfter }, run.HaltStuck},
		{"the run was resumed", func(a *Agent) { a.resumed = true }, resumeNotice},
		{"the model has changed", func(a *Agent) { a.modelChanged = true }, startsRound},
	} {
		t.Run(test.name, func(t *testing.T) {
			a, host := agentInFirstRound(t, l)
			host.others.Tokens = 100
			a.turns = append(a.turns, model.Turn{})
			test.state(a)
			var got any = callsModel
			if action := a.actionBeforeStep(); action != nil {
				got = effect(host, action(t.Context()))
			}
			if !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}
