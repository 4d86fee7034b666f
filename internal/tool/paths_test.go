package tool_test

import (
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/tool"
)

func TestPaths(t *testing.T) {
	set := tool.New(checkout{}, "/repo", 3000, nil)
	for input, want := range map[string]string{
		`{"file_path":"/repo/web/a.js","content":"api/b"}`: "web/a.js",
		`{"path":"../outside"}`:                            "",
		`{"cmd":"cd web&&cat <'a.js'","cwd":"./api"}`:      "cd web cat web/cat a.js web/a.js api",
	} {
		if got := strings.Join(set.Paths(run.ToolCall{Input: []byte(input)}), " "); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}
