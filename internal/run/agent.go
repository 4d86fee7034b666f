package run

import "time"

// Agent is an external program that does a run's work. The zero Agent stands for the built-in agent.
type Agent struct {
	Name string `json:"name"`
	// CLI names a program that Pawl has an adapter for.
	CLI string `json:"cli,omitempty"`
	// Command is the shell command that starts any other program.
	Command string `json:"command,omitempty"`
	// IdleTimeout is how long the agent may print nothing and call no model.
	IdleTimeout time.Duration `json:"idle_ns,omitempty"`

	// Unmetered means that the agent uses its own login, so Pawl cannot count its cost. The remaining fields apply only
	// to such an agent.
	Unmetered  bool `json:"unmetered,omitempty"`
	RunsPerDay int  `json:"runs_per_day,omitempty"`
	// Login lists the files that contain the login, relative to the home directory.
	Login []string `json:"login,omitempty"`
	// Env names the environment variables that contain the login.
	Env []string `json:"env,omitempty"`
	// Hosts lists the hosts that the agent must be able to reach.
	Hosts []Host `json:"hosts,omitempty"`
}
