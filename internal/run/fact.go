package run

import (
	"encoding/json"
	"time"
)

// Began is a stage's intent. Its result follows as a fact of its own.
type Began struct {
	Stage Stage `json:"stage"`
}

// Admitted is the result of admit: the frozen declaration.
type Admitted struct {
	Spec Spec `json:"spec"`
}

// Scanned is the result of a scan that found work.
type Scanned struct {
	// Findings go to the agent.
	Findings string `json:"findings,omitempty"`
	// Item identifies this work under this declaration, across runs. It is
	// empty where a run always has work.
	Item string `json:"item,omitempty"`
}

// Confined says which sandbox runs the commands, and what it does not enforce.
type Confined struct {
	Sandbox string   `json:"sandbox"`
	Gaps    []string `json:"gaps,omitempty"`
	// Because says why a stronger sandbox is not in use.
	Because string `json:"because,omitempty"`
}

// SetUp says that setup is about to run in one of the run's checkouts.
type SetUp struct {
	Checkout string `json:"checkout"`
	Run      string `json:"run"`
}

// Prepared is the result of prepare: the gates on the base.
type Prepared struct {
	Gates  []GateResult `json:"gates,omitempty"`
	Cached bool         `json:"cached,omitempty"`
}

// RoundBegan opens a fresh model context.
type RoundBegan struct {
	System string `json:"system"`
	Prompt string `json:"prompt"`
}

// Told is something the runner adds to the conversation before a step.
type Told struct {
	Text string `json:"text"`
}

// Faulted is a model call that brought no reply.
type Faulted struct {
	Error string `json:"error"`
	Bill  Bill   `json:"bill"`
	// Wait is the pause before the next attempt, or zero if there is none.
	Wait time.Duration `json:"wait_ns,omitempty"`
}

// Replied is a model's reply, recorded before its tools run.
type Replied struct {
	Reply
	Bill Bill `json:"bill"`
}

// Stepped is the end of a step: its tools ran and its checkpoint is on disk.
type Stepped struct {
	Results []ToolResult `json:"results"`
	// Checkpoint is empty until a step changes a file.
	Checkpoint Commit `json:"checkpoint,omitempty"`
}

// Worked is the result of work or of the repair.
type Worked struct {
	Report string `json:"report"`
}

// Inspected is the result of an inspection that found no violation.
type Inspected struct {
	Changed []string `json:"changed,omitempty"`
}

// Verified is the result of verify.
type Verified struct {
	Gates        []GateResult `json:"gates"`
	ChangedTests []string     `json:"changed_tests,omitempty"`
}

// Delivered is the result of deliver. It is empty where there was no change to deliver.
type Delivered struct {
	Branch string `json:"branch,omitempty"`
	Commit Commit `json:"commit,omitempty"`
}

// Noted is something the user should know whatever the outcome.
type Noted struct {
	Text string `json:"text"`
}

// Ended is a run's last event.
type Ended struct {
	Ending
	Detail string `json:"detail,omitempty"`
}

func (Began) Kind() EventKind      { return "began" }
func (Admitted) Kind() EventKind   { return "admitted" }
func (Scanned) Kind() EventKind    { return "scanned" }
func (Confined) Kind() EventKind   { return "confined" }
func (SetUp) Kind() EventKind      { return "setup" }
func (Prepared) Kind() EventKind   { return "prepared" }
func (RoundBegan) Kind() EventKind { return "round" }
func (Told) Kind() EventKind       { return "told" }
func (Faulted) Kind() EventKind    { return "faulted" }
func (Replied) Kind() EventKind    { return "replied" }
func (Stepped) Kind() EventKind    { return "stepped" }
func (Worked) Kind() EventKind     { return "worked" }
func (Inspected) Kind() EventKind  { return "inspected" }
func (Verified) Kind() EventKind   { return "verified" }
func (Delivered) Kind() EventKind  { return "delivered" }
func (Noted) Kind() EventKind      { return "noted" }
func (Ended) Kind() EventKind      { return "ended" }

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
