package tool_test

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
	"pawl/internal/tool"
)

// checkout is a real checkout without a sandbox. The shell tool is tested through the program.
type checkout struct{ *git.Checkout }

func (checkout) Run(context.Context, sandbox.Command) (sandbox.Exit, error) {
	return sandbox.Exit{}, os.ErrInvalid
}

type toolbox struct {
	*tool.Set
	dir string
}

func newToolbox(t *testing.T, script string) toolbox {
	t.Helper()
	repo, err := git.Open(t.Context(), testenv.Repo(t, nil), testenv.Env())
	testenv.Must(t, err)
	head, err := repo.Head(t.Context())
	testenv.Must(t, err)
	state := testenv.Dir(t, map[string]string{"outside": "private"})
	store := git.OpenStore(state + "/store")
	c := store.Checkout(state+"/tree", state+"/git")
	testenv.Must(t, store.Import(t.Context(), repo, head.Commit))
	testenv.Must(t, c.Reset(t.Context(), head.Commit, nil))
	testenv.Sh(t, c.Dir, script)
	return toolbox{tool.New(checkout{c}, c.Dir, 3000, append(tool.Basic(true), tool.Ask)), c.Dir}
}

// call returns a tool's output, after "! " if it failed.
func (b toolbox) call(name, input string) string {
	result, err := b.Run(context.Background(), "1", run.ToolCall{Name: name, Input: json.RawMessage(input)})
	if err != nil {
		return "fatal: " + err.Error()
	}
	if result.Failed {
		return "! " + result.Output
	}
	return result.Output
}

// edit writes a file, edits it, and returns the tool's output and the file.
func (b toolbox) edit(t rapid.TB, content, old, replacement string) (output, after string) {
	t.Helper()
	input, _ := json.Marshal(map[string]string{"path": "f", "old": old, "new": replacement})
	if err := os.WriteFile(b.dir+"/f", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	output = b.call("edit", string(input))
	data, _ := os.ReadFile(b.dir + "/f")
	return output, string(data)
}

func TestCalls(t *testing.T) {
	b := newToolbox(t, `seq 5000 > long; mkdir src; printf 'one\r\ntwo\r\n' > src/a.go; echo two > src/b.txt; echo two > x.log; echo '*.log' > .gitignore
		printf 'two\0' > bin; mkfifo pipe; ln -s ../outside out; ln -s .. up; head -c 11000000 /dev/zero | tr '\0' x > huge`)
	for _, c := range [][3]string{
		{"read", `{"path":"long","offset":3,"limit":2}`, "3\n4\n[more follows: read on with offset 5]"},
		{"read", `{"path":"long"}`, "1\n…\n777\n[more follows: read on with offset 778]"},
		{"read", `{"path":"long","offset":5001}`, "! long has only 5000 lines"},
		{"read", `{"path":"huge"}`, "xxx…x[… the line goes on]\n"},
		{"read", `{"path":"` + b.dir + `/src"}`, "a.go\nb.txt\n"},
		{"read", `{"path":"bin"}`, "! bin is binary…"},
		{"read", `{"path":"pipe"}`, "! pipe is not a regular file"},
		{"read", `{"path":"absent"}`, "! absent: no such file or directory"},
		{"read", `{"path":"../outside"}`, "! ../outside is outside the repository…"},
		{"read", `{"path":"/etc/passwd"}`, "! /etc/passwd is outside the repository…"},
		{"read", `{"path":"out"}`, "! out: path escapes…"},
		{"read", `{"path":7}`, "! the input does not fit…"},
		{"search", `{"pattern":"^two$|private"}`, "src/a.go:2:two\nsrc/b.txt:1:two\n"},
		{"search", `{"pattern":"two","glob":"*.go"}`, "src/a.go:2:two\n"},
		{"search", `{"pattern":"two","path":"x.log"}`, "x.log:1:two\n"},
		{"search", `{"pattern":"1","path":"src"}`, "no matches"},
		{"search", `{"pattern":"1"}`, "long:1:1\n…[there may be more: narrow the search]"},
		{"search", `{"pattern":"("}`, "! error parsing regexp…"},
		{"write", `{"path":"new/dir/f","content":""}`, "wrote 0 bytes to new/dir/f"},
		{"write", `{"path":"long"}`, `! write needs "content"`},
		{"write", `{"path":"out","content":"x"}`, "! out: path escapes…"},
		{"write", `{"path":"up/planted","content":"x"}`, "! up…escapes…"},
		{"write", `{"path":"pipe","content":"x"}`, "! pipe…"},
		{"edit", `{"path":"huge","old":"x","new":"y"}`, "! huge is larger than the limit of 10 MiB"},
		{"shell", `{"command":"true"}`, "fatal: invalid argument"},
		{"rm", `{}`, `! there is no tool "rm" in this run`},
	} {
		got := b.call(c[0], c[1])
		if !elides(c[2], got) {
			t.Errorf("%s %s\n got: %.300q\nwant: %q", c[0], c[1], got, c[2])
		}
	}
	if got := testenv.Sh(t, b.dir, "cat ../outside; ls .."); got != "privategit\noutside\nstore\ntree" {
		t.Errorf("outside the checkout: %q", got)
	}
}

// elides reports whether pattern is s with each … standing for any text.
func elides(pattern, s string) bool {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + `$`).MatchString(s)
}

