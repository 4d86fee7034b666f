package model_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/model"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// dial starts a scripted server that always sends reply, and returns a client of the dialect that calls it.
func dial(t *testing.T, dialect string, e model.Endpoint, reply modeltest.Reply) (model.Client, *modeltest.Server) {
	t.Helper()
	server := modeltest.Start(modeltest.Sequence(reply))
	t.Cleanup(server.Close)
	e.BaseURL, e.Transport = server.URL+adapters[dialect].suffix, http.DefaultTransport
	return adapters[dialect].open(e), server
}

// sentRequest returns what a client sends for req. The strict server must accept the request.
func sentRequest(t *testing.T, dialect string, e model.Endpoint, req model.Request) modeltest.Request {
	t.Helper()
	client, server := dial(t, dialect, e, modeltest.Say("hi"))
	if _, err := client.Send(t.Context(), req); err != nil {
		t.Errorf("%s over %s: %v", e.Model, dialect, err)
	}
	return server.Requests()[0]
}

func knownModel(name, efforts string) model.Endpoint {
	adaptive := strings.Contains(name, "claude") && strings.Contains(efforts, "max")
	traits := model.Traits{Known: true, Efforts: strings.Fields(efforts), AdaptiveThinking: adaptive}
	return model.Endpoint{Model: name, Traits: traits}
}

func TestEffortIsTheNearestThatTheModelAccepts(t *testing.T) {
	unknown, atOpenAI := model.Endpoint{Model: "m"}, knownModel("gpt-5.5", "low high")
	atOpenAI.Vendor = true
	for _, c := range []struct {
		dialect  string
		endpoint model.Endpoint
		level    run.Effort
		chosen   bool
		want     string
	}{
		{"anthropic", knownModel("claude-opus-5-6", "low medium high xhigh max"), run.EffortHigh, false, "high"},
		{"anthropic", knownModel("claude-opus-4-5", "low medium high"), run.EffortMax, true, "high"},
		{"anthropic", knownModel("claude-haiku-4-5", ""), run.EffortMax, true, ""},
		{"anthropic", unknown, run.EffortHigh, false, ""},
		{"anthropic", unknown, run.EffortMax, true, "max"},
		{"responses", knownModel("gpt-5.5", "none low medium high xhigh"), run.EffortMax, false, "xhigh"},
		{"responses", knownModel("m", "low high"), run.EffortMedium, true, "high"},
		{"responses", knownModel("gpt-4.1", ""), run.EffortHigh, false, ""},
		{"responses", unknown, run.EffortLow, false, ""},
		{"openai", knownModel("m", "medium high"), run.EffortLow, false, "medium"},
		{"openai", unknown, run.EffortLow, true, "low"},
		{"openai", atOpenAI, run.EffortHigh, false, ""},
		{"openai", atOpenAI, run.EffortHigh, true, "high"},
		{"gemini", knownModel("gemini-4-neon", "low medium high xhigh"), run.EffortMax, true, "xhigh"},
		{"gemini", knownModel("gemini-2.5-pro", ""), run.EffortHigh, true, ""},
		{"gemini", unknown, run.EffortMax, true, "high"},
	} {
		req := request()
		req.Effort, req.EffortChosen = c.level, c.chosen
		if got := sentRequest(t, c.dialect, c.endpoint, req).Effort(); got != c.want {
			t.Errorf("%s over %s at %s (chosen: %t) got %q, want %q",
				c.endpoint.Model, c.dialect, c.level, c.chosen, got, c.want)
		}
	}
}

func TestOptionsFollowTheModel(t *testing.T) {
	opus, routed := knownModel("claude-opus-5-6", "high max"), knownModel("anthropic/claude-opus-5.6", "high max")
	hour := func(e model.Endpoint) model.Endpoint { e.HourCache = true; return e }
	req := request()
	req.MustCall, req.Effort = true, run.EffortHigh
	for _, c := range []struct {
		dialect    string
		endpoint   model.Endpoint
		path, want string
	}{
		{"anthropic", opus, "[thinking.type,thinking.display,tool_choice]", `["adaptive","summarized"]`},
		{"anthropic", knownModel("claude-haiku-4-5", ""), "[thinking,tool_choice.type]", `["any"]`},
		{"anthropic", opus, "[cache_control.type,cache_control.ttl]", `["ephemeral"]`},
		{"anthropic", hour(opus), "[cache_control.ttl,system.0.cache_control.ttl]", `["1h","1h"]`},
		{"openai", routed, "[cache_control,tool_choice]", `[{"type":"ephemeral"}]`},
		{"openai", hour(routed), "[cache_control.ttl]", `["1h"]`},
		{"openai", hour(model.Endpoint{Model: "m"}), "[cache_control,prompt_cache_key,tool_choice]", `["required"]`},
		{"responses", routed, "[tool_choice]", `[]`},
		{"gemini", knownModel("gemini-4-neon", "high"), "[generationConfig.thinkingConfig.includeThoughts]", `[true]`},
	} {
		if got := sentRequest(t, c.dialect, c.endpoint, req).Get(c.path).Raw; got != c.want {
			t.Errorf("%s over %s: %s is %s, want %s", c.endpoint.Model, c.dialect, c.path, got, c.want)
		}
	}
}

