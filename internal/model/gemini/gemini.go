// Package gemini is a client of Google's Gemini API.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/genai"

	"pawl/internal/model"
	"pawl/internal/run"
)

// generatedIDPrefix starts the ID that Pawl gives to a call that came without an ID. Such an ID must not be sent back.
const generatedIDPrefix = "pawl_"

// Client is a [model.Client].
type Client struct {
	model  string
	traits model.Traits
	sdk    *genai.Client
	// err is the error from creating sdk. Send returns it.
	err error
}

// New returns a client that reads nothing from the environment.
func New(e model.Endpoint) *Client {
	c := &Client{model: e.Model, traits: e.Traits}
	e.Transport = transport{next: e.Transport, keyless: e.Key == ""}
	c.sdk, c.err = genai.NewClient(context.Background(), &genai.ClientConfig{
		APIKey:     cmp.Or(e.Key, "none"), // Given no key, the SDK would look for one in the environment.
		Backend:    genai.BackendGeminiAPI,
		HTTPClient: e.HTTPClient(),
		// Preview models exist only in the beta version, which also has all other models.
		HTTPOptions: genai.HTTPOptions{BaseURL: e.BaseURL, APIVersion: "v1beta"},
	})
	return c
}

// Send implements [model.Client].
func (c *Client) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	if c.err != nil {
		return run.Reply{}, c.err
	}
	conversation, err := encodeTurns(req.Turns)
	if err != nil {
		return run.Reply{}, err
	}
	x := new(exchange)
	ctx = context.WithValue(ctx, exchangeKey{}, x)
	content := &genai.Content{Role: genai.RoleModel}
	var finishReason string
	for chunk, err := range c.sdk.Models.GenerateContentStream(ctx, c.model, conversation, c.config(req)) {
		if apiErr, ok := errors.AsType[genai.APIError](err); ok && x.err == nil {
			body, _ := json.Marshal(apiErr) // The value was just decoded from JSON.
			return model.ParseError(x.resp, string(body)).Result()
		}
		if err != nil {
			return cmp.Or(x.err, model.TransportError(err)).Result()
		}
		if chunk.PromptFeedback != nil && chunk.PromptFeedback.BlockReason != "" {
			return model.Finalize(run.Reply{RawStop: string(chunk.PromptFeedback.BlockReason)}, run.StopRefusal, true), nil
		}
		for _, candidate := range chunk.Candidates {
			finishReason = cmp.Or(string(candidate.FinishReason), finishReason)
			if candidate.Content != nil {
				content.Parts = append(content.Parts, candidate.Content.Parts...)
			}
		}
	}
	if finishReason == "" {
		return run.Reply{}, cmp.Or(x.err, model.UnfinishedError())
	}
	return decodeReply(content, finishReason, len(req.Turns))
}

func (c *Client) config(req model.Request) *genai.GenerateContentConfig {
	var functions []*genai.FunctionDeclaration
	for _, tool := range req.Tools {
		functions = append(functions, &genai.FunctionDeclaration{
			Name:                 tool.Name,
			Description:          tool.Description,
			ParametersJsonSchema: tool.Schema,
		})
	}
	config := &genai.GenerateContentConfig{
		SystemInstruction:     genai.NewContentFromText(req.System, genai.RoleUser),
		Tools:                 []*genai.Tool{{FunctionDeclarations: functions}},
		MaxOutputTokens:       int32(req.MaxOutput),
		AutomaticContinuation: new(false), // Otherwise the SDK would continue past the output limit.
		HTTPOptions:           &genai.HTTPOptions{ExtrasRequestProvider: keepEmptyText},
	}
	if level := c.traits.ThinkingLevel(req.Effort, req.EffortChosen); level != "" {
		// Without summaries of the thoughts, a long thought looks like a hang.
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevel(level), IncludeThoughts: true}
	}
	if req.MustCall {
		config.ToolConfig = &genai.ToolConfig{
			FunctionCallingConfig: &genai.FunctionCallingConfig{Mode: genai.FunctionCallingConfigModeAny},
		}
	}
	return config
}

