// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/tidwall/sjson"

	"pawl/internal/model"
	"pawl/internal/run"
)

// Client is a [model.Client] for one conversation at a time.
type Client struct {
	model    string
	messages sdk.MessageService
	history  history
}

// New returns a client that takes nothing from the environment.
func New(e model.Endpoint) *Client {
	options := []option.RequestOption{
		option.WithBaseURL(e.BaseURL),
		option.WithHTTPClient(e.HTTPClient()),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
	}
	if e.Key != "" {
		options = append(options, option.WithAPIKey(e.Key))
	}
	if e.Key != "" && !e.Vendor {
		// The SDK sends the key as a bearer token. Many compatible servers know only this older header.
		options = append(options, option.WithHeader("X-Api-Key", e.Key))
	}
	return &Client{model: e.Model, messages: sdk.NewMessageService(options...)}
}

// Send implements [model.Client].
func (c *Client) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	body, err := json.Marshal(c.params(req))
	if err == nil {
		body, err = sjson.SetRawBytes(body, "messages", c.history.encode(req.Turns))
	}
	if err != nil {
		return run.Reply{}, model.Broken(err)
	}
	var resp *http.Response
	stream := c.messages.NewStreaming(ctx, sdk.MessageNewParams{}, option.WithRequestBody("application/json", body), option.WithResponseInto(&resp))
	defer stream.Close()
	if fault := model.Rejection(resp); fault != nil {
		return fault.Result()
	}

	var message sdk.Message
	callsWhole := true
	for stream.Next() {
		event := stream.Current()
		if event.Type == "content_block_stop" || event.Type == "message_stop" {
			// At these events the SDK replaces input that is not JSON with {}, which would hide the cut.
			callsWhole = callsWhole && inputsWhole(message, event)
		}
		if err := message.Accumulate(event); err != nil {
			return run.Reply{}, model.Broken(err)
		}
		if event.Type == "message_stop" && message.StopReason != "" {
			return reply(message, callsWhole)
		}
	}
	if inStream, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return model.Refused(resp, inStream.RawJSON()).Result()
	} else if stream.Err() != nil {
		return run.Reply{}, model.Broken(stream.Err())
	}
	return run.Reply{}, model.Unfinished()
}

// inputsWhole reports whether the blocks that a stop event closes hold valid input.
func inputsWhole(message sdk.Message, stop sdk.MessageStreamEventUnion) bool {
	for i, block := range message.Content {
		closes := stop.Type == "message_stop" || int64(i) == stop.Index
		if closes && len(block.Input) > 0 && !json.Valid(block.Input) {
			return false
		}
	}
	return true
}

func (c *Client) params(req model.Request) sdk.MessageNewParams {
	cache := sdk.NewCacheControlEphemeralParam()
	params := sdk.MessageNewParams{
		Model:     c.model,
		MaxTokens: req.MaxOutput,
		// The mark on the system text keeps it cached between rounds. The one on
		// the request moves with the conversation, and leaves its bytes unchanged.
		System:       []sdk.TextBlockParam{{Text: req.System, CacheControl: cache}},
		CacheControl: cache,
	}
	if req.MustCall {
		params.ToolChoice.OfAny = &sdk.ToolChoiceAnyParam{}
	}
	for _, tool := range req.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        tool.Name,
			Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema),
		}})
	}
	return params
}

// native is an assistant message whose blocks stay as the API sent them.
type native struct {
	Role    string            `json:"role"`
	Content []json.RawMessage `json:"content"`
}

func reply(message sdk.Message, callsWhole bool) (run.Reply, error) {
	r := run.Reply{RawStop: string(message.StopReason)}
	kept := native{Role: "assistant"}
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			if block.Text == "" {
				continue // The API sends empty text blocks, and refuses to take them back.
			}
			r.Text += block.Text
		case "tool_use":
			r.Calls = append(r.Calls, run.ToolCall{ID: block.ID, Name: block.Name, Input: block.Input})
		}
		kept.Content = append(kept.Content, json.RawMessage(block.RawJSON()))
	}
	var err error
	if r.Native, err = json.Marshal(kept); err != nil {
		return run.Reply{}, model.Broken(err)
	}
	return model.Conclude(r, stop(message.StopReason), callsWhole), nil
}

func stop(reason sdk.StopReason) run.Stop {
	switch reason {
	case "end_turn", "stop_sequence":
		return run.StopEndTurn
	case "tool_use":
		return run.StopToolUse
	case "max_tokens":
		return run.StopMaxTokens
	case "model_context_window_exceeded":
		return run.StopContextFull
	case "refusal":
		return run.StopRefusal
	default:
		return run.StopUnknown
	}
}
