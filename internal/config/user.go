package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
	"pawl/internal/sandbox"
)

// User is the user's configuration. It is the only file that may set endpoints, keys, prices and the sandbox.
// The key table in this file describes each field.
type User struct {
	// File is the path of the configuration, or "" if the user has none.
	File   string
	Model  string
	Effort run.Effort
	// Database is the URL of a fleet's ledger.
	Database  string
	Providers map[string]Provider
	Models    map[string]Model
	Sandbox   sandbox.Mode
	Budget    run.Budget
	// Retention is how long a finished run keeps its events and checkpoints.
	Retention time.Duration
	// Forges is keyed by the host of the remote "origin", including any port.
	Forges map[string]Forge
	MCP    map[string]MCPServer
	Agents map[string]run.Agent
	Notify map[string]Webhook
	// Repos is keyed by a repository's path, as the user wrote it.
	Repos map[string]Grant
	// Access applies to every repository.
	Access Access
}

// LoadUser reads the user's configuration from dir. If there is no such file, it returns the defaults.
func LoadUser(dir string) (User, error) {
	u := newUser()
	var err error
	u.File, err = loadConfig(dir, "", u.table())
	return *u, err
}

func newUser() *User {
	return &User{
		Providers: map[string]Provider{},
		Models:    map[string]Model{},
		Retention: 30 * day,
		Forges:    map[string]Forge{},
		MCP:       map[string]MCPServer{},
		Agents:    map[string]run.Agent{},
		Notify:    map[string]Webhook{},
		Repos:     map[string]Grant{},
	}
}

func (u *User) table() table {
	return tableOf(slices.Concat([]key{
		{
			name:      "model",
			value:     one(&u.Model, modelType),
			about:     "The model to use, unless a flag, the loop or the repository chooses one.",
			byDefault: "the default model of the first of Anthropic, OpenAI and Gemini whose key is set",
			example:   "anthropic/claude-sonnet-5-5",
		},
		{
			name:  "effort",
			value: one(&u.Effort, effortType),
			about: "How hard the model thinks, unless a flag, the loop or the repository chooses an effort. " +
				"Thinking is billed as output.",
			byDefault: "`high`",
		},
		{
			name:  "providers",
			value: byName("", u.provider),
			about: "Servers that host models. `anthropic`, `openai`, `gemini` and `ollama` are built in, " +
				"and an entry with one of those names changes its settings.",
			byDefault: "the built-in providers",
			example:   `{local: {api: openai-chat, base_url: "http://127.0.0.1:8080/v1"}}`,
		},
		{
			name:  "models",
			value: namedMap{placeholder: "MODEL", pattern: modelPattern, entry: u.model},
			about: "Prices and limits, by `PROVIDER/MODEL`. An entry adds a model or overrides a built-in one. " +
				"Pawl refuses to use a model that has no price.",
			byDefault: "the built-in price list",
			example:   "{local/coder: {price: {input: 0, output: 0}, context: 200k}}",
		},
		{
			name:  "forges",
			value: namedMap{placeholder: "HOST", pattern: forgeHostPattern, entry: u.forge},
			about: "Your own GitHub, GitLab, Gitea or Forgejo servers, by the host of the remote `origin`, " +
				"including any port.",
			byDefault: "github.com and gitlab.com",
			example:   "{git.example.com: {kind: gitea, token_env: GITEA_TOKEN}}",
		},
		{
			name:      "mcp",
			value:     byName("", u.mcpServer),
			about:     "MCP servers that need a credential. A loop or spec in any repository may use them by name.",
			byDefault: "none",
			example:   "{tracker: {command: tracker-server, env: [TRACKER_TOKEN]}}",
		},
		{
			name:      "agents",
			value:     byName(namePattern, u.agent),
			about:     "External agents, for `--agent` and the key `agent`. The names `pawl` and `command` are reserved.",
			byDefault: "`claude`, `codex` and `gemini`",
			example:   "{max: {cli: claude, metered: false}}",
		},
		{
			name:      "notify",
			value:     byName("", u.webhook),
			about:     "Webhooks that Pawl notifies when a run needs your attention.",
			byDefault: "none",
			example:   "{team: {kind: slack, url_env: SLACK_WEBHOOK}}",
		},
		{
			name:      "sandbox",
			value:     one(&u.Sandbox, enum(sandbox.Modes()...)),
			about:     "The sandbox that confines commands. `auto` picks the strongest one that works on this machine.",
			byDefault: "`auto`",
		},
		{
			name:      "budget",
			value:     budget(&u.Budget, noRunCap),
			about:     "Spend caps for the runs of all repositories together. A cap of zero allows no spend.",
			byDefault: "no cap",
			example:   "{day: $20}",
		},
		{
			name:      "retention",
			value:     one(&u.Retention, ageType),
			about:     "How long a finished run keeps its events and checkpoints.",
			byDefault: "`30d`",
		},
		{
			name:      "database",
			value:     one(&u.Database, stringType),
			about:     "The PostgreSQL URL of a fleet's ledger. Only `pawl-fleet` can use it.",
			byDefault: "a SQLite file in the state directory",
			example:   "postgres://pawl@db/pawl",
		},
		{
			name:      "repos",
			value:     namedMap{placeholder: "PATH", pattern: absolutePattern, entry: u.grant},
			about:     "What single repositories may use from this machine, by a path that starts with `/` or `~/`.",
			byDefault: "none",
			example:   "{~/src/shop: {carry: [.env], env: [DATABASE_URL]}}",
		},
	}, u.Access.keys()))
}

