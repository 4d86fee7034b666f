package config

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

const (
	// BuiltInAgent is the name of Pawl's own agent.
	BuiltInAgent = run.BuiltInAgent
	// inlineAgent is the name of an agent that a loop defines by its command alone.
	inlineAgent = "command"
)

// ParseAgent checks the name of an agent, and returns an agent that has only that name.
func ParseAgent(s string) (run.Agent, error) {
	name, err := parseName(strings.ToLower(s))
	return run.Agent{Name: name}, err
}

var agentNameType = scalarType[run.Agent]{
	name:   "name",
	parse:  ParseAgent,
	schema: func() *jsonschema.Schema { return stringSchema(namePattern) },
}

func idleTimeoutKey(a *run.Agent) key {
	return key{
		name:      "idle_timeout",
		value:     one(&a.IdleTimeout, durationType),
		about:     "How long the agent may print nothing and call no model before the run is halted.",
		byDefault: "`30m`",
	}
}

// loopAgent returns the agent of a loop or a spec, which is a name or a table with a command.
func loopAgent(a *run.Agent) value {
	keys := tableOf([]key{
		{
			name:     "command",
			value:    program{&a.Command},
			about:    "The command that starts the agent. It receives the prompt on standard input.",
			required: true,
			example:  "[opencode, run]",
		},
		idleTimeoutKey(a),
	}).forbidding("only your own configuration may set this, under `agents`",
		"metered", "login", "env", "hosts", "runs_per_day")
	return shortOrLong{
		short: one(a, agentNameType),
		long: then(keys, func() error {
			a.Name = inlineAgent
			if a.Command == "" {
				return errors.New("give its `command`, or only a name, like `agent: claude`")
			}
			return nil
		}),
	}
}

func (u *User) agent(name string) value {
	a, nameErr := ParseAgent(name)
	metered := true
	keys := []key{
		{
			name:      "cli",
			value:     one(&a.CLI, enum("claude", "codex", "gemini")),
			about:     "The program, if Pawl has an adapter for it. Do not give both `cli` and `command`.",
			byDefault: "the entry's name",
		},
		{
			name:      "command",
			value:     program{&a.Command},
			about:     "The command that starts any other agent. It receives the prompt on standard input.",
			byDefault: "none",
			example:   "[opencode, run]",
		},
		idleTimeoutKey(&a),
		{
			name:  "metered",
			value: one(&metered, boolType),
			about: "With `false`, the agent uses its own login, such as a subscription. No budget limits it, " +
				"and the agent and its commands can read the login.",
			byDefault: "`true`",
		},
		{
			name:      "runs_per_day",
			value:     count(&a.RunsPerDay),
			about:     "The maximum number of runs in a day (UTC). Requires `metered: false`.",
			byDefault: "5",
		},
		{
			name:  "login",
			value: nonNilList(&a.Login, loginFileType),
			about: "The files in your home directory that contain the agent's login. " +
				"For a login in a keychain, use `env`. Requires `metered: false`.",
			byDefault: "the program's usual file",
			example:   "~/.claude/.credentials.json",
		},
		{
			name:      "env",
			value:     list(&a.Env, secretVariableType),
			about:     "Environment variables that the agent receives. Requires `metered: false`.",
			byDefault: "none",
			example:   "[CLAUDE_CODE_OAUTH_TOKEN]",
		},
		{
			name:      "hosts",
			value:     list(&a.Hosts, hostType),
			about:     "Hosts that the agent may reach in addition to its vendor's. Requires `metered: false`.",
			byDefault: "none",
			example:   "[login.example.com]",
		},
	}
	return then(constrained{tableOf(keys), notBoth("cli", "command")}, func() error {
		a.Unmetered = !metered
		u.Agents[a.Name] = a
		switch {
		case a.Name == BuiltInAgent, a.Name == inlineAgent:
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

// loginFileType is a path that starts with "~/". It is stored relative to the home directory.
var loginFileType = scalarType[string]{
	name: "path",
	parse: func(s string) (string, error) {
		if path, ok := strings.CutPrefix(s, "~/"); ok && filepath.IsLocal(path) {
			return filepath.Clean(path), nil
		}
		return "", errors.New("give a file in your home directory, like ~/.claude/.credentials.json")
	},
	schema: func() *jsonschema.Schema { return stringSchema(`^~/.`) },
}
