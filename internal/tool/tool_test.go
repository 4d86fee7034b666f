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
	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/secret"
	"pawl/internal/testenv"
	"pawl/internal/tool"
)

// checkout is a real checkout without a sandbox. The tools that run commands are tested through the program.
type checkout struct{ *git.Checkout }

func (checkout) Run(context.Context, sandbox.Command) (sandbox.Exit, error) {
	return sandbox.Exit{}, os.ErrInvalid
}

func (checkout) Home() string { return "" }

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

// call returns a tool's output, prefixed with "! " if the call failed.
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
	b := newToolbox(t, `seq 5000 > long; mkdir src; printf 'one\r\ntwo\r\n' > src/a.go; echo two > src/b.txt
		echo two > x.log; echo '*.log' > .gitignore; printf 'two\0' > bin; mkfifo pipe; ln -s ../outside out; ln -s .. up
		head -c 11000000 /dev/zero | tr '\0' x > huge`)
	for _, c := range [][3]string{
		{"read", `{"path":"long","offset":3,"limit":2}`, "3\t3\n4\t4\n[more follows: read on with offset 5]"},
		{"read", `{"path":"long"}`, "1\t1\n…\n402\t402\n[more follows: read on with offset 403]"},
		{"read", `{"path":"long","offset":5001}`, "! long has only 5000 lines"},
		{"read", `{"path":"huge"}`, "1\txxx…x[… the line continues]\n"},
		{"read", `{"path":"` + b.dir + `/src"}`, "a.go\nb.txt\n"},
		{"read", `{"path":"bin"}`, "! bin is binary…"},
		{"read", `{"path":"pipe"}`, "! pipe is not a regular file"},
		{"read", `{"path":"absent"}`, "! absent: no such file or directory"},
		// Only a command may read outside the checkout, and none runs here.
		{"read", `{"path":"../outside"}`, "fatal: invalid argument"},
		{"read", `{"path":"` + b.dir + `/../outside"}`, "fatal: invalid argument"},
		{"read", `{"path":"out"}`, "fatal: invalid argument"},
		{"read", `{"path":"up/outside"}`, "fatal: invalid argument"},
		{"read", `{"path":[7]}`, "! the input does not fit…"},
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
		{"write", `{"path":"$TMPDIR/x","content":"x"}`, "! $TMPDIR/x is outside the repository…use shell"},
		{"write", `{"path":"~/x","content":"x"}`, "! ~/x is outside the repository…"},
		{"search", `{"pattern":"private","path":".."}`, "! .. is outside the repository…"},
		{"write", `{"path":"pipe","content":"x"}`, "! pipe…"},
		{"edit", `{"path":"huge","old":"x","new":"y"}`, "! huge is larger than the limit of 10 MiB"},
		{"shell", `{"command":"true"}`, "fatal: invalid argument"},
		{"rm", `{}`, `! there is no tool "rm" in this run. The tools are: read, search, shell, edit, write, ask_human`},
		// Other names for tools and arguments.
		{"Read", `{"file_path":"long","start_line":5000}`, "5000\t5000\n"},
		{"read_file", `{"filePath":"src/b.txt","path":"src/b.txt","limit":null}`, "1\ttwo\n"},
		{"read", `{"path":"long","file_path":"src/b.txt"}`, `! "path" is given twice…`},
		{"Grep", `{"pattern":"two","include":"*.go","-n":true}`, "[ignored…no such argument: -n]\nsrc/a.go:2:two\n"},
		{"write_file", `{"file_path":"w","file_text":"a <a>","description":"Make w"}`, "wrote 5 bytes to w"},
		{
			"Edit", `{"file_path":"w","old_string":"a","new_string":"b","replace_all":true}`,
			"edited w in 2 places, the first at line 1",
		},
		{"str_replace", `{"path":"w","old_str":"b <","new_str":"c <"}`, "edited w at line 1"},
		{"edit", `{"path":"w","oldText":"c","newText":"` + secret.Mark + `"}`, "! not run…"},
		{"read", `{"path":"w"}`, "1\tc <b>"},
		{"Bash", `{"cmd":"true"}`, "fatal: invalid argument"},
		{"AskHuman", `{"question":"Why?"}`, `! there is no tool "AskHuman"…`},
	} {
		got := b.call(c[0], c[1])
		if !matches(c[2], got) {
			t.Errorf("%s %s\n got: %.300q\nwant: %q", c[0], c[1], got, c[2])
		}
	}
	if got := testenv.Sh(t, b.dir, "cat ../outside; ls .."); got != "privategit\noutside\nstore\ntree" {
		t.Errorf("outside the checkout: %q", got)
	}
}

