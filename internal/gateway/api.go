package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/run"
)

// api is what the gateway knows of a dialect, beside its cost.
type api struct {
	dialect *meter.Dialect
	// path follows the provider's base URL. key is the header that has the key, and what stands before that.
	path           func(model string, r *http.Request) string
	key, keyPrefix string
	// effort returns the value for the field at effortPath, or "" for none.
	effort     func(to model.Endpoint, level run.Effort, chosen bool) string
	effortPath string
	// failure is the shape of an error, from its status, the name of that, and its message.
	failure  string
	statuses map[int]string
	// asStream turns a whole reply into the events of a stream.
	asStream func(reply gjson.Result) string
}

func fixed(path string) func(string, *http.Request) string {
	return func(string, *http.Request) string { return path }
}

func event(name, data string) string { return fmt.Sprintf("event: %s\ndata: %s\n\n", name, data) }

const openAIFailure = `{"error":{"message":%[3]s,"type":%[2]q,"code":%[2]q,"param":null}}`

var openAIStatuses = map[int]string{400: "invalid_request_error", 401: "invalid_api_key", 402: "insufficient_quota", 502: "server_error"}

var apis = []*api{
	{
		dialect: meter.AnthropicMessages, path: fixed("/v1/messages"), key: "X-Api-Key",
		effort: model.Endpoint.Effort, effortPath: "output_config.effort",
		failure:  `{"type":"error","error":{"type":%[2]q,"message":%[3]s}}`,
		statuses: map[int]string{400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 502: "api_error"},
		asStream: func(reply gjson.Result) string {
			return event("message_start", `{"type":"message_start","message":`+reply.Raw+`}`) + event("message_stop", `{"type":"message_stop"}`)
		},
	},
	{
		dialect: meter.OpenAIChat, path: fixed("/chat/completions"), key: "Authorization", keyPrefix: "Bearer ", failure: openAIFailure, statuses: openAIStatuses,
		effort: model.Endpoint.ChatEffort, effortPath: "reasoning_effort",
		asStream: func(reply gjson.Result) string {
			return `data: {"choices":[` + reply.Get(`choices.0.{"delta":message,finish_reason}`).Raw + "]}\n\n"
		},
	},
	{
		dialect: meter.OpenAIResponses, path: fixed("/responses"), key: "Authorization", keyPrefix: "Bearer ", failure: openAIFailure, statuses: openAIStatuses,
		effort: model.Endpoint.Effort, effortPath: "reasoning.effort",
		asStream: func(reply gjson.Result) string {
			return event("response.completed", `{"type":"response.completed","response":`+reply.Raw+`}`)
		},
	},
	{
		dialect: meter.Gemini, key: "X-Goog-Api-Key",
		effort: model.Endpoint.ThinkingLevel, effortPath: "generationConfig.thinkingConfig.thinkingLevel",
		path: func(model string, r *http.Request) string {
			if strings.HasSuffix(r.URL.Path, ":generateContent") {
				return "/v1beta/models/" + model + ":generateContent"
			} else if r.URL.Query().Get("alt") == "sse" {
				return "/v1beta/models/" + model + ":streamGenerateContent?alt=sse"
			}
			return "/v1beta/models/" + model + ":streamGenerateContent"
		},
		failure:  `{"error":{"code":%[1]d,"status":%[2]q,"message":%[3]s}}`,
		statuses: map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 402: "RESOURCE_EXHAUSTED", 502: "UNAVAILABLE"},
		asStream: func(reply gjson.Result) string { return "data: " + reply.Raw + "\n\n" },
	},
}

func apiOf(r *http.Request) *api {
	for _, api := range apis {
		if _, ok := api.dialect.Model(r.URL.Path, nil); ok && r.Method == http.MethodPost {
			return api
		}
	}
	return nil
}

// knownBeta matches Anthropic's beta features that change no price. Any other could, so it is dropped.
var knownBeta = regexp.MustCompile(`^(claude-code|interleaved-thinking|fine-grained-tool-streaming|` +
	`context-management|per-turn-control|mid-conversation-[a-z-]+|thinking-[a-z-]+|effort|task-budgets|` +
	`structured-outputs|prompt-caching(-scope)?|token-efficient-tools|extended-cache-ttl|redact-thinking|` +
	`model-context-window-exceeded|output-128k)-[\d-]+$`)

// betas sorts the beta features that a request asks for.
func betas(header http.Header) (kept, dropped []string) {
	for beta := range strings.SplitSeq(strings.Join(header.Values("Anthropic-Beta"), ","), ",") {
		if beta = strings.TrimSpace(beta); knownBeta.MatchString(beta) {
			kept = append(kept, beta)
		} else if beta != "" {
			dropped = append(dropped, beta)
		}
	}
	return kept, dropped
}

// withEffort gives a request the run's effort. An agent's own effort stands unless the user chose one.
// A request that turns thinking off or gives it a budget stays as it is, since models refuse that with some efforts.
func (a *api) withEffort(body []byte, to model.Endpoint, chosen run.Effort) []byte {
	own := gjson.GetManyBytes(body, a.effortPath, "thinking.type", "generationConfig.thinkingConfig.thinkingBudget")
	effort := a.effort(to, cmp.Or(chosen, run.DefaultEffort), chosen != "")
	if effort == "" || own[0].Exists() && chosen == "" || own[1].Exists() && own[1].Str != "adaptive" || own[2].Exists() {
		return body
	}
	if changed, err := sjson.SetBytes(body, a.effortPath, effort); err == nil {
		return changed
	}
	return body // The meter refuses a body that is not an object.
}

// forward makes the request to the provider. Of the agent's own it takes the body, and only the headers that say how to read that.
func (a *api) forward(ctx context.Context, in *http.Request, to model.Endpoint, body []byte) *http.Request {
	// The base URL has been checked, and the model has a price.
	out, _ := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(to.BaseURL, "/")+a.path(to.Model, in), bytes.NewReader(body))
	for _, name := range []string{"Accept", "User-Agent", "Anthropic-Version", "Originator", "X-Openai-Internal-Codex-Responses-Lite"} {
		if value := in.Header.Get(name); value != "" {
			out.Header.Set(name, value)
		}
	}
	out.Header.Set("Content-Type", "application/json")
	if kept, _ := betas(in.Header); kept != nil {
		out.Header.Set("Anthropic-Beta", strings.Join(kept, ","))
	}
	if to.Key != "" {
		out.Header.Set(a.key, a.keyPrefix+to.Key)
	}
	return out
}

// read has the built-in agent's adapter read an answer, as if that had made the call.
func (a *api) read(ctx context.Context, route Route, resp *http.Response, answer []byte) (run.Reply, error) {
	if resp.StatusCode != http.StatusOK {
		return model.Refused(resp, string(answer)).Result()
	}
	if json.Valid(answer) {
		var events strings.Builder
		for _, reply := range gjson.GetBytes(answer, "@ugly").Array() {
			events.WriteString(a.asStream(reply))
		}
		answer = []byte(events.String())
	}
	route.Transport = replay(answer)
	reply, err := route.Connect(route.Endpoint).Send(context.WithoutCancel(ctx), model.Request{Turns: []model.Turn{{Text: "."}}, MaxOutput: 1})
	reply.Native = nil // It is the agent that sends it back.
	return reply, err
}

// replay is a transport that answers with a stream that has been read already.
type replay []byte

func (r replay) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{
		StatusCode: http.StatusOK, Status: "200 OK", Request: req,
		Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(bytes.NewReader(r)),
	}, nil
}
