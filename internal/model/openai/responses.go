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

// Responses is a [model.Client] for the Responses API. It stores nothing on the server: reasoning is returned in
// encrypted form, and is sent again with the next request.
type Responses struct {
	endpoint model.Endpoint
	service  responses.ResponseService
}

// NewResponses returns a client that reads nothing from the environment.
func NewResponses(e model.Endpoint) *Responses {
	return &Responses{endpoint: e, service: responses.NewResponseService(options(e)...)}
}

// Send implements [model.Client].
func (c *Responses) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	var resp *http.Response
	stream := c.service.NewStreaming(ctx, c.params(req), option.WithResponseInto(&resp)).WithEventsMode()
	defer stream.Close()
	if modelErr := model.ResponseError(resp); modelErr != nil {
		return modelErr.Result()
	}
	// Only an item that is done has its complete reasoning.
	var items []gjson.Result
	var failure *model.Error
	for stream.Next() {
		event := gjson.Parse(stream.Current().RawJSON())
		switch response := event.Get("response"); event.Get("type").Str {
		case "response.output_item.done":
			items = append(items, event.Get("item"))
		case "response.completed", "response.incomplete", "response.failed":
			if event.Get("type").Str == "response.failed" || response.Get("status").Str == "failed" {
				// The error event is preferred, because it also has the error's type.
				return cmp.Or(failure, model.ParseError(resp, response.Raw)).Result()
			}
			if items == nil {
				items = response.Get("output").Array()
			}
			return decodeResponse(response, items), nil
		case "error":
			// Reading continues, because the meter needs the usage in the response.failed event that follows.
			failure = model.ParseError(resp, event.Raw)
		}
	}
	if failure != nil {
		return failure.Result()
	}
	if stream.Err() != nil {
		return run.Reply{}, model.TransportError(stream.Err())
	}
	return run.Reply{}, model.UnfinishedError()
}

// decodeResponse converts a finished response and its output items to a reply.
func decodeResponse(response gjson.Result, items []gjson.Result) run.Reply {
	reply := run.Reply{
		RawStop: cmp.Or(response.Get("incomplete_details.reason").Str, response.Get("status").Str, "completed"),
	}
	callsComplete := true
	rawItems := make([]string, len(items))
	var replyText strings.Builder
	for i, item := range items {
		rawItems[i] = item.Raw
		switch item.Get("type").Str {
		case "message":
			for _, part := range item.Get("content").Array() {
				replyText.WriteString(part.Get("text").Str)
				if part.Get("type").Str == "refusal" {
					reply.RawStop = "refusal"
				}
			}
		case "function_call", "custom_tool_call":
			input := json.RawMessage(cmp.Or(item.Get("arguments").Str, item.Get("input").Raw, "{}"))
			callsComplete = callsComplete && json.Valid(input)
			call := run.ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Input: input}
			reply.Calls = append(reply.Calls, call)
		}
	}
	reply.Text = replyText.String()
	// Marshal normalizes the items as storing them will, so each request extends the last one even after a resume.
	// It cannot fail, because the SDK has parsed each item.
	reply.Native, _ = json.Marshal(json.RawMessage("[" + strings.Join(rawItems, ",") + "]"))
	return model.Finalize(reply, responseStopReason(reply.RawStop), callsComplete)
}

func responseStopReason(reason string) run.StopReason {
	switch reason {
	case "completed":
		return run.StopEndTurn
	case "max_output_tokens":
		return run.StopMaxTokens
	case "refusal", "content_filter":
		return run.StopRefusal
	default:
		return run.StopUnknown
	}
}

// responsesTool is a tool in the format of the Responses API.
type responsesTool struct {
	Type string `json:"type"`
	function
	// Strict is always false. The default is true, which would make every optional input required.
	Strict bool `json:"strict"`
}

func (c *Responses) params(req model.Request) responses.ResponseNewParams {
	params := responses.ResponseNewParams{
		Model:           c.endpoint.Model,
		Instructions:    sdk.String(req.System),
		MaxOutputTokens: sdk.Int(req.MaxOutput),
		Store:           sdk.Bool(false),
		Include:         []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
		// The key is the same throughout a conversation, so that OpenAI routes its requests to the same cache.
		PromptCacheKey: sdk.String(text.Digest(req.System, req.Turns[0].Text)),
	}
	params.Reasoning.Effort = sdk.ReasoningEffort(c.endpoint.Effort(req.Effort, req.EffortChosen))
	if c.endpoint.ForcesCall(req) {
		params.ToolChoice.OfToolChoiceMode = param.NewOpt(responses.ToolChoiceOptionsRequired)
	}
	for _, tool := range req.Tools {
		definition := responsesTool{Type: "function", function: function{tool.Name, tool.Description, tool.Schema}}
		params.Tools = append(params.Tools, param.Override[responses.ToolUnionParam](definition))
	}
	params.Input.OfInputItemList = inputItems(req.Turns)
	return params
}

func inputItems(turns []model.Turn) []responses.ResponseInputItemUnionParam {
	var items []responses.ResponseInputItemUnionParam
	for _, turn := range turns {
		for _, result := range turn.Results {
			item := responses.ResponseInputItemParamOfFunctionCallOutput(result.Output)
			item.OfFunctionCallOutput.CallID = sdk.String(result.CallID)
			items = append(items, item)
		}
		if turn.Text != "" {
			items = append(items, responses.ResponseInputItemParamOfMessage(turn.Text, responses.EasyInputMessageRoleUser))
		}
		switch {
		case turn.Reply == nil:
		case turn.Reply.Native == nil:
			items = append(items,
				responses.ResponseInputItemParamOfMessage(model.Placeholder, responses.EasyInputMessageRoleAssistant))
		default:
			for _, item := range gjson.ParseBytes(turn.Reply.Native).Array() {
				items = append(items, param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(item.Raw)))
			}
		}
	}
	return items
}
