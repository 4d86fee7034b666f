package model_test

import (
	"fmt"
	"net/http"
	"testing"

	"pawl/internal/model"
	"pawl/internal/model/modeltest"
	"pawl/internal/model/openai"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestThinkingIsNotPartOfTheText(t *testing.T) {
	const fenced = "It ends in:\n```\n</think>\n```"
	for text, want := range map[string]string{
		"<think>Hm.\nSo.</think>Fixed.":                  "Fixed.",
		"\n<think>\n\n</think>\n\n<thought>a</thought>b": "b",
		"Hm, the sign.\n</think>\n\nFixed.":              "Fixed.",
		"<THINK>Hm.</THINK>Fixed.":                       "Fixed.",
		"[THINK]Hm.[/THINK]Fixed.":                       "Fixed.",
		"<think>Hm, it never ends":                       "",
		"It strips <think>a</think> now.":                "It strips <think>a</think> now.",
		"It handles </think> and `</think>`.":            "It handles </think> and `</think>`.",
		fenced:                                           fenced,

		"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Fixed.": "Fixed.",
	} {
		if got := model.Finalize(run.Reply{Text: text}, run.StopEndTurn, true).Text; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestChunksOfCompatibleServers(t *testing.T) {
	call := func(arguments string) string {
		return `{"tool_calls":[{"id":"1","function":{"name":"read","arguments":` + arguments + `}}]}`
	}
	const parts = `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]},` +
		`{"type":"text","text":"So."}]}`
	server := modeltest.Start(nil)
	defer server.Close()
	for _, c := range []struct{ delta, finish, want string }{
		{parts, "stop", "end_turn: So."},
		{`{"content":"So."}`, "STOP", "end_turn: So."},
		{`{"content":"So."}`, "eos_token", "end_turn: So."},
		{`{"content":"So"}`, "model_length", string(run.StopContextFull) + ": So"},
		{call(`{"path":"a"}`), "tool_calls", `tool_use read{"path":"a"}: `},
		{call(`"\"{\\\"path\\\":\\\"a\\\"}\""`), "tool_calls", `tool_use read{"path":"a"}: `},
		{call(`null`), "tool_calls", `tool_use read{}: `},
	} {
		server.Play(modeltest.Sequence(modeltest.Reply{
			Status: http.StatusOK,
			Body:   fmt.Sprintf("data: {\"choices\":[{\"delta\":%s,\"finish_reason\":%q}]}\n\n", c.delta, c.finish),
		}))
		reply, err := adapters["openai"].connect(server.URL, "").Send(t.Context(), request())
		if got := describe(reply) + ": " + reply.Text; got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", c.delta, got, err, c.want)
		}
	}
}

func TestAServerThatRejectsAUserMessageAfterAResult(t *testing.T) {
	const direct, separated = `["system","user","assistant","tool","user"]`,
		`["system","user","assistant","tool","assistant","user"]`
	for name, want := range map[string][]string{"m": {direct, direct}, "magistral-small": {direct, separated}} {
		server := modeltest.Start(modeltest.Sequence(modeltest.Use("read")))
		e := endpoint(server.URL+"/v1", "")
		e.Model = name
		client, req := openai.New(e), request()
		reply, err := client.Send(t.Context(), req)
		testenv.Must(t, err)
		req.Turns[0].Reply = &reply
		results := []run.ToolResult{{CallID: reply.Calls[0].ID, Output: "text"}}
		req.Turns = append(req.Turns, model.Turn{Results: results, Text: "Write a note."})

		if _, err := client.Send(t.Context(), req); err != nil && !model.IsTransient(err) {
			t.Errorf("%s: the call cannot be retried: %v", name, err)
		}
		_, err = client.Send(t.Context(), req)
		testenv.Must(t, err)
		for i, sent := range server.Requests()[1:] {
			if got := sent.Get("messages.#.role").Raw; got != want[i] {
				t.Errorf("%s: got the roles %s, want %s", name, got, want[i])
			}
		}
		server.Close()
	}
}
