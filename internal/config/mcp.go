package config

import (
	"errors"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// MCPServer is an MCP server in the user's configuration. Any loop may refer to it by name.
type MCPServer struct {
	// Run is the shell command that starts the server. Exactly one of Run and URL is set.
	Run string
	URL string
	// Env names the environment variables that the command receives.
	Env []string
	// TokenEnv names the environment variable that contains the bearer token.
	TokenEnv string
	// Tools lists the tools that a loop may allow. If it is nil, a loop may allow any tool.
	Tools []string
}

var errCommandAndURL = errors.New("give `command` or `url`, not both")

func (u *User) mcpServer(name string) value {
	var s MCPServer
	keys := []key{
		{
			name:  "command",
			value: program{&s.Run},
			about: "The command that starts the server. It runs **outside the sandbox**, in `/`, with only `PATH`, " +
				"`HOME` and the variables in `env`. Give either `command` or `url`.",
			byDefault: "none",
			example:   "tracker-server",
		},
		{
			name:      "url",
			value:     one(&s.URL, urlType),
			about:     "The server's URL.",
			byDefault: "none",
			example:   "https://wiki.example.com/mcp",
		},
		{
			name:      "tools",
			value:     nonNilList(&s.Tools, stringType),
			about:     "The only tools that a loop or spec may allow.",
			byDefault: "all tools",
			example:   "[search_issues]",
		},
		{
			name:      "env",
			value:     list(&s.Env, secretVariableType),
			about:     "Environment variables that the command receives.",
			byDefault: "none",
			example:   "[TRACKER_TOKEN]",
		},
		{
			name:      "token_env",
			value:     one(&s.TokenEnv, secretVariableType),
			about:     "The environment variable that contains the bearer token for `url`.",
			byDefault: "none",
			example:   "WIKI_TOKEN",
		},
	}
	return then(constrained{tableOf(keys), exactlyOne("command", "url")}, func() error {
		u.MCP[strings.ToLower(name)] = s
		switch {
		case s.Run != "" && s.URL != "":
			return errCommandAndURL
		case s.Run == "" && s.URL == "":
			return errors.New("give `command` or `url`")
		default:
			return nil
		}
	})
}

// loopMCPServer returns one MCP server of a loop or a spec, which is appended to target. A server that has only a
// list of tools refers to the server with the same name in the user's configuration or in a list such as .mcp.json.
func loopMCPServer(target *[]run.MCPServer, name string) value {
	s := run.MCPServer{Name: strings.ToLower(name)}
	tools := constrained{list(&s.Tools, mcpToolType), notEmpty}
	keys := tableOf([]key{
		{
			name:      "command",
			value:     program{&s.Run},
			about:     "The command that starts the server, in the agent's sandbox. Do not give both `command` and `url`.",
			byDefault: "the server with this name in your configuration, or else in `.mcp.json`",
			example:   "npx db-schema-server",
		},
		{
			name:      "url",
			value:     one(&s.URL, urlType),
			about:     "The server's URL. Pawl connects to it without a credential, whatever `network` says.",
			byDefault: "none",
			example:   "https://docs.example.com/mcp",
		},
		{
			name:     "tools",
			value:    tools,
			about:    "The tools that the agent may call. `NAME: [TOOL]` is short for `NAME: {tools: [TOOL]}`.",
			required: true,
			example:  "[search]",
		},
	}).forbidding("a repository cannot give a server a credential: define the server under `mcp` in your own "+
		"configuration, and list only its `tools` here", "env", "token_env", "headers")
	return then(shortOrLong{short: tools, long: constrained{keys, notBoth("command", "url")}}, func() error {
		*target = append(*target, s)
		if s.Run != "" && s.URL != "" {
			return errCommandAndURL
		}
		if s.Tools == nil {
			return errors.New("`tools` is missing: list each tool that the agent may call")
		}
		_, err := parseName(name)
		return err
	})
}

var mcpToolType = scalarType[string]{
	name:   "tool name",
	parse:  func(s string) (string, error) { return checkPattern(s, toolPattern, "the name of one tool") },
	schema: func() *jsonschema.Schema { return textSchema(toolPattern) },
}

// mcpToolNames returns the names by which an agent calls the tools of the given servers.
func mcpToolNames(servers []run.MCPServer) []string {
	var names []string
	for _, server := range servers {
		for _, tool := range server.Tools {
			names = append(names, server.ToolName(tool))
		}
	}
	return names
}
