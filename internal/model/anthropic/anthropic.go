// Package anthropic is a client of Anthropic's Messages API.
package anthropic

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"pawl/internal/model"
	"pawl/internal/run"
)

// Client is a [model.Client] for one conversation at a time.
type Client struct {
	endpoint model.Endpoint
	messages sdk.MessageService
	history  history
}

// New returns a client that reads nothing from the environment.
func New(e model.Endpoint) *Client {
	options := []option.RequestOption{
		option.WithBaseURL(e.BaseURL),
		option.WithHTTPClient(e.HTTPClient()),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
	}
	// The SDK sends the key as a bearer token. Many compatible servers know only the older header, and the clouds
	// reject a request that has both.
	if e.Key != "" && !e.Cloud {
		options = append(options, option.WithAPIKey(e.Key))
	}
	if e.Key != "" && (e.Cloud || !e.Vendor) {
		options = append(options, option.WithHeader("X-Api-Key", e.Key))
	}
	return &Client{endpoint: e, messages: sdk.NewMessageService(options...)}
}

// Send implements [model.Client].
func (c *Client) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	body, err := c.encode(req)
	if err != nil {
		return run.Reply{}, model.TransportError(err)
	}
	var resp *http.Response
	stream := c.messages.NewStreaming(ctx, sdk.MessageNewParams{},
		option.WithRequestBody("application/json", body), option.WithResponseInto(&resp))
	defer stream.Close()
	if modelErr := model.ResponseError(resp); modelErr != nil {
		return modelErr.Result()
	}

	var d replyBuilder
	for stream.Next() {
		event := gjson.Parse(stream.Current().RawJSON())
		if err := d.add(event); err != nil {
			return run.Reply{}, model.TransportError(err)
		}
		if event.Get("type").Str == "message_stop" && d.stop != "" {
			return d.reply()
		}
	}
	if inStream, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return model.ParseError(resp, inStream.RawJSON()).Result()
	}
	if stream.Err() != nil {
		return run.Reply{}, model.TransportError(stream.Err())
	}
	return run.Reply{}, model.UnfinishedError()
}

// encode returns the body of a request.
func (c *Client) encode(req model.Request) ([]byte, error) {
	body, err := json.Marshal(c.params(req))
	if err != nil {
		return nil, err
	}
	return sjson.SetRawBytes(body, "messages", c.history.encode(req.Turns, c.lastBlockMark()))
}

// lastBlockMark returns the cache mark for the conversation's last block, or nil if the request itself can carry the
// mark. Bedrock rejects a mark on the request.
func (c *Client) lastBlockMark() *cacheMark {
	switch {
	case !c.endpoint.Cloud:
		return nil
	case c.endpoint.HourCache:
		return &cacheMark{Type: "ephemeral", TTL: "1h"}
	default:
		return &cacheMark{Type: "ephemeral"}
	}
}

func (c *Client) params(req model.Request) sdk.MessageNewParams {
	cache := sdk.NewCacheControlEphemeralParam()
	if c.endpoint.HourCache {
		cache.TTL = sdk.CacheControlEphemeralTTLTTL1h
	}
	params := sdk.MessageNewParams{
		Model:     c.endpoint.Model,
		MaxTokens: req.MaxOutput,
		// The mark on the system prompt keeps it cached between rounds. The mark on the request moves with the
		// conversation without changing the conversation's bytes.
		System: []sdk.TextBlockParam{{Text: req.System, CacheControl: cache}},
	}
	if !c.endpoint.Cloud {
		params.CacheControl = cache
	}
	params.OutputConfig.Effort = sdk.OutputConfigEffort(c.endpoint.Effort(req.Effort, req.EffortChosen))
	if c.endpoint.AdaptiveThinking {
		// Some models think only if asked. Most hide their thinking by default, and a long thought then looks like a hang.
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
	}
	if c.endpoint.ForcesCall(req) {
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
