package job

import (
	"fmt"
	"slices"
	"strings"

	"pawl/internal/mcp"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// resolveServers gives a job the settings of its MCP servers.
func (b Builder) resolveServers(j *runner.Job) error {
	var err error
	if j.Servers, err = b.UserServers(j.Spec.MCP); err != nil {
		return err
	}
	for _, server := range j.Spec.MCP {
		if server.URL != "" {
			j.Servers[server.Name] = mcp.UserConfig{Guard: j.Workspaces.Guard()}
		}
	}
	return nil
}

// UserServers returns the settings of those MCP servers that a loop mentions by name and the user defines.
func (b Builder) UserServers(wanted []run.MCPServer) (map[string]mcp.UserConfig, error) {
	servers := map[string]mcp.UserConfig{}
	for _, server := range wanted {
		// A server that the repository defines gets nothing from a server of the same name that the user defines.
		if server.Run != "" || server.URL != "" {
			continue
		}
		settings, err := b.userServer(server)
		if err != nil {
			return nil, err
		}
		servers[server.Name] = settings
	}
	return servers, nil
}

func (b Builder) userServer(wanted run.MCPServer) (mcp.UserConfig, error) {
	h := b.session.Home
	defined, ok := b.project.User.MCP[wanted.Name]
	if !ok {
		return mcp.UserConfig{}, fmt.Errorf("the MCP server %[1]s has neither `command` nor `url`, "+
			"so define it in %[2]s:\nmcp:\n  %[1]s: {command: PROGRAM, env: [VARIABLE]}", wanted.Name, h.ConfigFile())
	}
	for _, name := range wanted.Tools {
		if defined.Tools != nil && !slices.Contains(defined.Tools, name) {
			return mcp.UserConfig{}, fmt.Errorf("%s does not allow the tool %s of the MCP server %s",
				h.ConfigFile(), name, wanted.Name)
		}
	}
	settings := mcp.UserConfig{
		Run:   defined.Run,
		URL:   defined.URL,
		Token: strings.TrimSpace(h.Env[defined.TokenEnv]),
		Env:   []string{"PATH=" + h.Env["PATH"], "HOME=" + h.Env["HOME"]},
	}
	for _, name := range append(slices.Clip(defined.Env), defined.TokenEnv) {
		if name == "" {
			continue
		}
		if h.Env[name] == "" {
			return mcp.UserConfig{}, provider.MissingKeyError{Owner: "the MCP server " + wanted.Name, Variable: name}
		}
		settings.Env = append(settings.Env, name+"="+h.Env[name])
	}
	return settings, nil
}
