// Package gemini speaks Google's Gemini API.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/genai"

	"pawl/internal/model"
	"pawl/internal/run"
)

// invented starts the id of a call that came without one, which must not go back.
const invented = "pawl_"

// Client is a [model.Client].
type Client struct {
	model  string
	traits model.Traits
	sdk    *genai.Client
	err    error
}

// New returns a client that takes nothing from the environment.
func New(e model.Endpoint) *Client {
	c := &Client{model: e.Model, traits: e.Traits}
	e.Transport = transport{e}
	// Given no key, the SDK would look for one.
	c.sdk, c.err = genai.NewClient(context.Background(), &genai.ClientConfig{
		APIKey: cmp.Or(e.Key, "none"), Backend: genai.BackendGeminiAPI, HTTPClient: e.HTTPClient(),
		// Preview models exist only in the beta version, which has all the others too.
		HTTPOptions: genai.HTTPOptions{BaseURL: e.BaseURL, APIVersion: "v1beta"},
	})
	return c
}

// Send implements [model.Client].
func (c *Client) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	x := new(exchange)
	conversation, err := contents(req.Turns)
	if err := cmp.Or(c.err, err); err != nil {
		return run.Reply{}, err
	}
	said, stop := &genai.Content{Role: genai.RoleModel}, ""
	ctx = context.WithValue(ctx, exchangeKey{}, x)
	for chunk, err := range c.sdk.Models.GenerateContentStream(ctx, c.model, conversation, c.settings(req)) {
		if refused, ok := errors.AsType[genai.APIError](err); ok && x.fault == nil {
			body, _ := json.Marshal(refused) // It was just read from JSON.
			return model.Refused(x.resp, string(body)).Result()
		} else if err != nil {
			return cmp.Or(x.fault, model.Broken(err)).Result()
		}
		if chunk.PromptFeedback != nil && chunk.PromptFeedback.BlockReason != "" {
			return model.Conclude(run.Reply{RawStop: string(chunk.PromptFeedback.BlockReason)}, run.StopRefusal, true), nil
		}
		for _, candidate := range chunk.Candidates {
			if stop = cmp.Or(string(candidate.FinishReason), stop); candidate.Content != nil {
				said.Parts = append(said.Parts, candidate.Content.Parts...)
			}
		}
	}
	if stop == "" {
		return run.Reply{}, cmp.Or(x.fault, model.Unfinished())
	}
	return reply(said, stop, len(req.Turns))
}

func (c *Client) settings(req model.Request) *genai.GenerateContentConfig {
	// The SDK would go on past the output limit by itself.
	config := &genai.GenerateContentConfig{MaxOutputTokens: int32(req.MaxOutput), AutomaticContinuation: new(false)}
	config.HTTPOptions = &genai.HTTPOptions{ExtrasRequestProvider: keepEmptyText}
	config.SystemInstruction = genai.NewContentFromText(req.System, genai.RoleUser)
	if level := c.traits.ThinkingLevel(req.Effort, req.EffortChosen); level != "" {
		// Without summaries of the thoughts, a long thought looks like a hang.
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevel(level), IncludeThoughts: true}
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range req.Tools {
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema})
	}
	if config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}; req.MustCall {
		config.ToolConfig = &genai.ToolConfig{FunctionCallingConfig: &genai.FunctionCallingConfig{Mode: genai.FunctionCallingConfigModeAny}}
	}
	return config
}

func contents(turns []model.Turn) (all []*genai.Content, err error) {
	var calls []run.ToolCall
	for _, turn := range turns {
		user := &genai.Content{Role: genai.RoleUser}
		// Some models refuse text that follows a function's response.
		if turn.Text != "" {
			user.Parts = append(user.Parts, genai.NewPartFromText(turn.Text))
		}
		for i, result := range turn.Results {
			response := &genai.FunctionResponse{ID: result.CallID, Name: calls[i].Name, Response: map[string]any{"output": result.Output}}
			if result.Failed {
				response.Response = map[string]any{"error": result.Output}
			}
			if strings.HasPrefix(response.ID, invented) {
				response.ID = ""
			}
			user.Parts = append(user.Parts, &genai.Part{FunctionResponse: response})
		}
		if all = append(all, user); turn.Reply == nil {
			continue
		}
		said := new(genai.Content)
		if calls = turn.Reply.Calls; turn.Reply.Native == nil {
			said = genai.NewContentFromText(model.Placeholder, genai.RoleModel)
		} else if err := json.Unmarshal(turn.Reply.Native, said); err != nil {
			return nil, &model.Fault{Kind: model.Rejected, Cause: fmt.Errorf("an earlier reply is not of this API: %w", err)}
		}
		all = append(all, said)
	}
	return all, nil
}

// keepEmptyText puts back what the SDK's types drop: a signature may come on an empty text, and the API refuses a part with no data.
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

func reply(said *genai.Content, finish string, turn int) (r run.Reply, err error) {
	said.Parts = slices.DeleteFunc(said.Parts, func(p *genai.Part) bool {
		return p == nil || p.Text == "" && p.FunctionCall == nil && p.ThoughtSignature == nil
	})
	var text strings.Builder
	for i, part := range said.Parts {
		if call := part.FunctionCall; call != nil {
			input := json.RawMessage("{}")
			if call.Args != nil {
				input, _ = json.Marshal(call.Args) // It was just read from JSON.
			}
			r.Calls = append(r.Calls, run.ToolCall{ID: cmp.Or(call.ID, fmt.Sprint(invented, turn, "_", i)), Name: call.Name, Input: input})
		} else if !part.Thought {
			text.WriteString(part.Text)
		}
	}
	r.Text = text.String()
	if r.Native, err = json.Marshal(said); err != nil {
		return r, model.Broken(err)
	}
	stop := run.StopUnknown
	switch r.RawStop = finish; finish {
	case "STOP":
		stop = run.StopEndTurn
	case "MAX_TOKENS", "CONTINUATION":
		stop = run.StopMaxTokens
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		stop = run.StopBrokenCall
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION", "MODEL_ARMOR":
		stop = run.StopRefusal
	}
	return model.Conclude(r, stop, true), nil
}

// exchange is one call as the transport sees it. The SDK keeps no header of a rejection, and logs a failed read.
type exchange struct {
	resp  *http.Response
	body  io.ReadCloser
	fault *model.Fault
}

type exchangeKey struct{}

type transport struct{ model.Endpoint }

func (t transport) RoundTrip(req *http.Request) (_ *http.Response, err error) {
	x := req.Context().Value(exchangeKey{}).(*exchange)
	if req = req.Clone(req.Context()); t.Key == "" {
		req.Header.Del("X-Goog-Api-Key")
	}
	if x.resp, err = t.Transport.RoundTrip(req); err != nil {
		return nil, err
	}
	if x.fault = model.Rejection(x.resp); x.fault != nil {
		return nil, errors.Join(x.fault, x.resp.Body.Close())
	}
	x.body, x.resp.Body = x.resp.Body, x
	return x.resp, nil
}

func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		x.fault, err = model.Broken(err), io.EOF
	}
	return n, err
}

func (x *exchange) Close() error {
	_ = x.body.Close() // The meter's receipt has any error.
	return nil
}
