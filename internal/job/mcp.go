package job

import (
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/mcp"
	"pawl/internal/mcplist"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// resolveServers gives a job the settings of its MCP servers.
func (b Builder) resolveServers(j *runner.Job) error {
	var err error
	if j.Servers, err = b.userServers(j.Spec.MCP); err != nil {
		return err
	}
	for _, server := range j.Spec.MCP {
		if server.URL != "" {
			j.Servers[server.Name] = mcp.UserConfig{Guard: j.Workspaces.Guard()}
		}
	}
	return nil
}

// needsList reports whether a loop only names an MCP server, and the user does not define it. The definition of such a
// server is in the repository's lists for other agents.
func (b Builder) needsList(server run.MCPServer) bool {
	_, isUsers := b.project.User.MCP[server.Name]
	return !isUsers && server.Run == "" && server.URL == ""
}

// completeServers gives a loop's MCP servers their definitions from the repository's lists for other agents.
func (b Builder) completeServers(loop *config.Loop) error {
	loop.MCP = slices.Clone(loop.MCP)
	for i, server := range loop.MCP {
		if !b.needsList(server) {
			continue
		}
		note, err := b.defineFromList(&loop.MCP[i])
		if err != nil {
			return fmt.Errorf("the MCP server %s: %w", server.Name, err)
		}
		if note != "" {
			loop.Notes = append(slices.Clip(loop.Notes), note)
		}
	}
	return nil
}

// defineFromList sets the command or the URL of a server that is in one of the repository's lists. The note tells the
// user about a part of the entry that has no effect.
func (b Builder) defineFromList(server *run.MCPServer) (note string, err error) {
	entry, err := mcplist.Find(b.project.Root, server.Name)
	if entry == nil {
		return "", err
	}
	if *server, err = entry.Define(*server); err != nil {
		return "", err
	}
	if server.URL != "" {
		if server.URL, err = config.ParseURL(server.URL); err != nil {
			return "", fmt.Errorf("%s: %w", entry.File, err)
		}
	}
	if len(entry.Headers) > 0 {
		note = fmt.Sprintf("the MCP server %s gets none of the headers in %s: if it needs a credential, define it in %s",
			server.Name, entry.File, b.session.Home.ConfigFile())
	}
	return note, nil
}

// serverListsInUse returns the repository's lists of MCP servers if the given loop, or any loop of the repository,
// takes a server from them. The lists then say where Pawl connects, so they need the protection that a loop's file has.
func (b Builder) serverListsInUse(loop config.Loop) []string {
	if slices.ContainsFunc(loop.MCP, b.needsList) {
		return mcplist.Files()
	}
	for other := range config.LoadLoops(b.project.Root) { // A loop that does not load cannot run.
		if slices.ContainsFunc(other.MCP, b.needsList) {
			return mcplist.Files()
		}
	}
	return nil
}

// UserServers returns the settings of those MCP servers that a loop mentions by name and the user defines.
// It is an error if nothing defines such a server.
func (b Builder) UserServers(wanted []run.MCPServer) (map[string]mcp.UserConfig, error) {
	loop := config.Loop{MCP: wanted}
	if err := b.completeServers(&loop); err != nil {
		return nil, err
	}
	return b.userServers(loop.MCP)
}

// userServers is like [Builder.UserServers] for the servers of a spec, which are complete.
func (b Builder) userServers(wanted []run.MCPServer) (map[string]mcp.UserConfig, error) {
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
			"and is not in .mcp.json, so define it in %[2]s:\nmcp:\n  %[1]s: {command: PROGRAM, env: [VARIABLE]}",
			wanted.Name, h.ConfigFile())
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
