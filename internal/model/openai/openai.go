// Package openai has clients of OpenAI's Responses API and Chat Completions API. The second also works with compatible
// servers, such as Ollama, llama.cpp, vLLM and OpenRouter.
package openai

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/tidwall/gjson"

	"pawl/internal/model"
	"pawl/internal/run"
)

// Client is a [model.Client] for the Chat Completions API.
type Client struct {
	endpoint    model.Endpoint
	completions sdk.ChatCompletionService
	// separateRoles is set once the server has rejected a message from the user straight after a tool's result.
	separateRoles atomic.Bool
}

// New returns a client that reads nothing from the environment.
func New(e model.Endpoint) *Client {
	return &Client{endpoint: e, completions: sdk.NewChatCompletionService(options(e)...)}
}

func options(e model.Endpoint) []option.RequestOption {
	return []option.RequestOption{
		option.WithBaseURL(e.BaseURL),
		option.WithAPIKey(e.Key),
		option.WithHTTPClient(e.HTTPClient()),
		option.WithMaxRetries(0),
	}
}

// Send implements [model.Client].
func (c *Client) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	var resp *http.Response
	separateRoles := c.separateRoles.Load()
	stream := c.completions.NewStreaming(ctx, c.params(req, separateRoles), option.WithResponseInto(&resp)).
		WithEventsMode() // Otherwise the SDK treats "error": null as an error.
	defer stream.Close()
	if modelErr := c.responseError(resp, req, separateRoles); modelErr != nil {
		return modelErr.Result()
	}

	var d replyBuilder
	for stream.Next() {
		chunk := stream.Current()
		if failure, ok := chunkError(gjson.Parse(chunk.RawJSON())); ok {
			return model.ParseError(resp, failure).Result()
		}
		// The chunk that carries the usage has no choice.
		if len(chunk.Choices) > 0 {
			d.add(chunk.Choices[0])
		}
	}
	switch err := stream.Err(); {
	case d.finish == "error":
		return run.Reply{}, model.TransportError(errors.New("the provider ended its reply with an error"))
	case d.finish != "":
		return d.reply()
	case err != nil:
		return run.Reply{}, model.TransportError(err)
	default:
		return run.Reply{}, model.UnfinishedError()
	}
}

// chunkError returns the error in a chunk, if there is one. Compatible servers put it in one of three places.
func chunkError(chunk gjson.Result) (string, bool) {
	for _, holder := range []gjson.Result{chunk, chunk.Get("choices.0")} {
		if holder.Get("error").Type != gjson.Null {
			return holder.Raw, true
		}
	}
	return chunk.Raw, chunk.Get("object").Str == "error"
}

// function is a tool in the API's format. The SDK's type would convert the schema to a map and back.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

type cacheControl struct {
	Type string `json:"type"`
	TTL  string `json:"ttl,omitempty"`
}

func (c *Client) params(req model.Request, separateRoles bool) sdk.ChatCompletionNewParams {
	params := sdk.ChatCompletionNewParams{
		Model:         c.endpoint.Model,
		Messages:      []sdk.ChatCompletionMessageParamUnion{sdk.SystemMessage(req.System)},
		StreamOptions: sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
	}
	if c.endpoint.Vendor {
		params.MaxCompletionTokens = sdk.Int(req.MaxOutput)
	} else {
		// OpenAI has deprecated this field, but it is the only one that every compatible server obeys.
		params.MaxTokens = sdk.Int(req.MaxOutput)
	}
	params.ReasoningEffort = sdk.ReasoningEffort(c.endpoint.ChatEffort(req.Effort, req.EffortChosen))
	// Routers such as OpenRouter name Claude in this way. Claude caches nothing unless it is asked to.
	if strings.Contains(c.endpoint.Model, "anthropic/") {
		mark := cacheControl{Type: "ephemeral"}
		if c.endpoint.HourCache {
			mark.TTL = "1h"
		}
		params.SetExtraFields(map[string]any{"cache_control": mark})
	}
	if c.endpoint.ForcesCall(req) {
		params.ToolChoice.OfAuto = sdk.String("required")
	}
	for _, tool := range req.Tools {
		definition := param.Override[sdk.FunctionDefinitionParam](function{tool.Name, tool.Description, tool.Schema})
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(definition))
	}
	for _, turn := range req.Turns {
		for _, result := range turn.Results {
			params.Messages = append(params.Messages, sdk.ToolMessage(result.Output, result.CallID))
		}
		if separateRoles && hasTextAfterResults(turn) {
			params.Messages = append(params.Messages, sdk.AssistantMessage(acknowledgement))
		}
		if turn.Text != "" {
			params.Messages = append(params.Messages, sdk.UserMessage(turn.Text))
		}
		switch {
		case turn.Reply == nil:
		case turn.Reply.Native == nil:
			params.Messages = append(params.Messages, sdk.AssistantMessage(model.Placeholder))
		default:
			params.Messages = append(params.Messages, param.Override[sdk.ChatCompletionMessageParamUnion](turn.Reply.Native))
		}
	}
	return params
}
