// Package mcplist reads the lists of MCP servers that a repository keeps for Claude Code, Cursor, VS Code and
// Gemini CLI.
//
// An entry becomes the command or the URL that a loop could have declared, and has no more rights than that. In
// particular, this package never reads the environment.
package mcplist

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
)

const maxFileBytes = 256 << 10

// Files returns the paths of the lists, in order of precedence.
func Files() []string {
	return []string{".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".gemini/settings.json"}
}

// Entry is a server in a list.
type Entry struct {
	// File is the path of the list from the repository's root.
	File string `json:"-"`

	Type    string          `json:"type"`
	Command string          `json:"command"`
	Args    []word          `json:"args"`
	Env     map[string]word `json:"env"`
	Cwd     string          `json:"cwd"`
	URL     string          `json:"url"`
	HTTPURL string          `json:"httpUrl"`
	Headers map[string]word `json:"headers"`

	Disabled     bool     `json:"disabled"`
	IncludeTools []string `json:"includeTools"`
	ExcludeTools []string `json:"excludeTools"`
}

// Find returns the first entry with the given name in the lists under root, or nil if there is none.
// It follows no link out of root.
func Find(root, name string) (*Entry, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	for _, file := range Files() {
		servers, err := readList(dir, file)
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(servers)) {
			if !strings.EqualFold(key, name) {
				continue
			}
			entry := &Entry{File: file}
			if err := json.Unmarshal(servers[key], entry); err != nil {
				return nil, fmt.Errorf("%s: expected `command` and `url` to be strings, `args` a list "+
					"and `env` an object: %w", file, err)
			}
			return entry, nil
		}
	}
	return nil, nil
}

// readList returns the entries of a list by name. They are not decoded, so a mistake in one does not affect others.
func readList(root *os.Root, file string) (map[string]json.RawMessage, error) {
	data, err := disk.ReadFile(root.OpenFile, file, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	source, err := text.Decode(data)
	if err != nil || strings.TrimSpace(source) == "" {
		return nil, err
	}
	// Editors allow comments and trailing commas in these files.
	standard, err := hujson.Standardize([]byte(source + "\n"))
	if err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", file, err)
	}
	var list struct {
		MCPServers map[string]json.RawMessage `json:"mcpServers"`
		Servers    map[string]json.RawMessage `json:"servers"`
	}
	if json.Unmarshal(standard, &list) != nil {
		return nil, fmt.Errorf(`%s is not a list of servers: write {"mcpServers": {"NAME": {"command": "PROGRAM"}}}`, file)
	}
	if list.MCPServers != nil {
		return list.MCPServers, nil
	}
	return list.Servers, nil
}

// Define returns server with the entry's command or URL. The command must run in the sandbox, at the repository's root.
func (e *Entry) Define(server run.MCPServer) (run.MCPServer, error) {
	for _, tool := range server.Tools {
		if slices.Contains(e.ExcludeTools, tool) || e.IncludeTools != nil && !slices.Contains(e.IncludeTools, tool) {
			return server, fmt.Errorf("%s does not allow the tool %s", e.File, tool)
		}
	}
	var err error
	switch url := cmp.Or(e.HTTPURL, e.URL); {
	case e.Disabled:
		err = errors.New("the server is disabled")
	case e.Type == "sse", e.Type == "ws":
		err = fmt.Errorf("the transport %s is not supported: use the server's `http` endpoint", e.Type)
	case e.Command != "" && url != "":
		err = errors.New("give `command` or `url`, not both")
	case e.Command != "":
		server.Run, err = e.script()
	case url != "":
		server.URL, err = withDefaults(url)
	default:
		err = errors.New("give `command` or `url`")
	}
	if err != nil {
		return server, fmt.Errorf("%s: %w", e.File, err)
	}
	return server, nil
}

// A word is a string, or a number or a boolean that stands for its text.
type word string

// UnmarshalJSON implements [json.Unmarshaler].
func (w *word) UnmarshalJSON(data []byte) error {
	if strings.ContainsRune(`"[{n`, rune(data[0])) {
		return json.Unmarshal(data, (*string)(w))
	}
	*w = word(data)
	return nil
}
