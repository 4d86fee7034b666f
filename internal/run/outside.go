package run

import (
	"time"
)

// Agent is an outside program that does a run's work. The zero Agent stands for the built-in one.
type Agent struct {
	Name string `json:"name"`
	// CLI names a program that Pawl has an adapter for. Otherwise Command is a shell command.
	CLI     string `json:"cli,omitempty"`
	Command string `json:"command,omitempty"`
	// IdleTimeout is how long it may be silent.
	IdleTimeout time.Duration `json:"idle_ns,omitempty"`

	// Unmetered means that it is on its own login, which is in the files Login, under the home folder, or in the variables Env.
	Unmetered  bool     `json:"unmetered,omitempty"`
	RunsPerDay int      `json:"runs_per_day,omitempty"`
	Login      []string `json:"login,omitempty"`
	Env        []string `json:"env,omitempty"`
	// Hosts are those that it must reach on its own login.
	Hosts []Host `json:"hosts,omitempty"`
}
