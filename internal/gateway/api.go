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

// api holds what the gateway needs to know about a dialect, apart from its cost.
type api struct {
	dialect *meter.Dialect
	// path returns the part of the URL that follows the provider's base URL.
	path func(model string, r *http.Request) string
	// keyHeader is the header that carries the key.
	keyHeader string
	// keyPrefix comes before the key in that header.
	keyPrefix string
	// effort returns the value for the field at effortPath, or "" to leave the field alone.
	effort     func(to model.Endpoint, level run.Effort, chosen bool) string
	effortPath string
	// errorFormat formats the body of an error from its status, its type and its message as a JSON string.
	errorFormat string
	// errorTypes holds the type of error for each status that the gateway uses.
	errorTypes map[int]string
	// asStream converts a reply that was not streamed to the events of a stream.
	asStream func(reply gjson.Result) string
}

const openAIErrorFormat = `{"error":{"message":%[3]s,"type":%[2]q,"code":%[2]q,"param":null}}`

var openAIErrorTypes = map[int]string{
	400: "invalid_request_error", 401: "invalid_api_key", 402: "insufficient_quota", 502: "server_error",
}

var apis = []*api{
	{
		dialect:     meter.AnthropicMessages,
		path:        fixedPath("/v1/messages"),
		keyHeader:   "X-Api-Key",
		effort:      model.Endpoint.Effort,
		effortPath:  "output_config.effort",
		errorFormat: `{"type":"error","error":{"type":%[2]q,"message":%[3]s}}`,
		errorTypes: map[int]string{
			400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 502: "api_error",
		},
		asStream: func(reply gjson.Result) string {
			return event("message_start", `{"type":"message_start","message":`+reply.Raw+`}`) +
				event("message_stop", `{"type":"message_stop"}`)
		},
	},
	{
		dialect:     meter.OpenAIChat,
		path:        fixedPath("/chat/completions"),
		keyHeader:   "Authorization",
		keyPrefix:   "Bearer ",
		effort:      model.Endpoint.ChatEffort,
		effortPath:  "reasoning_effort",
		errorFormat: openAIErrorFormat,
		errorTypes:  openAIErrorTypes,
		asStream: func(reply gjson.Result) string {
			return `data: {"choices":[` + reply.Get(`choices.0.{"delta":message,finish_reason}`).Raw + "]}\n\n"
		},
	},
	{
		dialect:     meter.OpenAIResponses,
		path:        fixedPath("/responses"),
		keyHeader:   "Authorization",
		keyPrefix:   "Bearer ",
		effort:      model.Endpoint.Effort,
		effortPath:  "reasoning.effort",
		errorFormat: openAIErrorFormat,
		errorTypes:  openAIErrorTypes,
		asStream: func(reply gjson.Result) string {
			return event("response.completed", `{"type":"response.completed","response":`+reply.Raw+`}`)
		},
	},
	{
		dialect:     meter.Gemini,
		path:        geminiPath,
		keyHeader:   "X-Goog-Api-Key",
		effort:      model.Endpoint.ThinkingLevel,
		effortPath:  "generationConfig.thinkingConfig.thinkingLevel",
		errorFormat: `{"error":{"code":%[1]d,"status":%[2]q,"message":%[3]s}}`,
		errorTypes: map[int]string{
			400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 402: "RESOURCE_EXHAUSTED", 502: "UNAVAILABLE",
		},
		asStream: func(reply gjson.Result) string { return "data: " + reply.Raw + "\n\n" },
	},
}

func fixedPath(path string) func(string, *http.Request) string {
	return func(string, *http.Request) string { return path }
}

func geminiPath(model string, r *http.Request) string {
	base := "/v1beta/models/" + model
	switch {
	case strings.HasSuffix(r.URL.Path, ":generateContent"):
		return base + ":generateContent"
	case r.URL.Query().Get("alt") == "sse":
		return base + ":streamGenerateContent?alt=sse"
	default:
		return base + ":streamGenerateContent"
	}
}

func event(name, data string) string { return fmt.Sprintf("event: %s\ndata: %s\n\n", name, data) }

// apiOf returns the API that a request calls, or nil if the request is not a model call.
func apiOf(r *http.Request) *api {
	for _, api := range apis {
		if _, ok := api.dialect.Model(r.URL.Path, nil); ok && r.Method == http.MethodPost {
			return api
		}
	}
	return nil
}

