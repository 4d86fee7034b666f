package model_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pawl/internal/model"
	"pawl/internal/model/anthropic"
	"pawl/internal/model/gemini"
	"pawl/internal/model/modeltest"
	"pawl/internal/model/openai"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// adapter describes one dialect.
type adapter struct {
	open func(model.Endpoint) model.Client
	// suffix follows the server's URL in a base URL.
	suffix string
	// These are the dialect's names for the stop reasons.
	end, cutOff, refusal string
	keyHeader            string
	errorInStream        string
}

func endpoint(url, key string) model.Endpoint {
	return model.Endpoint{Model: "m", BaseURL: url, Key: key, Transport: http.DefaultTransport}
}

func (a adapter) connect(url, key string) model.Client { return a.open(endpoint(url+a.suffix, key)) }

var adapters = map[string]adapter{
	"anthropic": {
		open:      func(e model.Endpoint) model.Client { return anthropic.New(e) },
		end:       "end_turn",
		cutOff:    "max_tokens",
		refusal:   "refusal",
		keyHeader: "X-Api-Key",
		errorInStream: "event: error\n" +
			`data: {"type":"error","error":{"type":"overloaded_error","message":"busy"}}` + "\n\n",
	},
	"openai": {
		open:          func(e model.Endpoint) model.Client { return openai.New(e) },
		suffix:        "/v1",
		end:           "stop",
		cutOff:        "length",
		refusal:       "content_filter",
		keyHeader:     "Authorization",
		errorInStream: "data: {\"error\":{\"message\":\"busy\"}}\n\n",
	},
	"responses": {
		open:          func(e model.Endpoint) model.Client { return openai.NewResponses(e) },
		suffix:        "/v1",
		end:           "completed",
		cutOff:        "max_output_tokens",
		refusal:       "content_filter",
		keyHeader:     "Authorization",
		errorInStream: "event: error\ndata: {\"type\":\"error\",\"message\":\"busy\"}\n\n",
	},
	"gemini": {
		open:          func(e model.Endpoint) model.Client { return gemini.New(e) },
		end:           "STOP",
		cutOff:        "MAX_TOKENS",
		refusal:       "SAFETY",
		keyHeader:     "X-Goog-Api-Key",
		errorInStream: "data: {\"error\":{\"message\":\"busy\"}}\n\n",
	},
}

func forEachAdapter(t *testing.T, test func(*testing.T, adapter, *modeltest.Server)) {
	t.Helper()
	for name, a := range adapters {
		t.Run(name, func(t *testing.T) {
			server := modeltest.Start(modeltest.Sequence(modeltest.Say("hi")))
			defer server.Close()
			test(t, a, server)
		})
	}
}

func request(turns ...model.Turn) model.Request {
	return model.Request{
		System:    "system",
		MaxOutput: 100,
		Turns:     append(turns, model.Turn{Text: "go"}),
		Tools:     []model.Tool{{Name: "read", Description: "Read.", Schema: []byte(`{"type":"object"}`)}},
	}
}

func describe(r run.Reply) string {
	parts := []string{string(r.Stop)}
	for _, call := range r.Calls {
		parts = append(parts, call.Name+string(call.Input))
	}
	return strings.Join(parts, " ")
}

func TestStopReasonsAndTheHistoryAfterThem(t *testing.T) {
	const thinkingPath = `[messages.#(role=assistant).content.0.thinking,messages.#(role=assistant).reasoning_content,` +
		`input.1.summary.0.text,contents.1.parts.#(thought=true).text]|0`
	valid := modeltest.Call{Name: "read", Input: `{"path":"a"}`}
	cut := modeltest.Call{Name: "write", Input: `{"path":"a","cont`}
	calls := func(calls ...modeltest.Call) []modeltest.Call { return calls }
	forEachAdapter(t, func(t *testing.T, a adapter, server *modeltest.Server) {
		for _, c := range []struct {
			reply modeltest.Reply
			want  string
		}{
			{modeltest.Reply{Text: "done", Thinking: "hm <é>"}, "end_turn"},
			{modeltest.Reply{}, "end_turn"},
			{modeltest.Reply{Calls: calls(valid, valid), Thinking: "hm"}, `tool_use read{"path":"a"} read{"path":"a"}`},
			{modeltest.Reply{Calls: calls(modeltest.Call{Name: "read"})}, "tool_use read{}"},
			{modeltest.Reply{Calls: calls(valid), Stop: a.end}, `tool_use read{"path":"a"}`},
			{modeltest.Reply{Calls: calls(valid), Stop: a.cutOff}, "max_tokens"},
			{modeltest.Reply{Calls: calls(valid, cut), Stop: a.end}, "broken_call"},
			{modeltest.Reply{Calls: calls(cut, valid)}, "broken_call"},
			{modeltest.Reply{Calls: calls(valid), Stop: a.refusal}, "refusal"},
			{modeltest.Reply{Calls: calls(valid), Stop: "brand_new"}, "unknown"},
		} {
			server.Play(modeltest.Sequence(c.reply))
			client := a.connect(server.URL, "key")
			reply, err := client.Send(t.Context(), request())
			if got := describe(reply); got != c.want || err != nil {
				t.Fatalf("%+v came out as %q, %v; want %q", c.reply, got, err, c.want)
			}
			next := request(model.Turn{Text: "go", Reply: &reply})
			for _, call := range reply.Calls {
				next.Turns[1].Results = append(next.Turns[1].Results, run.ToolResult{CallID: call.ID, Output: "ok"})
			}
			if _, err := client.Send(t.Context(), next); err != nil {
				t.Errorf("after %q the strict server says: %v", c.want, err)
			}
			if thinking := server.Requests()[1].Get(thinkingPath).Str; thinking != c.reply.Thinking {
				t.Errorf("the thinking went back as %q, want %q", thinking, c.reply.Thinking)
			}
		}
	})
}

