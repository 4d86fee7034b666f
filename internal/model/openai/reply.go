package openai

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"

	"pawl/internal/model"
	"pawl/internal/run"
)

// replyBuilder builds a Chat Completions reply from its chunks. The SDK's accumulator identifies calls by index
// alone, and several compatible servers give every call the index 0.
type replyBuilder struct {
	text, refusal strings.Builder
	// Servers stream reasoning under either name, and expect it back under the same name.
	reasoning, reasoningContent strings.Builder
	details                     details
	calls                       []*callBuilder
	finish                      string
}

type callBuilder struct {
	index     int64
	id, name  string
	arguments strings.Builder
	// extra holds the thought signature at Gemini's compatible endpoint.
	extra json.RawMessage
}

func (d *replyBuilder) add(choice sdk.ChatCompletionChunkChoice) {
	d.finish = cmp.Or(choice.FinishReason, d.finish)
	d.refusal.WriteString(choice.Delta.Refusal)
	delta := gjson.Parse(choice.Delta.RawJSON())
	// The content is a string. Mistral sends a list of text and thinking parts instead.
	for _, part := range delta.Get("content").Array() {
		if part.Get("type").Str == "text" {
			part = part.Get("text")
		}
		d.text.WriteString(part.Str)
	}
	// Compatible servers add these fields. Some of those servers reject a history without them.
	d.reasoning.WriteString(delta.Get("reasoning").Str)
	d.reasoningContent.WriteString(delta.Get("reasoning_content").Str)
	for _, detail := range delta.Get("reasoning_details").Array() {
		d.details.add(detail)
	}
	for _, part := range choice.Delta.ToolCalls {
		call := d.callFor(part)
		call.name = cmp.Or(call.name, part.Function.Name)
		// Some servers send the arguments as an object. String then returns that object's JSON.
		call.arguments.WriteString(gjson.Get(part.RawJSON(), "function.arguments").String())
		if extra := gjson.Get(part.RawJSON(), "extra_content"); extra.IsObject() {
			call.extra = json.RawMessage(extra.Raw)
		}
	}
}

// callFor returns the call that part continues, or starts a new call. A new call starts at a new index, at a new ID,
// or at a name that follows a complete call.
func (d *replyBuilder) callFor(part sdk.ChatCompletionChunkChoiceDeltaToolCall) *callBuilder {
	for _, call := range slices.Backward(d.calls) {
		if call.index != part.Index {
			continue
		}
		newID := part.ID != "" && part.ID != call.id
		restarts := part.Function.Name != "" && (part.ID == "" || part.Function.Arguments != "")
		if newID || restarts && gjson.Valid(call.arguments.String()) {
			break
		}
		return call
	}
	call := &callBuilder{index: part.Index, id: part.ID}
	d.calls = append(d.calls, call)
	return call
}

// nativeMessage is an assistant message in the form in which it is sent back to the server.
type nativeMessage struct {
	Role             string                       `json:"role"`
	Content          string                       `json:"content"`
	ReasoningContent string                       `json:"reasoning_content,omitempty"`
	Reasoning        string                       `json:"reasoning,omitempty"`
	ReasoningDetails []map[string]json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []nativeCall                 `json:"tool_calls,omitempty"`
}

type nativeCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

func (d *replyBuilder) reply() (run.Reply, error) {
	r := run.Reply{RawStop: d.finish, Text: d.text.String() + d.refusal.String()}
	kept := nativeMessage{
		Role:             "assistant",
		Content:          r.Text,
		Reasoning:        d.reasoning.String(),
		ReasoningContent: d.reasoningContent.String(),
		ReasoningDetails: d.details.merged(),
	}
	callsComplete := true
	for _, call := range d.calls {
		if call.id == "" || slices.ContainsFunc(r.Calls, func(c run.ToolCall) bool { return c.ID == call.id }) {
			call.id = rand.Text()[:9] // Mistral accepts only nine letters and digits.
		}
		wire := nativeCall{ID: call.id, Type: "function", Extra: call.extra}
		wire.Function.Name = call.name
		wire.Function.Arguments = cmp.Or(call.arguments.String(), "{}")
		if twice := gjson.Parse(wire.Function.Arguments); gjson.Parse(twice.Str).IsObject() {
			wire.Function.Arguments = twice.Str // The model has encoded its arguments twice.
		}
		input := json.RawMessage(wire.Function.Arguments)
		callsComplete = callsComplete && call.name != "" && json.Valid(input)
		kept.ToolCalls = append(kept.ToolCalls, wire)
		r.Calls = append(r.Calls, run.ToolCall{ID: call.id, Name: call.name, Input: input})
	}
	var err error
	if r.Native, err = json.Marshal(kept); err != nil {
		return run.Reply{}, model.TransportError(err)
	}
	return model.Finalize(r, d.stop(), callsComplete), nil
}

func (d *replyBuilder) stop() run.StopReason {
	if d.refusal.Len() > 0 {
		return run.StopRefusal
	}
	// In each case, the first name is OpenAI's, and any others are those of compatible servers.
	switch strings.ToLower(d.finish) {
	case "content_filter":
		return run.StopRefusal
	case "stop", "eos", "eos_token", "end_turn", "stop_sequence":
		return run.StopEndTurn
	case "tool_calls", "function_call", "tool_use":
		return run.StopToolUse
	case "length", "max_tokens":
		return run.StopMaxTokens
	case "model_length": // This is Mistral's, and OpenAI has no equivalent.
		return run.StopContextFull
	default:
		return run.StopUnknown
	}
}