func TestAConversationKeepsItsCacheKey(t *testing.T) {
	key := func(dialect string, turns ...model.Turn) string {
		vendor := model.Endpoint{Model: "m", Vendor: true}
		return sentRequest(t, dialect, vendor, request(turns...)).Get("prompt_cache_key").Str
	}
	first, later := key("responses"), key("responses", model.Turn{Text: "go", Reply: &run.Reply{}})
	other := key("responses", model.Turn{Text: "other", Reply: &run.Reply{}})
	if first == "" || later != first || other == first {
		t.Errorf("the keys are %q and %q, and %q for another conversation", first, later, other)
	}
	// Servers that copy Chat Completions reject the field, and OPENAI_BASE_URL may point to such a server.
	if got := key("openai"); got != "" {
		t.Errorf("Chat Completions got the key %q", got)
	}
}

// The second request has both tool results and text, like a request for a handover note.
func TestReasoningIsSentBackComplete(t *testing.T) {
	for _, c := range []struct{ dialect, model, path, want string }{
		{"openai", "m", "messages.2.reasoning_content", "a thought"},
		{"openai", "qwen3:8b", "messages.2.reasoning", "a thought"},
		{"openai", "anthropic/claude-opus-5.6", "messages.2.reasoning_details.#.text", `["a thought"]`},
		{"openai", "gemini-3.8-flash", "messages.2.tool_calls.0.extra_content.google.@keys", `["thought_signature"]`},
		{"gemini", "gemini-3.8-flash", "contents.2.parts.0.text", "go"},
	} {
		call := modeltest.Use("read", "path", "a")
		call.Thinking, call.Pieces = "a thought", 4
		client, server := dial(t, c.dialect, model.Endpoint{Model: c.model}, call)
		reply, err := client.Send(t.Context(), request())
		testenv.Must(t, err)
		next := request(model.Turn{Text: "go", Reply: &reply})
		next.Turns[1].Results = []run.ToolResult{{CallID: reply.Calls[0].ID, Output: "ok"}}
		_, err = client.Send(t.Context(), next)
		if got := server.Requests()[1].Get(c.path).String(); got != c.want || err != nil {
			t.Errorf("%s: %s is %q, want %q; error %v", c.model, c.path, got, c.want, err)
		}
	}
}

func TestReasoningDetailsAreMergedByIndex(t *testing.T) {
	var stream strings.Builder
	for _, fragment := range []string{
		`"type":"reasoning.text","index":0,"text":"a","signature":null`,
		`"type":"reasoning.summary","index":1,"summary":"x"`,
		`"type":"reasoning.text","index":0,"text":"b","signature":""`,
		`"type":"reasoning.summary","index":1,"summary":"y"`,
		`"type":"reasoning.text","index":0,"text":"","signature":"S"`,
		`"type":"reasoning.text","index":0,"text":"c"`,
		`"type":"reasoning.encrypted","index":0,"data":"1"`,
		`"type":"reasoning.encrypted","index":0,"data":"2"`,
	} {
		fmt.Fprintf(&stream, "data: {\"choices\":[{\"delta\":{\"reasoning_details\":[{%s}]}}]}\n\n", fragment)
	}
	stream.WriteString("data: {\"choices\":[{\"delta\":{\"content\":\"hi\"},\"finish_reason\":\"stop\"}]}\n\n")
	streamed := modeltest.Reply{Status: http.StatusOK, Body: stream.String()}
	client, _ := dial(t, "openai", model.Endpoint{Model: "m"}, streamed)
	reply, err := client.Send(t.Context(), request())
	const want = `[["ab","S"],["xy"],["c"],["1"],["2"]]`
	got := gjson.GetBytes(reply.Native, "reasoning_details.#.[text,summary,data,signature]").Raw
	if got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestAReplyTakesLinearMemory(t *testing.T) {
	for dialect := range adapters {
		allocated := func(pieces int) uint64 {
			long := modeltest.Reply{Text: strings.Repeat("x", 500*pieces), Pieces: pieces}
			client, _ := dial(t, dialect, model.Endpoint{Model: "m"}, long)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			reply, err := client.Send(t.Context(), request())
			runtime.ReadMemStats(&after)
			if reply.Text != long.Text || err != nil {
				t.Fatalf("%s: got %d of %d bytes, %v", dialect, len(reply.Text), len(long.Text), err)
			}
			return after.TotalAlloc - before.TotalAlloc
		}
		if short, long := allocated(250), allocated(2000); long > 12*short {
			t.Errorf("%s: a reply 8 times as long allocates %d times as much", dialect, long/short)
		}
	}
}