func TestErrorsAreClassifiedByStatusAndCode(t *testing.T) {
	const spendLimit = `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`
	forEachAdapter(t, func(t *testing.T, a adapter, server *modeltest.Server) {
		badRequestInStream := strings.Replace(a.errorInStream, `"message"`, `"code":400,"message"`, 1)
		retryAfter := map[string]string{"Retry-After": "7.5"}
		for _, c := range []struct {
			reply modeltest.Reply
			want  model.ErrorKind
			wait  time.Duration
		}{
			{modeltest.Reply{Status: 529, Body: `{"error":{"message":"out of quota, bad key"}}`}, model.Transient, 0},
			{modeltest.Reply{Status: 502, Body: "<html>"}, model.Transient, 0},
			{modeltest.Reply{Status: 429, Header: retryAfter}, model.Transient, 7500 * time.Millisecond},
			{modeltest.Reply{Status: 429, Body: `{"error":{"type":"insufficient_quota"}}`}, model.OutOfQuota, 0},
			{modeltest.Reply{Status: 429, Body: spendLimit}, model.OutOfQuota, 0},
			{modeltest.Reply{Status: 401}, model.Unauthorized, 0},
			{modeltest.Reply{Status: 400, Body: `{"error":{"code":400,"message":"too long"}}`}, model.BadRequest, 0},
			{modeltest.Reply{Status: 404, Body: `{"error":"no such model"}`}, model.Permanent, 0},
			{modeltest.Reply{Status: 307, Header: map[string]string{"Location": server.URL + "/elsewhere"}}, model.Permanent, 0},
			{modeltest.Reply{Status: 200, Body: a.errorInStream}, model.Transient, 0},
			{modeltest.Reply{Status: 200, Body: badRequestInStream}, model.BadRequest, 0},
			{modeltest.Reply{Text: "half", Cut: true}, model.Transient, 0},
		} {
			server.Play(modeltest.Sequence(c.reply))
			_, err := a.connect(server.URL, "key").Send(t.Context(), request())
			modelErr, ok := errors.AsType[*model.Error](err)
			if !ok || modelErr.Kind != c.want || modelErr.RetryAfter != c.wait || len(server.Requests()) != 1 {
				t.Errorf("%d %s gave %#v after %d requests", c.reply.Status, c.reply.Body, err, len(server.Requests()))
			}
		}
	})
}

func TestOnlyTheGivenKeyIsSent(t *testing.T) {
	for _, name := range []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY",
		"GEMINI_API_KEY", "GOOGLE_API_KEY",
	} {
		t.Setenv(name, "stray")
	}
	forEachAdapter(t, func(t *testing.T, a adapter, server *modeltest.Server) {
		for i, key := range []string{"", "given"} {
			_, err := a.connect(server.URL, key).Send(t.Context(), request())
			testenv.Must(t, err)
			header := server.Requests()[i].Header
			if strings.TrimPrefix(header.Get(a.keyHeader), "Bearer ") != key || strings.Contains(fmt.Sprint(header), "stray") {
				t.Errorf("with the key %q, the headers are %v", key, header)
			}
		}
	})
}

func TestCallsAsCompatibleServersStreamThem(t *testing.T) {
	const (
		a      = `"function":{"name":"read","arguments":"{\"path\":\"a\"}"}`
		b      = `"function":{"name":"read","arguments":"{\"path\":\"b\"}"}`
		open   = `"function":{"name":"read","arguments":"{\"path\":"}`
		closeA = `"function":{"arguments":"\"a\"}"}`
		closeB = `"function":{"arguments":"\"b\"}"}`
	)
	for name, parts := range map[string][]string{
		"both at index 0": {
			`"index":0,"id":"1",` + open, `"index":0,` + closeA, `"index":0,"id":"2",` + open, `"index":0,` + closeB,
		},
		"no ids":            {`"index":0,` + a, `"index":1,` + b},
		"no ids or indexes": {a, b},
		"the same id twice": {`"index":0,"id":"1",` + a, `"index":1,"id":"1",` + b},
		"interleaved": {
			`"index":0,"id":"1",` + open, `"index":1,"id":"2",` + open, `"index":0,"id":"1",` + closeA, `"index":1,` + closeB,
		},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for _, part := range parts {
				fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{%s}]}}]}\n\n", part)
			}
			fmt.Fprint(w, "data: {\"error\":null,\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n")
		}))
		reply, err := adapters["openai"].connect(server.URL, "").Send(t.Context(), request())
		server.Close()
		if got := describe(reply); got != `tool_use read{"path":"a"} read{"path":"b"}` || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		} else if first, second := reply.Calls[0].ID, reply.Calls[1].ID; first == "" || second == "" || first == second {
			t.Errorf("%s: the ids are %q and %q", name, first, second)
		}
	}
}
