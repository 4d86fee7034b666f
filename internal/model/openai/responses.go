package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Responses is a [model.Client] for the Responses API. It leaves nothing with the server: reasoning comes back encrypted, and is sent again.
type Responses struct {
	endpoint model.Endpoint
	service  responses.ResponseService
}

// NewResponses returns a client that takes nothing from the environment.
func NewResponses(e model.Endpoint) *Responses {
	return &Responses{endpoint: e, service: responses.NewResponseService(options(e)...)}
}

// Send implements [model.Client].
func (c *Responses) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	var resp *http.Response
	stream := c.service.NewStreaming(ctx, c.params(req), option.WithResponseInto(&resp)).WithEventsMode()
	defer stream.Close()
	if fault := model.Rejection(resp); fault != nil {
		return fault.Result()
	}
	// Only an item that is done has the whole of its reasoning.
	var items []gjson.Result
	var failure *model.Fault
	for stream.Next() {
		event := gjson.Parse(stream.Current().RawJSON())
		switch response := event.Get("response"); event.Get("type").Str {
		case "response.output_item.done":
			items = append(items, event.Get("item"))
		case "response.completed", "response.incomplete", "response.failed":
			if event.Get("type").Str == "response.failed" || response.Get("status").Str == "failed" {
				// The error event is preferred, since it also has the error's type.
				return cmp.Or(failure, model.Refused(resp, response.Raw)).Result()
			}
			if items == nil {
				items = response.Get("output").Array()
			}
			return concludeResponse(response, items), nil
		case "error":
			// Reading goes on, since the meter needs the usage in the response.failed event that follows.
			failure = model.Refused(resp, event.Raw)
		}
	}
	if failure != nil {
		return failure.Result()
	}
	if stream.Err() != nil {
		return run.Reply{}, model.Broken(stream.Err())
	}
	return run.Reply{}, model.Unfinished()
}

func concludeResponse(response gjson.Result, items []gjson.Result) run.Reply {
	r := run.Reply{RawStop: cmp.Or(response.Get("incomplete_details.reason").Str, response.Get("status").Str, "completed")}
	callsWhole, native := true, make([]string, len(items))
	var said strings.Builder
	for i, item := range items {
		switch native[i] = item.Raw; item.Get("type").Str {
		case "message":
			for _, part := range item.Get("content").Array() {
				if said.WriteString(part.Get("text").Str); part.Get("type").Str == "refusal" {
					r.RawStop = "refusal"
				}
			}
		case "function_call", "custom_tool_call":
			input := json.RawMessage(cmp.Or(item.Get("arguments").Str, item.Get("input").Raw, "{}"))
			r.Calls, callsWhole = append(r.Calls, run.ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Input: input}), callsWhole && json.Valid(input)
		}
	}
	r.Text = said.String()
	// As it will be stored, so that each request extends the last, resumed or not.
	r.Native, _ = json.Marshal(json.RawMessage("[" + strings.Join(native, ",") + "]")) // The SDK has parsed each.
	stop := run.StopUnknown
	switch r.RawStop {
	case "completed":
		stop = run.StopEndTurn
	case "max_output_tokens":
		stop = run.StopMaxTokens
	case "refusal", "content_filter":
		stop = run.StopRefusal
	}
	return model.Conclude(r, stop, callsWhole)
}

func (c *Responses) params(req model.Request) responses.ResponseNewParams {
	params := responses.ResponseNewParams{
		Model: c.endpoint.Model, Instructions: sdk.String(req.System), MaxOutputTokens: sdk.Int(req.MaxOutput),
		Store: sdk.Bool(false), Include: []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
		// The key is the same throughout a conversation, so that OpenAI routes its requests to the same cache.
		PromptCacheKey: sdk.String(text.Digest(req.System, req.Turns[0].Text)),
	}
	params.Reasoning.Effort = sdk.ReasoningEffort(c.endpoint.Effort(req.Effort, req.EffortChosen))
	if c.endpoint.Forces(req) {
		params.ToolChoice.OfToolChoiceMode = param.NewOpt(responses.ToolChoiceOptionsRequired)
	}
	for _, tool := range req.Tools {
		// Strict is the default, and would make every optional input required.
		params.Tools = append(params.Tools, param.Override[responses.ToolUnionParam](struct {
			Type string `json:"type"`
			function
			Strict bool `json:"strict"`
		}{"function", function{tool.Name, tool.Description, tool.Schema}, false}))
	}
	input := &params.Input.OfInputItemList
	for _, turn := range req.Turns {
		for _, result := range turn.Results {
			item := responses.ResponseInputItemParamOfFunctionCallOutput(result.Output)
			item.OfFunctionCallOutput.CallID, *input = sdk.String(result.CallID), append(*input, item)
		}
		if turn.Text != "" {
			*input = append(*input, responses.ResponseInputItemParamOfMessage(turn.Text, responses.EasyInputMessageRoleUser))
		}
		if turn.Reply != nil && turn.Reply.Native == nil {
			*input = append(*input, responses.ResponseInputItemParamOfMessage(model.Placeholder, responses.EasyInputMessageRoleAssistant))
		} else if turn.Reply != nil {
			for _, item := range gjson.ParseBytes(turn.Reply.Native).Array() {
				*input = append(*input, param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.Raw)))
			}
		}
	}
	return params
}
