package config

import (
	"errors"
	"time"

	"pawl/internal/run"
)

// sidecars returns a mapping from names to sidecars. If the key is present, target is never nil.
func sidecars(target *[]run.Sidecar) value {
	entries := byName("", func(name string) value { return sidecar(target, name) })
	return before(func() { *target = []run.Sidecar{} }, entries)
}

// sidecar returns the table of one sidecar, which is appended to target.
func sidecar(target *[]run.Sidecar, name string) value {
	s := run.Sidecar{Name: name, Timeout: time.Minute}
	variable := func(name string) value {
		return scalar{name: stringType.name, newSchema: stringType.schema, set: func(content string) error {
			if s.Env == nil {
				s.Env = map[string]string{}
			}
			s.Env[name] = content
			_, err := parseVariable(name)
			return err
		}}
	}
	keys := []key{
		{
			name:     "run",
			value:    program{&s.Run},
			about:    "The command that starts the sidecar, at the repository's root.",
			required: true,
			example:  "redis-server --port 6390",
		},
		{
			name:     "ready",
			value:    program{&s.Ready},
			about:    "A command that Pawl repeats until it exits 0, which means that the sidecar is ready.",
			required: true,
			example:  "redis-cli -p 6390 ping",
		},
		{
			name:      "timeout",
			value:     one(&s.Timeout, durationType),
			about:     "How long the sidecar may take to become ready.",
			byDefault: "`1m`",
		},
		{
			name:      "env",
			value:     byName(variablePattern, variable),
			about:     "Environment variables to set for the sidecar and for every other command.",
			byDefault: "none",
			example:   `{REDIS_URL: "redis://127.0.0.1:6390"}`,
		},
	}
	return then(tableOf(keys), func() error {
		*target = append(*target, s)
		if s.Run == "" || s.Ready == "" {
			return errors.New("give `run`, and `ready`: a command that exits 0 once it serves")
		}
		return nil
	})
}
