// Package subagent reads the subagents that a repository defines for Claude Code, Copilot, Cursor and Gemini CLI.
//
// Such a file gives a subagent its instructions, and may take tools and steps away from it. It cannot add anything:
// its model, permissions, hooks and MCP servers have no effect.
package subagent

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/frontmatter"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	maxFileBytes = 256 << 10
	copilotDir   = ".github/agents"
)

// Dirs returns the directories that hold subagents, in order of precedence.
func Dirs() []string {
	return []string{".claude/agents", copilotDir, ".cursor/agents", ".gemini/agents"}
}

// IsFile reports whether a path from the repository's root is that of a subagent's definition.
func IsFile(name string) bool {
	contains := func(dir string) bool { return strings.HasPrefix(name, dir+"/") }
	return strings.EqualFold(path.Ext(name), ".md") && slices.ContainsFunc(Dirs(), contains)
}

// File is the definition of a subagent.
type File struct {
	// Path is relative to the repository's root.
	Path   string
	fields frontmatter.Fields
	body   string
}

// Find returns the file under root that defines the named subagent, or nil if there is none. The name is the one in the
// file's front matter, or else the file's own name. Find follows no link out of root.
func Find(root, name string) (*File, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	var (
		byFileName *File
		readErr    error
	)
	for _, candidate := range markdownFiles(dir.FS()) {
		file, err := read(dir, candidate)
		if err == nil && strings.EqualFold(file.fields.String("name"), name) {
			return file, nil
		}
		stem := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path.Base(candidate)), ".md"), ".agent")
		if strings.EqualFold(stem, name) && byFileName == nil && readErr == nil {
			byFileName, readErr = file, err
		}
	}
	return byFileName, readErr
}

func markdownFiles(root fs.FS) []string {
	var files []string
	for _, dir := range Dirs() {
		// A directory that is missing or unreadable defines no subagent.
		_ = fs.WalkDir(root, dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && IsFile(name) {
				files = append(files, name)
			}
			return nil
		})
	}
	return files
}

func read(root *os.Root, name string) (*File, error) {
	data, err := disk.ReadFile(root.OpenFile, name, maxFileBytes)
	if err != nil {
		return nil, err
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	fields, body, err := frontmatter.Read(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &File{Path: name, fields: fields, body: body}, nil
}

// Apply returns agent with the file's instructions and restrictions. available lists the tools that a subagent of the
// run can have, and servers are the run's MCP servers. The notes tell the user where the file has no effect.
func (f *File) Apply(agent run.Subagent, available []string, servers []run.MCPServer) (run.Subagent, []string) {
	// The parent chooses among its subagents by the first line of their instructions.
	const summaryWidth = 200
	agent.Instructions = strings.TrimSpace(text.FirstLine(f.fields.String("description"), summaryWidth) + "\n\n" + f.body)
	if turns, err := strconv.Atoi(f.fields.String("maxTurns")); err == nil && turns > 0 {
		agent.Steps = min(agent.Steps, turns)
	}

	names := toolNames{available: available, servers: servers, copilot: strings.HasPrefix(f.Path, copilotDir+"/")}
	allowed, unmatched := f.allowedTools(names)
	tools := agent.Tools
	if tools == nil {
		tools = available
	}
	// A tool that does not exist stays in the list, so that the check of the subagent reports it.
	isForbidden := func(tool string) bool { return slices.Contains(available, tool) && !slices.Contains(allowed, tool) }
	if slices.ContainsFunc(tools, isForbidden) {
		agent.Tools = slices.DeleteFunc(slices.Clone(tools), isForbidden)
	}

	var notes []string
	if unmatched != nil {
		notes = append(notes, fmt.Sprintf("%s lists tools that this run has no equivalent of: %s",
			f.Path, text.List(unmatched)))
	}
	if f.fields.Has("hooks") {
		notes = append(notes, f.Path+" has hooks, which Pawl does not run")
	}
	if model := cmp.Or(f.fields.String("model"), "inherit"); model != "inherit" && agent.Model == "" {
		notes = append(notes, fmt.Sprintf("%s asks for the model %s, but gets the run's: to change that, set `model` "+
			"under `subagents`", f.Path, text.FirstLine(model, 60)))
	}
	return agent, notes
}

// allowedTools returns the available tools that the file allows, and the entries of its list that match no tool.
func (f *File) allowedTools(names toolNames) (allowed, unmatched []string) {
	allowed = slices.Clone(names.available)
	key := "tools"
	if !f.fields.Has(key) {
		key = "allowed-tools"
	}
	if f.fields.Has(key) {
		allowed = nil
		for _, entry := range entries(f.fields.List(key)) {
			// Pawl cannot limit a tool to some inputs, as in Bash(git diff:*), so such an entry matches nothing.
			tools := names.match(entry)
			if tools == nil {
				unmatched = append(unmatched, entry)
			}
			allowed = append(allowed, tools...)
		}
	}
	var denied []string
	for _, entry := range entries(f.fields.List("disallowedTools")) {
		name, _, _ := strings.Cut(entry, "(")
		denied = append(denied, names.match(name)...)
	}
	if f.fields.Bool("readonly") || f.fields.String("permissionMode") == "plan" {
		denied = append(denied, "edit", "write")
	}
	return slices.DeleteFunc(allowed, func(tool string) bool { return slices.Contains(denied, tool) }), unmatched
}
