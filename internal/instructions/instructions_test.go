package instructions_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pawl/internal/instructions"
)

type files = map[string]string

func load(t *testing.T, all files, task string, budget int) (set instructions.Set, reads int) {
	t.Helper()
	set, err := instructions.Load(instructions.Commit{
		Paths: maps.Keys(all),
		Has:   func(path string) bool { _, ok := all[path]; return ok },
		Read:  func(path string) (string, error) { reads++; return all[path], nil },
	}, task, budget)
	if err != nil {
		t.Fatal(err)
	}
	return set, reads
}

func TestLoad(t *testing.T) {
	long := strings.Repeat("x", 60)
	twoLong := files{"api/AGENTS.md": long, "web/ui/AGENTS.md": long}
	for _, c := range []struct {
		name  string
		files files
		task  string
		// want lists the included files, and then each omitted file after a minus sign.
		want string
	}{
		{"no guide", files{"README.md": "a"}, "", ""},
		{"AGENTS.md comes first", files{"agents.md": "a", "CLAUDE.md": "c"}, "", "agents.md"},
		{
			"a blank guide is skipped",
			files{"AGENTS.md": " \n", "CLAUDE.md": "c", "a/AGENTS.md": "", "a/CLAUDE.md": "c"},
			"", "CLAUDE.md a/CLAUDE.md",
		},
		{"Claude Code's directory", files{".claude/CLAUDE.md": "@../a", "a": "a"}, "", ".claude/CLAUDE.md a"},
		{"nested", files{"a/b/CLAUDE.md": "b", "z/AGENTS.md": "z", "z/CLAUDE.md": "c"}, "", "z/AGENTS.md a/b/CLAUDE.md"},
		{"other projects' guides", files{"vendor/x/AGENTS.md": "v", "a/node_modules/x/CLAUDE.md": "n"}, "", ""},
		{
			"imports",
			files{"CLAUDE.md": "@a\nSee @d/b. (@c#top) @e\\ f", "a": "a", "d/b": "@g", "d/g": "g", "c": "c", "e f": "e"},
			"", "CLAUDE.md a d/b d/g c e f",
		},
		{"a cycle", files{"CLAUDE.md": "@a @a", "a": "@CLAUDE.md @a"}, "", "CLAUDE.md a"},
		{"an imported guide", files{"CLAUDE.md": "@a/AGENTS.md", "a/AGENTS.md": "a"}, "", "CLAUDE.md a/AGENTS.md"},
		{
			"code and email addresses",
			files{"CLAUDE.md": "`x @a ` me@a\n````\n```\n@a\n````\n@b", "a": "a", "b": "b"},
			"", "CLAUDE.md b",
		},
		{"outside the commit", files{"CLAUDE.md": "@/a @~/a @../a @someone", "a": "a"}, "", "CLAUDE.md"},
		{"a binary import", files{"CLAUDE.md": "@a", "a": "\x00"}, "", "CLAUDE.md"},
		{
			"a long chain",
			files{"CLAUDE.md": "@1", "1": "@2", "2": "@3", "3": "@4", "4": "@5", "5": "@6", "6": "@7", "7": "x"},
			"", "CLAUDE.md 1 2 3 4 5 -6",
		},
		{
			"a root over the budget",
			files{"AGENTS.md": long + long + " @a", "a": "a", "b/AGENTS.md": "b"},
			"", "AGENTS.md -a -b/AGENTS.md",
		},
		{"room for the nearest guide", twoLong, "", "api/AGENTS.md -web/ui/AGENTS.md"},
		{"room for the task's guide", twoLong, "Fix web/ui/a.js", "web/ui/AGENTS.md -api/AGENTS.md"},
	} {
		set, _ := load(t, c.files, c.task, 100)
		var got []string
		for _, file := range set.Files {
			got = append(got, file.Path)
		}
		for _, path := range set.Omitted {
			got = append(got, "-"+path)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnImportAppliesWhereItsGuideDoes(t *testing.T) {
	all := files{"AGENTS.md": "root\n", "api/AGENTS.md": "See @../style.md, and ask @me.", "style.md": "style"}
	set, _ := load(t, all, "", 100)
	const want = `<guide path="AGENTS.md">
root
</guide>
<guide path="api/AGENTS.md" only-for="api/">
See ../style.md, and ask @me.
</guide>
<guide path="style.md" only-for="api/">
style
</guide>`
	if got := set.String(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestALargeRepositoryIsBounded(t *testing.T) {
	all := files{"AGENTS.md": strings.Repeat("x", 1<<20)}
	for i := range 5000 {
		all[fmt.Sprintf("p%d/AGENTS.md", i)] = strings.Repeat("y", 1000)
	}
	set, reads := load(t, all, "", instructions.MaxTotal)
	got := set.String()
	if len(got) > 52<<10 || reads > 40 || set.Clipped != "AGENTS.md" || !strings.Contains(got, "4944 more") {
		t.Errorf("%d reads gave %d bytes, which end in %q", reads, len(got), got[len(got)-100:])
	}
}