func encodeTurns(turns []model.Turn) ([]*genai.Content, error) {
	var (
		all   []*genai.Content
		calls []run.ToolCall
	)
	for _, turn := range turns {
		all = append(all, userContent(turn, calls))
		if turn.Reply == nil {
			continue
		}
		calls = turn.Reply.Calls
		content := new(genai.Content)
		if turn.Reply.Native == nil {
			content = genai.NewContentFromText(model.Placeholder, genai.RoleModel)
		} else if err := json.Unmarshal(turn.Reply.Native, content); err != nil {
			cause := fmt.Errorf("an earlier reply came from another API: %w", err)
			return nil, &model.Error{Kind: model.BadRequest, Cause: cause}
		}
		all = append(all, content)
	}
	return all, nil
}

// userContent encodes a turn's message. calls are the tool calls that the turn's results answer.
func userContent(turn model.Turn, calls []run.ToolCall) *genai.Content {
	user := &genai.Content{Role: genai.RoleUser}
	// The text comes first, because some models reject text that follows a function's response.
	if turn.Text != "" {
		user.Parts = append(user.Parts, genai.NewPartFromText(turn.Text))
	}
	for i, result := range turn.Results {
		field := "output"
		if result.Failed {
			field = "error"
		}
		response := &genai.FunctionResponse{Name: calls[i].Name, Response: map[string]any{field: result.Output}}
		if !strings.HasPrefix(result.CallID, generatedIDPrefix) {
			response.ID = result.CallID
		}
		user.Parts = append(user.Parts, &genai.Part{FunctionResponse: response})
	}
	return user
}

// keepEmptyText restores the empty texts that the SDK's types drop. A signature may come with an empty text, and the
// API rejects a part with no data.
func keepEmptyText(body map[string]any) map[string]any {
	conversation, _ := body["contents"].([]map[string]any)
	for _, content := range conversation {
		parts, _ := content["parts"].([]map[string]any)
		for _, part := range parts {
			if part["text"] == nil && part["functionCall"] == nil && part["functionResponse"] == nil {
				part["text"] = ""
			}
		}
	}
	return body
}

// decodeReply converts the model's content to a reply. turn is the number of the turn, for generating IDs of calls.
func decodeReply(content *genai.Content, finishReason string, turn int) (run.Reply, error) {
	content.Parts = slices.DeleteFunc(content.Parts, func(p *genai.Part) bool {
		return p == nil || p.Text == "" && p.FunctionCall == nil && p.ThoughtSignature == nil
	})
	reply := run.Reply{RawStop: finishReason}
	var text strings.Builder
	for i, part := range content.Parts {
		if call := part.FunctionCall; call != nil {
			input := json.RawMessage("{}")
			if call.Args != nil {
				input, _ = json.Marshal(call.Args) // The value was just decoded from JSON.
			}
			id := cmp.Or(call.ID, fmt.Sprintf("%s%d_%d", generatedIDPrefix, turn, i))
			reply.Calls = append(reply.Calls, run.ToolCall{ID: id, Name: call.Name, Input: input})
		} else if !part.Thought {
			text.WriteString(part.Text)
		}
	}
	reply.Text = text.String()
	var err error
	if reply.Native, err = json.Marshal(content); err != nil {
		return run.Reply{}, model.TransportError(err)
	}
	return model.Finalize(reply, stopReason(finishReason), true), nil
}

func stopReason(finishReason string) run.StopReason {
	switch finishReason {
	case "STOP":
		return run.StopEndTurn
	case "MAX_TOKENS", "CONTINUATION":
		return run.StopMaxTokens
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		return run.StopBrokenCall
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION", "MODEL_ARMOR":
		return run.StopRefusal
	default:
		return run.StopUnknown
	}
}
