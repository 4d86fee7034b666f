package config

import (
	"errors"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/run"
)

// MCPServer is a server of the user's, which any loop may name.
type MCPServer struct {
	Run, URL string
	// Env names the variables that its command gets, and TokenEnv the one with its bearer token.
	Env      []string
	TokenEnv string
	// Tools, where set, are all that a loop may allow.
	Tools []string
}

// command reads a shell command, or a list of a program and its arguments.
func command(target *string) reader {
	return func(d *decoder, node ast.Node) error {
		if node.Type() != ast.SequenceType {
			return value(target, parseCommand)(d, node)
		}
		var words []string
		err := list(&words, func(word string) (string, error) { return syntax.Quote(word, syntax.LangPOSIX) })(d, node)
		if *target = strings.Join(words, " "); err == nil {
			_, err = parseCommand(*target)
		}
		return err
	}
}

var errCommandAndURL = errors.New("give `command` or `url`, not both")

// mcpServers reads a loop's servers. One that is only a list of tools is the user's.
func mcpServers(target *[]run.MCPServer) reader {
	credentials := refuseAll("a repository may give a server no credential: define the server under `mcp` in your own configuration, and list only its `tools` here",
		"env", "token_env", "headers")
	return entries(func(name string) reader {
		s := run.MCPServer{Name: strings.ToLower(name)}
		tools := list(&s.Tools, matching(toolForm, "the name of one tool"))
		return then(func(d *decoder, node ast.Node) error {
			if node.Type() != ast.MappingType {
				return tools(d, node)
			}
			return object(fields{"command": command(&s.Run), "url": value(&s.URL, ParseURL), "tools": tools}, credentials)(d, node)
		}, func() error {
			if *target = append(*target, s); s.Run != "" && s.URL != "" {
				return errCommandAndURL
			} else if s.Tools == nil {
				return errors.New("`tools` is missing: list each tool that the agent may call")
			}
			_, err := parseName(name)
			return err
		})
	})
}

// ToolNames returns what an agent calls the tools of some servers.
func ToolNames(servers []run.MCPServer) (names []string) {
	for _, server := range servers {
		for _, tool := range server.Tools {
			names = append(names, server.ToolName(tool))
		}
	}
	return names
}

func (u *User) mcpServer(name string) reader {
	var s MCPServer
	return then(object(fields{
		"command": command(&s.Run), "url": value(&s.URL, ParseURL), "tools": replacing(&s.Tools, anyText),
		"env": list(&s.Env, parseKeyVariable), "token_env": value(&s.TokenEnv, parseKeyVariable),
	}), func() error {
		if u.MCP[strings.ToLower(name)] = s; s.Run != "" && s.URL != "" {
			return errCommandAndURL
		} else if s.Run+s.URL == "" {
			return errors.New("give `command` or `url`")
		}
		return nil
	})
}

// sidecars reads them by name. Once the key is given, target is not nil.
func sidecars(target *[]run.Sidecar) reader {
	named := entries(func(name string) reader {
		s := run.Sidecar{Name: name, Timeout: time.Minute}
		return then(object(fields{
			"run": command(&s.Run), "ready": command(&s.Ready), "timeout": value(&s.Timeout, ParseDuration),
			"env": entries(func(variable string) reader {
				return scalar(func(content string) error {
					if s.Env == nil {
						s.Env = map[string]string{}
					}
					s.Env[variable] = content
					_, err := parseVariable(variable)
					return err
				})
			}),
		}), func() error {
			if *target = append(*target, s); s.Run == "" || s.Ready == "" {
				return errors.New("give `run`, and `ready`: a command that exits 0 once it serves")
			}
			return nil
		})
	})
	return func(d *decoder, node ast.Node) error {
		*target = []run.Sidecar{}
		return named(d, node)
	}
}
