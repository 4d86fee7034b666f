package config

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/run"
)

const (
	// BuiltInAgent is the name of Pawl's own.
	BuiltInAgent = "pawl"
	// unnamedAgent stands for a loop's own command.
	unnamedAgent = "command"
)

// ParseAgent checks the name of an agent.
func ParseAgent(s string) (run.Agent, error) {
	name, err := parseName(strings.ToLower(s))
	return run.Agent{Name: name}, err
}

// agent reads a loop's: a name, or a command.
func agent(target *run.Agent) reader {
	userOnly := refuseAll("only your own configuration may set this, under `agents`", "metered", "login", "env", "hosts", "runs_per_day")
	return func(d *decoder, node ast.Node) error {
		if node.Type() != ast.MappingType {
			return value(target, ParseAgent)(d, node)
		}
		target.Name = unnamedAgent
		return then(object(fields{"command": command(&target.Command), "idle_timeout": value(&target.IdleTimeout, ParseDuration)}, userOnly), func() error {
			if target.Command == "" {
				return errors.New("give its `command`, or only a name, like `agent: claude`")
			}
			return nil
		})(d, node)
	}
}

func (u *User) agent(name string) reader {
	a, nameErr := ParseAgent(name)
	metered := true
	return then(object(fields{
		"cli": value(&a.CLI, oneOf("claude", "codex", "gemini")), "command": command(&a.Command), "idle_timeout": value(&a.IdleTimeout, ParseDuration),
		"metered": value(&metered, parseBool), "runs_per_day": value(&a.RunsPerDay, ParseCount),
		"login": replacing(&a.Login, parseLogin), "env": list(&a.Env, parseKeyVariable), "hosts": list(&a.Hosts, ParseHost),
	}), func() error {
		a.Unmetered = !metered
		switch u.Agents[a.Name] = a; {
		case a.Name == BuiltInAgent, a.Name == unnamedAgent:
			return errors.New("that name is taken: choose another")
		case a.CLI != "" && a.Command != "":
			return errors.New("give `cli` or `command`, not both")
		case metered && len(a.Login)+len(a.Env)+len(a.Hosts)+a.RunsPerDay > 0:
			return errors.New("`login`, `env`, `hosts` and `runs_per_day` are for an agent with `metered: false`")
		default:
			return nameErr
		}
	})
}

func parseLogin(s string) (string, error) {
	if path, ok := strings.CutPrefix(s, "~/"); ok && filepath.IsLocal(path) {
		return filepath.Clean(path), nil
	}
	return "", errors.New("give a file in your home folder, like ~/.claude/.credentials.json")
}
