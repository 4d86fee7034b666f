package run

import "encoding/json"

// Stop is why a model stopped, in terms common to every API.
type Stop string

// The stop reasons. The agent loop branches on these alone.
const (
	StopEndTurn     Stop = "end_turn"
	StopToolUse     Stop = "tool_use"
	StopMaxTokens   Stop = "max_tokens"
	StopBrokenCall  Stop = "broken_call" // a tool call is not whole, though the limit was not reached
	StopContextFull Stop = "context_full"
	StopRefusal     Stop = "refusal"
	StopUnknown     Stop = "unknown"
)

// Reply is one whole answer of a model.
type Reply struct {
	Stop Stop `json:"stop"`
	// RawStop is the API's own word for Stop.
	RawStop string     `json:"raw_stop"`
	Text    string     `json:"text,omitempty"`
	Calls   []ToolCall `json:"calls,omitempty"`
	// Native is the message in the API's own form, thinking included. It is
	// what goes back to the API.
	Native json.RawMessage `json:"native,omitempty"`
}

// Whole reports whether the model finished what it meant to say.
func (r Reply) Whole() bool { return r.Stop == StopEndTurn || r.Stop == StopToolUse }

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

// ToolResult answers a ToolCall.
type ToolResult struct {
	CallID string `json:"call_id"`
	Output string `json:"output"`
	Failed bool   `json:"failed,omitempty"`
}
