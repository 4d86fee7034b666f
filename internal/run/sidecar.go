package run

import "time"

// Sidecar is a server that runs in the same sandbox as the agent's commands and the gates.
type Sidecar struct {
	Name string `json:"name"`
	Run  string `json:"run"`
	// Ready is a command that exits 0 once the sidecar is ready.
	Ready string `json:"ready"`
	// Timeout is how long the sidecar may take to become ready.
	Timeout time.Duration `json:"timeout_ns"`
	// Env is set for the sidecar and for every other command in its sandbox.
	Env map[string]string `json:"env,omitempty"`
}