// matches reports whether s matches pattern, in which each … stands for any text.
func matches(pattern, s string) bool {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + `$`).MatchString(s)
}

func TestEdit(t *testing.T) {
	b := newToolbox(t, "true")
	for _, c := range []struct{ name, content, old, replacement, want, output string }{
		{"each line keeps its ending", "a\r\nb\nc\r\nd", "a\nb\nc\n", "A\nB\nC\n", "A\r\nB\nC\r\nd", "edited f at line 1"},
		{"an inserted line", "a\r\nb\nc\r\n", "a\nb\nc", "a\nnew\nb\nc", "a\r\nnew\r\nb\nc\r\n", "…"},
		{"a deleted line", "a\r\nb\nc\r\n", "a\nb\nc\n", "a\nc\n", "a\r\nc\r\n", "…"},
		{"a line that is split", "x\na b\r\n", "a b", "a\nb", "x\na\r\nb\r\n", "edited f at line 2"},
		{"CRLF offered for LF", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n", "…"},
		{"a match from a line ending", "a\r\nb\r\n", "\nb", "", "a\r\n", "…"},
		{"a BOM and Latin-1", "\uFEFFcaf\xe9 x \t\r", "x", "$1", "\uFEFFcaf\xe9 $1 \t\r", "…"},
		{
			"spaces offered for a tab", "if a {\n\treturn b\n}\n", "if a {\n    return b", "x",
			"", "! …not found…\n1: if·a·{\n2: →return·b",
		},
		{
			"trailing spaces in the file", "x \na  \r\nb\t\nc \n", "a\nb\nc", "a\nB\nc",
			"x \na  \r\nB\t\nc \n", "edited f at line 2, where…",
		},
		{"trailing spaces in old", "a\nb\nc\n", "a \nb ", "x\ny", "x\ny\nc\n", "edited f at line 1, where…"},
		{
			"curly quotes", "‘z’\ns = 'It’s' + x – “y”\n", "'It's' + x - \"y\"", "'It's' + w - \"y\"",
			"‘z’\ns = 'It’s' + w – “y”\n", "…",
		},
		{"curly quotes in old", "say(\"a\")", "say(“a”)", "say(“b”)", "say(\"b\")", "…"},
		{"a line inserted loosely", "“a” \n“b”\n", "\"a\"\n\"b\"", "\"a\"\n\"n\"\n\"b\"", "“a” \n\"n\"\n“b”\n", "…"},
		{"a no-break space", "\xff a\u00a0b c", "a b c", "a b d", "\xff a\u00a0b d", "…"},
		{"an exact match wins", "“a” \"a\"", "\"a\"", "b", "“a” b", "edited f at line 1"},
		{"twice, loosely", "“a”\n„a”", "\"a\"", "b", "", "! …line 1 and again at line 2…"},
		{"a loose match with no effect", "a\nb\n", "a \nb", "a\nb", "", "! …has new already…"},
		{"only blanks", "a\nb", " \n", "x", "", "! …not found…"},
		{
			"a guess", "1\n2\n3\n4\nsum(a, b):\n  a + b\n7\n8\n9\n", "sum(b, a)", "x",
			"", "! …around it:\n2: 2\n3: 3\n4: 4\n5: sum(a, b):\n6:   a + b\n7: 7\n8: 8",
		},
		{"nothing like it", "a\n", "zzz", "x", "", "! …Nothing like it…"},
		{"twice", "aa\nb\naa", "aa", "x", "", "! …line 1 and again at line 3…"},
		{"overlapping", "aaa", "aa", "x", "", "! …again…"},
		{"empty", "a", "", "x", "", "! …use write"},
		{"no change", "a", "a", "a", "", "! …the same"},
	} {
		output, got := b.edit(t, c.content, c.old, c.replacement)
		if got != cmp.Or(c.want, c.content) || !matches(c.output, output) {
			t.Errorf("%s: the file is %q, and the output %q", c.name, got, output)
		}
	}
}

func TestReplaceAll(t *testing.T) {
	b := newToolbox(t, "true")
	for name, c := range map[string]struct{ content, old, replacement, want, output string }{
		"mixed endings": {`a\r\nb a\na`, "a", `x\ny`, "x\r\ny\r\nb x\ny\nx\ny", "edited f in 3 places, the first at line 1"},
		"overlapping":   {"aaa", "aa", "b", "ba", "edited f at line 1"},
		"loosely":       {`“a” \n„a”`, `\"a\"`, `\"b\"`, "“b” \n„b”", "edited f in 2 places…"},
		"too many":      {strings.Repeat("a", 1001), "a", "b", strings.Repeat("a", 1001), "! …too often…"},
	} {
		testenv.Sh(t, b.dir, "printf '"+c.content+"' > f")
		output := b.call("edit", `{"path":"f","old":"`+c.old+`","new":"`+c.replacement+`","replace_all":true}`)
		if got, err := os.ReadFile(b.dir + "/f"); err != nil || string(got) != c.want || !matches(c.output, output) {
			t.Errorf("%s: the file is %q, and the output %q", name, got, output)
		}
	}
}

func TestAnAliasReachesOnlyAToolOfTheSet(t *testing.T) {
	runCustom := func(context.Context, json.RawMessage) (string, error) { return "own", nil }
	custom := tool.Custom(model.Tool{Name: "grep"}, runCustom)
	b := toolbox{Set: tool.New(checkout{}, t.TempDir(), 3000, append(tool.Basic(false), custom))}
	if got := b.call("grep", `{"pattern":"a"}`); got != "own" {
		t.Errorf("an alias outranks a tool's own name: %q", got)
	}
	if got := b.call("write_file", `{"path":"a","content":""}`); !strings.HasPrefix(got, "! there is no tool") {
		t.Errorf("a read-only set writes: %q", got)
	}
}

// The model quotes a file in plain ASCII and changes one word. Every other byte must stay.
func TestALooseEditKeepsWhatTheModelDidNotChange(t *testing.T) {
	b := newToolbox(t, "true")
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "’", "'", "“", "—", "a\u00a0a", " \n", "\t\r\n", "\n", "é"}))
	asTyped := strings.NewReplacer("’", "'", "“", `"`, "—", "-", "\u00a0", " ", " \n", "\n", "\t\r\n", "\n").Replace
	rapid.Check(t, func(t *rapid.T) {
		before, after := "<"+strings.Join(pieces.Draw(t, "before"), ""), strings.Join(pieces.Draw(t, "after"), "")+">"
		_, got := b.edit(t, "’ \n"+before+"old"+after+" \n’", asTyped(before+"old"+after), asTyped(before+"NEW"+after))
		if want := "’ \n" + before + "NEW" + after + " \n’"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAnEditChangesOnlyTheMatchedBytes(t *testing.T) {
	b := newToolbox(t, "true")
	bytesOf := func(alphabet ...string) *rapid.Generator[string] {
		join := func(parts []string) string { return strings.Join(parts, "") }
		return rapid.Map(rapid.SliceOf(rapid.SampledFrom(alphabet)), join)
	}
	anything := bytesOf("a", " ", "\t", "\n", "\r\n", "\r", "\xff", "é", "\uFEFF")
	lines := bytesOf("a", "b", "\n", "\r\n")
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
