package run

import (
	"fmt"
	"regexp"
	"time"
)

// Skill is a folder of instructions that an agent may load.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// File is its SKILL.md on this machine.
	File string `json:"file"`
}

// MCPServer is a server of tools. With neither a command nor an address, it is one of the user's configuration.
type MCPServer struct {
	Name string `json:"name"`
	// Run is a shell command, for a server on standard input and output.
	Run string `json:"run,omitempty"`
	URL string `json:"url,omitempty"`
	// Tools are the only ones that an agent gets.
	Tools []string `json:"tools"`
}

// ToolName is what an agent calls one of the server's tools: a name that every model API takes.
func (s MCPServer) ToolName(tool string) string {
	return fmt.Sprintf("%.64s", notInToolName.ReplaceAllString(s.Name+"__"+tool, "_"))
}

var notInToolName = regexp.MustCompile(`[^\w-]`)

// Sidecar is a process that runs beside the agent's commands and the gates, in their sandbox.
type Sidecar struct {
	Name string `json:"name"`
	Run  string `json:"run"`
	// Ready is a command that exits 0 once the sidecar serves, which must be within Timeout.
	Ready   string        `json:"ready"`
	Timeout time.Duration `json:"timeout_ns"`
	// Env is set for it, and for every command beside it.
	Env map[string]string `json:"env,omitempty"`
}