// knownBeta matches Anthropic's beta features that do not change any price.
// Any other feature might, so the gateway drops it.
var knownBeta = regexp.MustCompile(`^(claude-code|interleaved-thinking|fine-grained-tool-streaming|` +
	`context-management|per-turn-control|mid-conversation-[a-z-]+|thinking-[a-z-]+|effort|task-budgets|` +
	`structured-outputs|prompt-caching(-scope)?|token-efficient-tools|extended-cache-ttl|redact-thinking|` +
	`model-context-window-exceeded|output-128k)-[\d-]+$`)

// splitBetas divides the beta features that a request asks for into those to forward and those to drop.
func splitBetas(header http.Header) (kept, dropped []string) {
	for beta := range strings.SplitSeq(strings.Join(header.Values("Anthropic-Beta"), ","), ",") {
		beta = strings.TrimSpace(beta)
		if knownBeta.MatchString(beta) {
			kept = append(kept, beta)
		} else if beta != "" {
			dropped = append(dropped, beta)
		}
	}
	return kept, dropped
}

// withEffort sets the run's effort in a request. The agent's own effort is kept unless the user chose an effort.
// A request that turns thinking off or gives it a budget is not changed, because models reject that with some efforts.
func (a *api) withEffort(body []byte, to model.Endpoint, chosen run.Effort) []byte {
	effort := a.effort(to, cmp.Or(chosen, run.DefaultEffort), chosen != "")
	fields := gjson.GetManyBytes(body, a.effortPath, "thinking.type", "generationConfig.thinkingConfig.thinkingBudget")
	ownEffort, thinkingType, thinkingBudget := fields[0], fields[1], fields[2]
	setsThinking := thinkingType.Exists() && thinkingType.Str != "adaptive" || thinkingBudget.Exists()
	if effort == "" || ownEffort.Exists() && chosen == "" || setsThinking {
		return body
	}
	changed, err := sjson.SetBytes(body, a.effortPath, effort)
	if err != nil {
		return body // The meter refuses a body that is not an object.
	}
	return changed
}

// forwardedHeaders are the agent's headers that the provider needs in order to interpret the request.
var forwardedHeaders = []string{
	"Accept", "User-Agent", "Anthropic-Version", "Originator", "X-Openai-Internal-Codex-Responses-Lite",
}

// providerRequest builds the request to the provider from the agent's request.
func (a *api) providerRequest(ctx context.Context, in *http.Request, to model.Endpoint, body []byte) *http.Request {
	url := strings.TrimSuffix(to.BaseURL, "/") + a.path(to.Model, in)
	// This cannot fail, because the base URL has been validated and the model is one that has a price.
	out, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	for _, name := range forwardedHeaders {
		if value := in.Header.Get(name); value != "" {
			out.Header.Set(name, value)
		}
	}
	out.Header.Set("Content-Type", "application/json")
	if kept, _ := splitBetas(in.Header); kept != nil {
		out.Header.Set("Anthropic-Beta", strings.Join(kept, ","))
	}
	if to.Key != "" {
		out.Header.Set(a.keyHeader, a.keyPrefix+to.Key)
	}
	return out
}

// parseReply parses a response by replaying it to the built-in agent's client, as if that client had made the call.
func (a *api) parseReply(ctx context.Context, route Route, resp *http.Response, body []byte) (run.Reply, error) {
	if resp.StatusCode != http.StatusOK {
		return model.ParseError(resp, string(body)).Result()
	}
	if json.Valid(body) {
		var events strings.Builder
		for _, reply := range gjson.GetBytes(body, "@ugly").Array() {
			events.WriteString(a.asStream(reply))
		}
		body = []byte(events.String())
	}
	route.Transport = replay(body)
	placeholder := model.Request{Turns: []model.Turn{{Text: "."}}, MaxOutput: 1}
	reply, err := route.Connect(route.Endpoint).Send(context.WithoutCancel(ctx), placeholder)
	reply.Native = nil // The external agent keeps its own history.
	return reply, err
}

// replay is a transport that responds with a stream that has already been read.
type replay []byte

func (r replay) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{
		StatusCode: http.StatusOK,
		Status:     "200 OK",
		Header:     http.Header{"Content-Type": {"text/event-stream"}},
		Body:       io.NopCloser(bytes.NewReader(r)),
		Request:    req,
	}, nil
}
