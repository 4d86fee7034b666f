package agent

import (
	"context"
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

// host records in a real ledger, and has a workspace that never changes.
type host struct {
	tool.Workspace
	journal *ledger.RunWriter
}

func (h host) Record(ctx context.Context, key run.Key, fact run.EventData) (run.EventData, error) {
	_, err := h.journal.Record(ctx, key, fact)
	return fact, err
}

func (host) Checkpoint(context.Context, string) (run.Snapshot, error) { return run.Snapshot{}, nil }
func (host) Redact(fact run.EventData) (run.EventData, error)         { return fact, nil }
func (host) OthersUsage() run.Usage                                        { return run.Usage{} }
func (host) Log(context.Context) (string, error)                      { return "", nil }
func (host) Home() string                                             { return "" }

func TestTheLedgerAloneRebuildsTheConversation(t *testing.T) {
	read := modeltest.Use("read", "path", "a")
	read.Thinking = "<hm> \u2028"
	server := modeltest.Start(modeltest.Sequence(
		read, modeltest.Reply{Status: 529}, read, modeltest.Say("A note."),
		modeltest.Reply{Text: "Cut", Stop: "max_tokens"}, read, modeltest.Say("Done."), read, modeltest.Say("Mended.")))
	defer server.Close()
	l := testenv.Ledger(t, time.Now)
	id, journal := testenv.Begin(t, l, "repo", "")
	h := host{journal: journal}
	a := New(Task{
		System: "system", Prompt: "task", Limits: run.Limits{Steps: 3, Rounds: 2, Time: time.Minute}, Window: 100_000, MaxOutput: 100, Host: h,
		Retry:        retry.Policy{For: time.Minute, Clock: &modeltest.Clock{}},
		RequiredTool: func() string { return "" },
		Model:        anthropic.New(model.Endpoint{BaseURL: server.URL, Transport: http.DefaultTransport}),
		Tools:        tool.New(h, testenv.Dir(t, map[string]string{"a": "caf\xe9 <b>"}), 1000, append(tool.Basic(false), tool.Ask)),
	}, nil)
	_, err := a.Do(t.Context(), run.Assignment{Iteration: 1, Kind: run.AssignWork})
	testenv.Must(t, err)
	report, err := a.Do(t.Context(), run.Assignment{Iteration: 2, Kind: run.AssignRepair, Text: "It fails."})
	testenv.Must(t, err)

	events, err := l.Events(t.Context(), id, 0)
	testenv.Must(t, err)
	rebuilt := New(a.Task, events).conversation
	if !reflect.DeepEqual(rebuilt, a.conversation) || report != "Mended." || rebuilt.round != 2 || rebuilt.step != 8 {
		t.Errorf("the report is %q\nrebuilt: %+v\n   live: %+v", report, rebuilt, a.conversation)
	}
}