// Grant is what the user allows one repository to use from this machine.
type Grant struct {
	// Carry lists ignored files that are copied into every checkout.
	Carry []string
	// Env lists the environment variables that commands receive.
	Env []string
	// Expose lists extra paths that commands may read.
	Expose  []string
	Sandbox sandbox.Mode
	Access  Access
}

func (u *User) grant(path string) value {
	var g Grant
	keys := slices.Concat([]key{
		{
			name:  "carry",
			value: list(&g.Carry, carriedPathType),
			about: "Files that git ignores, which Pawl copies into every checkout and never delivers: " +
				"up to 100 files of 1 MiB each. Their values are treated as secrets.",
			byDefault: "none",
			example:   "[.env]",
		},
		{
			name:      "env",
			value:     list(&g.Env, variableType),
			about:     "Environment variables that are passed on to the repository's commands, including setup.",
			byDefault: "none",
			example:   "[DATABASE_URL]",
		},
		{
			name:      "expose",
			value:     list(&g.Expose, absolutePathType),
			about:     "Extra paths that the repository's commands may read. Each starts with `/` or `~/`.",
			byDefault: "none",
			example:   "[/opt/sdk]",
		},
		{
			name:      "sandbox",
			value:     one(&g.Sandbox, enum(sandbox.Modes()...)),
			about:     "The sandbox for this repository.",
			byDefault: "the top-level `sandbox`",
		},
	}, g.Access.keys())
	return then(tableOf(keys), func() error {
		u.Repos[path] = g
		_, err := absolutePathType.parse(path)
		return err
	})
}

var absolutePathType = scalarType[string]{
	name: "path",
	parse: func(s string) (string, error) {
		return checkPattern(s, absolutePattern, "a path that starts with / or ~/")
	},
	schema: func() *jsonschema.Schema { return stringSchema(absolutePattern) },
}

// carriedPathType is a path in the working tree, outside .git.
var carriedPathType = scalarType[string]{
	name: "path",
	parse: func(s string) (string, error) {
		path := filepath.Clean(s)
		top, _, _ := strings.Cut(path, "/")
		if !filepath.IsLocal(path) || top == "." || top == ".git" {
			return "", fmt.Errorf("%q is not a path inside the repository", s)
		}
		return path, nil
	},
	schema: func() *jsonschema.Schema { return textSchema(notBlankPattern) },
}
