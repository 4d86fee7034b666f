package mcplist_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"pawl/internal/mcplist"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func define(root string) (run.MCPServer, error) {
	entry, err := mcplist.Find(root, "notes")
	if entry == nil {
		return run.MCPServer{}, err
	}
	return entry.Define(run.MCPServer{Name: "notes", Tools: []string{"get"}})
}

func list(entry string) string { return `{"mcpServers": {"other": 7, "Notes": ` + entry + `}}` }

func TestTheShellSeesTheWordsOfTheEntry(t *testing.T) {
	t.Setenv("SECRET", "the user's")
	for entry, want := range map[string]string{
		`{"command": "printf", "args": ["%s|", "a b", "", 7]}`:                                  "a b||7|",
		`{"command": "printf", "args": ["%s", "$(id) \\ \" ' ` + "`id`" + ` *"]}`:               "$(id) \\ \" ' `id` *",
		`{"command": "printf", "args": ["%s|", "${SECRET}", "${env:GRANTED}", "${NONE:-a b}"]}`: "|granted|a b|",
		`{"command": "printenv", "args": ["A", "B"], "env": {"A": "<${SECRET}>", "B": true}}`:   "<>\ntrue\n",
		`{"command": "cat", "args": ["f", "${workspaceFolder}/sub/f"], "cwd": "sub"}`:           "texttext",
		`{"command": "echo a; b"}`: "a; b\n",
	} {
		dir := testenv.Dir(t, map[string]string{".mcp.json": list(entry), "sub/f": "text"})
		server, err := define(dir)
		testenv.Must(t, err)
		cmd := exec.CommandContext(t.Context(), "sh", "-c", server.Run)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GRANTED=granted"}
		if got, err := cmd.Output(); string(got) != want {
			t.Errorf("%s: got %q, %v, want %q", server.Run, got, err, want)
		}
	}
}

func TestLists(t *testing.T) {
	t.Setenv("SECRET", "the user's")
	for _, c := range [][3]string{
		{".mcp.json", list(`{"type": "http", "url": "${SECRET:-https://a.test}/mcp"}`), "https://a.test/mcp"},
		{".cursor/mcp.json", "\ufeff" + list(`{"url": "https://a.test"}`) + "\r\n", "https://a.test"},
		{".vscode/mcp.json", `{"servers": {/* c */ "notes": {"url": "https://a.test",},}} // c`, "https://a.test"},
		{".gemini/settings.json", list(`{"httpUrl": "https://a.test", "includeTools": ["get"]}`), "https://a.test"},
		{".gemini/settings.json", list(`{"command": "a", "excludeTools": ["get"]}`), "does not allow the tool get"},
		{".gemini/settings.json", list(`{"command": "a", "includeTools": []}`), "does not allow the tool get"},
		{".mcp.json", list(`{"url": "https://a.test/?key=${SECRET}"}`), `cannot have a value for "${SECRET}"`},
		{".mcp.json", list(`{"command": "a", "args": ["${input:key}"]}`), "cannot have a value"},
		{".mcp.json", list(`{"command": "a", "args": ["${A:-$(id)}"]}`), "cannot have a value"},
		{".mcp.json", list(`{"command": "a", "env": {"a;b": ""}}`), "not the name of"},
		{".mcp.json", list(`{"command": "a", "disabled": true}`), "disabled"},
		{".mcp.json", list(`{"command": "a", "args": "b"}`), "`args` a list"},
		{".mcp.json", list(`{"type": "sse", "url": "https://a.test"}`), "sse is not supported"},
		{".mcp.json", list(`{}`), "give `command` or `url`"},
		{".mcp.json", "{\n]", ".mcp.json is not JSON: hujson: line 2"},
		{".mcp.json", "[]", "not a list of servers"},
	} {
		server, err := define(testenv.Dir(t, map[string]string{c[0]: c[1]}))
		if err == nil && server.URL != c[2] || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %+v, %v, want %q", c[1], server, err, c[2])
		}
	}
}

func TestAListCannotBeALinkOutOfTheRepository(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{"private.json": list(`{"command": "a"}`), "repo/README": ""})
	testenv.Must(t, os.Symlink("../private.json", dir+"/repo/.mcp.json"))
	if server, err := define(dir + "/repo"); err == nil {
		t.Errorf("got %+v", server)
	}
}
