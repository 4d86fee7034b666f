package run

import "encoding/json"

// StopReason is why a model stopped, in terms that all APIs share.
type StopReason string

// The stop reasons. The agent loop looks only at these, never at the API's own names.
const (
	StopEndTurn   StopReason = "end_turn"
	StopToolUse   StopReason = "tool_use"
	StopMaxTokens StopReason = "max_tokens"
	// StopBrokenCall means that a tool call is incomplete, although the output limit was not reached.
	StopBrokenCall  StopReason = "broken_call"
	StopContextFull StopReason = "context_full"
	StopRefusal     StopReason = "refusal"
	StopUnknown     StopReason = "unknown"
)

// Reply is one reply from a model.
type Reply struct {
	Stop StopReason `json:"stop"`
	// RawStop is the API's own name for the stop reason.
	RawStop string     `json:"raw_stop"`
	Text    string     `json:"text,omitempty"`
	Calls   []ToolCall `json:"calls,omitempty"`
	// Native is the message in the API's own format, including any thinking. It is sent back to the API in later calls.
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

// ToolResult is the result of a [ToolCall].
type ToolResult struct {
	CallID string `json:"call_id"`
	Output string `json:"output"`
	Failed bool   `json:"failed,omitempty"`
}
