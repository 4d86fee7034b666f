package subagent_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/subagent"
	"pawl/internal/testenv"
)

var (
	servers   = []run.MCPServer{{Name: "notes", Tools: []string{"get", "put"}}}
	available = []string{"read", "search", "shell", "edit", "write", "notes__get", "notes__put"}
)

func apply(t *testing.T, path, header string, declared run.Subagent) (run.Subagent, []string) {
	t.Helper()
	file, err := subagent.Find(testenv.Dir(t, map[string]string{path: "---\n" + header + "\n---\nReview.\n"}), "a")
	if file == nil {
		t.Fatalf("%s was not found: %v", path, err)
	}
	return file.Apply(declared, available, servers)
}

func TestAFileOnlyTakesToolsAway(t *testing.T) {
	const claude, copilot = ".claude/agents/a.md", ".github/agents/a.agent.md"
	for _, c := range []struct {
		path, header string
		declared     []string
		want         string
	}{
		{claude, "tools:", nil, "all"},
		{claude, "tools: All tools", nil, "all"},
		{claude, "tools: []", nil, ""},
		{claude, "tools: Read, Grep", nil, "read search"},
		{claude, "description: Use: it\ntools: Read Glob WebFetch", nil, "read search"},
		{claude, "tools: Read, Write, Bash", []string{"read", "search"}, "read"},
		{claude, "tools: '*'", []string{"read"}, "read"},
		{claude, "tools: Read, Bash(git diff:*)", nil, "read"},
		{claude, "tools: {Read: true}", nil, ""},
		{claude, "tools: [mcp__notes__get, mcp__other__get, Task]", nil, "notes__get"},
		{claude, "disallowedTools: Write, Edit, Bash(rm *), mcp__notes", nil, "read search"},
		{claude, "permissionMode: plan\ntools: Read, Edit", nil, "read"},
		{claude, "allowed-tools: Read", nil, "read"},
		{copilot, "tools: ['search/codebase', 'edit/editFiles']", nil, "read search edit write"},
		{copilot, "tools: ['notes/*']", nil, "notes__get notes__put"},
		{copilot, "tools: [github/search, execute]", nil, "shell"},
		{".cursor/agents/a.md", "readonly: true", nil, "read search shell notes__get notes__put"},
		{".gemini/agents/a.md", "tools:\n  - read_file\n  - grep_search", nil, "read search"},
	} {
		agent, _ := apply(t, c.path, c.header, run.Subagent{Tools: c.declared})
		got := strings.Join(agent.Tools, " ")
		if agent.Tools == nil {
			got = "all"
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.header, got, c.want)
		}
	}
}

func TestAFileCannotRaiseACost(t *testing.T) {
	for turns, want := range map[int]int{5: 5, 500: 20} {
		header := fmt.Sprint("name: A\ndescription: Reviews.\nmodel: dear/model\neffort: max\nmaxTurns: ", turns)
		agent, notes := apply(t, ".claude/agents/team/other.md", header, run.Subagent{Steps: 20})
		if agent.Steps != want || agent.Model != "" || agent.Effort != "" || agent.Instructions != "Reviews.\n\nReview." {
			t.Errorf("got %+v", agent)
		}
		if len(notes) != 1 || !strings.Contains(notes[0], "dear/model") {
			t.Errorf("the notes are %q", notes)
		}
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{
		"private.md":                  "Private.",
		"repo/.claude/agents/open.md": "---\ntools: Read\nReview.",
	})
	testenv.Must(t, os.Symlink("../../../private.md", dir+"/repo/.claude/agents/link.md"))
	for name, want := range map[string]string{"link": "escapes", "open": "does not end", "absent": "<nil>"} {
		if file, err := subagent.Find(dir+"/repo", name); file != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %+v, %v, want %q", name, file, err, want)
		}
	}
}