func TestEdit(t *testing.T) {
	b := newToolbox(t, "true")
	for name, c := range map[string]struct{ content, old, replacement, want, output string }{
		"each line keeps its ending": {"a\r\nb\nc\r\nd", "a\nb\nc\n", "A\nB\nC\n", "A\r\nB\nC\r\nd", "edited f at line 1"},
		"an inserted line":           {"a\r\nb\nc\r\n", "a\nb\nc", "a\nnew\nb\nc", "a\r\nnew\r\nb\nc\r\n", "…"},
		"a deleted line":             {"a\r\nb\nc\r\n", "a\nb\nc\n", "a\nc\n", "a\r\nc\r\n", "…"},
		"a line that is split":       {"x\na b\r\n", "a b", "a\nb", "x\na\r\nb\r\n", "edited f at line 2"},
		"CRLF offered for LF":        {"a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n", "…"},
		"a match from a line ending": {"a\r\nb\r\n", "\nb", "", "a\r\n", "…"},
		"a BOM and Latin-1":          {"\uFEFFcaf\xe9 x \t\r", "x", "$1", "\uFEFFcaf\xe9 $1 \t\r", "…"},
		"spaces offered for a tab":   {"if a {\n\treturn b\n}\n", "if a {\n    return b", "x", "", "! …not found…\n1: if·a·{\n2: →return·b"},
		"nothing like it":            {"a\n", "zzz", "x", "", "! …Nothing like it…"},
		"twice":                      {"aa\nb\naa", "aa", "x", "", "! …line 1 and again at line 3…"},
		"overlapping":                {"aaa", "aa", "x", "", "! …again…"},
		"empty":                      {"a", "", "x", "", "! …use write"},
		"no change":                  {"a", "a", "a", "", "! …the same"},
	} {
		if output, got := b.edit(t, c.content, c.old, c.replacement); got != cmp.Or(c.want, c.content) || !elides(c.output, output) {
			t.Errorf("%s: the file is %q, and the output %q", name, got, output)
		}
	}
}

func TestAnEditChangesOnlyTheMatchedBytes(t *testing.T) {
	b := newToolbox(t, "true")
	bytesOf := func(alphabet ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOf(rapid.SampledFrom(alphabet)), func(parts []string) string { return strings.Join(parts, "") })
	}
	anything, lines := bytesOf("a", " ", "\t", "\n", "\r\n", "\r", "\xff", "é", "\uFEFF"), bytesOf("a", "b", "\n", "\r\n")
	toLF := strings.NewReplacer("\r\n", "\n").Replace
	rapid.Check(t, func(t *rapid.T) {
		before, after := anything.Draw(t, "before"), anything.Draw(t, "after")
		old, replacement := "<"+lines.Draw(t, "old")+">", "["+lines.Draw(t, "new")+"]"
		_, got := b.edit(t, before+old+after, toLF(old), replacement)
		rest, head := strings.CutPrefix(got, before)
		middle, tail := strings.CutSuffix(rest, after)
		if !head || !tail || toLF(middle) != toLF(replacement) {
			t.Fatalf("got %q", got)
		}
	})
}
