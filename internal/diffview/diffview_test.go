package diffview

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

// readChange returns the diff of what a shell script changes in a repository.
func readChange(t *testing.T, files map[string]string, script string, options Options) Diff {
	t.Helper()
	dir := testenv.Repo(t, files)
	patch := testenv.Sh(t, dir, script+"\ngit add -A && git commit -qm change && git diff-tree -p --binary HEAD^ HEAD")
	diff, err := Read(strings.NewReader(patch), options)
	testenv.Must(t, err)
	return diff
}

var roomy = Options{Lines: 100, LinesPerFile: 100}

// format shows each line as "old new text", with the kind of each token in brackets.
func format(file File) (lines []string) {
	for _, line := range file.Lines {
		var s strings.Builder
		fmt.Fprint(&s, line.Old, " ", line.New, " ")
		for _, token := range line.Tokens {
			if token.Kind == "" {
				s.WriteString(token.Text)
			} else {
				fmt.Fprintf(&s, "[%s %s]", token.Kind, token.Text)
			}
		}
		lines = append(lines, s.String()+strings.Join(line.Faults, ""))
	}
	return lines
}

func TestLinesAreNumberedColouredAndMarked(t *testing.T) {
	t.Parallel()
	options := roomy
	options.Survivors = []run.Survivor{{Path: "a.go", Line: 4, Change: "!survived"}, {Path: "b.go", Line: 1}}
	diff := readChange(t, map[string]string{"a.go": "package a\nvar x = 1\n"},
		`printf 'package a\n/* one\n two */\nvar x2 = "if\342\200\256"\n' > a.go`, options)
	want := []string{
		"0 0 @@ -1,2 +1,4 @@",
		"1 1 [keyword package] a",
		"2 0 [keyword var] x = [number 1]",
		"0 2 [comment /* one]",
		"0 3 [comment  two */]",
		`0 4 [keyword var] x2 = [string "if][invisible \u202e][string "]!survived`,
	}
	if file := diff.Files[0]; !slices.Equal(format(file), want) || file.Survivors != 1 || diff.IsCut() {
		t.Errorf("got\n%s\nwith %d survivors", strings.Join(format(file), "\n"), file.Survivors)
	}
}

func TestEveryFileIsListedWithWhatHappenedToIt(t *testing.T) {
	t.Parallel()
	diff := readChange(t, map[string]string{"gone": "-- a\n", "run": "x\n"}, `
		rm gone; chmod +x run; printf 'a\0b' > data; ln -s run link; echo '{}' > package-lock.json
		mkdir 'a b'
		printf '++ b/x\ndiff --git a/y b/y\n' > 'a b/c "é"'`, roomy)
	var got []string
	for _, f := range diff.Files {
		got = append(got, fmt.Sprintf("%s +%d -%d %v %t", f.Path, f.Added, f.Deleted, f.Notes, f.Folded))
	}
	want := []string{
		`a b/c "é" +2 -0 [new file] false`,
		"data +0 -0 [new file binary, not shown] false",
		"gone +0 -1 [deleted] true",
		"link +1 -0 [new file symbolic link] false",
		"package-lock.json +1 -0 [new file] true",
		"run +0 -0 [mode changed to 100755] false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	t.Parallel()
	const script = "seq 30 > a; seq 30 > b; seq 30 > c"
	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{Lines: 25, LinesPerFile: 20}, "a 20+11 b 5+26 c 0+31 "},
		{Options{Lines: 100, LinesPerFile: 100, Only: "c"}, "a 0+31 b 0+31 c 31+0 "},
	} {
		diff := readChange(t, map[string]string{"x": ""}, script, c.options)
		var got strings.Builder
		for _, f := range diff.Files {
			fmt.Fprintf(&got, "%s %d+%d ", f.Path, len(f.Lines), f.Omitted)
		}
		if got.String() != c.want || diff.Added != 90 || !diff.IsCut() {
			t.Errorf("got %q with %d added lines, want %q", got.String(), diff.Added, c.want)
		}
	}
}

func TestALongLineIsRedactedAndThenCut(t *testing.T) {
	t.Parallel()
	options := roomy
	options.Redact = strings.NewReplacer("secret-value", "[x]").Replace
	long := strings.Repeat("a", maxLineBytes-6) + "secret-value" + strings.Repeat("b", 1<<20)
	diff, err := Read(strings.NewReader("diff --git a/a b/a\n@@ -0,0 +1,2 @@\n+"+long+"\n+next\n"), options)
	testenv.Must(t, err)
	lines := format(diff.Files[0])
	if len(lines) != 3 || !strings.HasSuffix(lines[1], "a[x]bbb") || !diff.Files[0].Lines[1].Cut ||
		lines[2] != "0 2 next" {
		t.Errorf("got %.80q", lines)
	}
}

func TestFilesPastTheLimitAreCounted(t *testing.T) {
	t.Parallel()
	diff, err := Read(strings.NewReader(strings.Repeat("diff --git a/a b/a\n@@ -0,0 +1 @@\n+x\n", maxFiles+2)), roomy)
	if err != nil || len(diff.Files) != maxFiles || diff.MoreFiles != 2 || diff.Added != maxFiles+2 {
		t.Errorf("got %d files and %d more, %v", len(diff.Files), diff.MoreFiles, err)
	}
}
