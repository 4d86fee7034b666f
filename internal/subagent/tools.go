package subagent

import (
	"regexp"
	"slices"
	"strings"

	"pawl/internal/run"
)

// otherNames lists, for each of Pawl's tools, the names that other agents have for it, in lower case and without
// underscores.
var otherNames = map[string][]string{
	"read":   {"read", "view", "ls", "notebookread", "readfile", "readmanyfiles", "listdirectory"},
	"search": {"search", "grep", "glob", "codebase", "grepsearch", "searchfilecontent", "textsearch", "filesearch"},
	"shell":  {"shell", "bash", "execute", "runshellcommand", "runcommands", "runinterminal", "terminalcommand"},
	"edit":   {"edit", "multiedit", "replace", "editfiles"},
	"write":  {"write", "writefile", "createfile"},
	"skill":  {"skill", "activateskill"},
}

var (
	// entry matches the name of a tool, with any inputs in parentheses.
	entry = regexp.MustCompile(`[^\s(]+(?:\([^)]*\)?)?`)
	// toolSet matches the name of one of Copilot's sets of tools, as in "edit/editFiles".
	toolSet = regexp.MustCompile(`^(?:read|search|execute|edit|runcommands)/`)
)

// entries splits items that list several tools with spaces between them.
func entries(items []string) []string {
	if len(items) == 1 && strings.EqualFold(items[0], "all tools") {
		return []string{"*"}
	}
	return entry.FindAllString(strings.Join(items, " "), -1)
}

// toolNames translates other agents' names for tools.
type toolNames struct {
	available []string
	servers   []run.MCPServer
	// copilot means that the names are Copilot's, whose tools to edit also create files, and to search also read them.
	copilot bool
}

// match returns the tools that a name stands for.
func (n toolNames) match(name string) []string {
	name = strings.ToLower(name)
	if name == "*" || name == "all" {
		return n.available
	}
	plain := strings.ReplaceAll(toolSet.ReplaceAllString(name, ""), "_", "")
	for tool, names := range otherNames {
		switch {
		case !slices.Contains(names, plain):
		case n.copilot && tool == "edit":
			return []string{"edit", "write"}
		case n.copilot && tool == "search":
			return []string{"search", "read"}
		default:
			return []string{tool}
		}
	}
	return n.matchMCP(name)
}

// matchMCP returns the MCP tools that a name stands for: one tool, or all the tools of a server.
func (n toolNames) matchMCP(name string) []string {
	var tools []string
	for _, server := range n.servers {
		for _, tool := range server.Tools {
			lower := strings.ToLower(tool)
			forms := []string{"mcp__*", "mcp_*", "mcp__" + server.Name}
			for _, prefix := range []string{"mcp__" + server.Name + "__", "mcp_" + server.Name + "_", server.Name + "/"} {
				forms = append(forms, prefix+"*", prefix+lower)
			}
			if slices.Contains(forms, name) {
				tools = append(tools, server.ToolName(tool))
			}
		}
	}
	return tools
}
