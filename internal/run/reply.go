package run

import "encoding/json"

// StopReason is why a model stopped, in terms common to every API.
type StopReason string

// The stop reasons. The agent loop branches on these alone.
const (
	StopEndTurn     StopReason = "end_turn"
	StopToolUse     StopReason = "tool_use"
	StopMaxTokens   StopReason = "max_tokens"
	StopBrokenCall  StopReason = "broken_call" // a tool call is not whole, though the limit was not reached
	StopContextFull StopReason = "context_full"
	StopRefusal     StopReason = "refusal"
	StopUnknown     StopReason = "unknown"
)

// Reply is one whole answer of a model.
type Reply struct {
	Stop StopReason `json:"stop"`
	// RawStop is the API's own word for Stop.
	RawStop string     `json:"raw_stop"`
	Text    string     `json:"text,omitempty"`
	Calls   []ToolCall `json:"calls,omitempty"`
	// Native is the message in the API's own form, thinking included. It is
	// what goes back to the API.
	Native json.RawMessage `json:"native,omitempty"`
}

// Complete reports whether the model finished what it meant to say.
func (r Reply) Complete() bool { return r.Stop == StopEndTurn || r.Stop == StopToolUse }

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
