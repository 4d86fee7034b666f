package run

import (
	"fmt"
	"regexp"
)

// MCPServer is a Model Context Protocol server that provides tools. If it has neither a command nor a URL, it refers
// to the server with that name in the user's configuration.
type MCPServer struct {
	Name string `json:"name"`
	// Run is the shell command that starts a server on standard input and output.
	Run string `json:"run,omitempty"`
	URL string `json:"url,omitempty"`
	// Tools lists the only tools of the server that the agent gets.
	Tools []string `json:"tools"`
}

// ToolName returns the name by which an agent calls one of the server's tools. Every model API accepts such a name.
func (s MCPServer) ToolName(tool string) string {
	return fmt.Sprintf("%.64s", notInToolName.ReplaceAllString(s.Name+"__"+tool, "_"))
}

var notInToolName = regexp.MustCompile(`[^\w-]`)
