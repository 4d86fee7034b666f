package run

import "slices"

// Subagent is a kind of agent that work can be delegated to.
type Subagent struct {
	Name         string `json:"name"`
	Instructions string `json:"instructions"`
	// Model is empty if the subagent uses its parent's model.
	Model   string `json:"model,omitempty"`
	Billing string `json:"billing,omitempty"`
	// Effort is empty if the subagent uses the run's effort.
	Effort Effort `json:"effort,omitempty"`
	// Tools is nil if the subagent has all of its parent's tools.
	Tools  []string `json:"tools"`
	Steps  int      `json:"steps"`
	Tokens int64    `json:"tokens,omitempty"`
	// Budget is nil if the subagent gets an equal share of what the run has left.
	Budget *Money `json:"budget_usd,omitempty"`
	Gates  []Gate `json:"gates,omitempty"`
	Evals  []Eval `json:"evals,omitempty"`
}

// HasTool reports whether the subagent may use a tool, provided that its parent has the tool.
func (s Subagent) HasTool(tool string) bool { return s.Tools == nil || slices.Contains(s.Tools, tool) }

// Writes reports whether the subagent may change files, provided that its parent may.
func (s Subagent) Writes() bool { return s.HasTool("edit") || s.HasTool("write") }
