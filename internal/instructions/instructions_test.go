package instructions_test

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"

	"pawl/internal/instructions"
)

type files = map[string]string

func load(t *testing.T, all files, task string, budget int) (set instructions.Set, reads int) {
	t.Helper()
	set, err := instructions.Load(t.Context(), instructions.Commit{
		Paths: maps.Keys(all),
		Has:   func(path string) bool { _, ok := all[path]; return ok },
		Read:  func(_ context.Context, path string) (string, error) { reads++; return all[path], nil },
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
		{"AGENTS.md replaces CLAUDE.md", files{"agents.md": "a", "CLAUDE.md": "c"}, "", "agents.md"},
		{"a copy", files{"AGENTS.md": "# A\nb", "CLAUDE.md": "# C\nb", "GEMINI.md": "# A\nb"}, "", "AGENTS.md"},
		{
			"one guide imports another",
			files{"AGENTS.md": "@CLAUDE.md", "CLAUDE.md": "@a", "a": "a"},
			"", "AGENTS.md CLAUDE.md a",
		},
		{"Codex's override", files{"AGENTS.md": "a", "AGENTS.override.md": "o"}, "", "AGENTS.override.md"},
		{
			"other agents' guides",
			files{".cursorrules": "a", ".github/copilot-instructions.md": "b", "GEMINI.md": "c", "docs/gemini.md": "d"},
			"", "GEMINI.md .github/copilot-instructions.md .cursorrules",
		},
		{
			"imports of rules",
			files{".kiro/steering/k.md": "#[[file:a]] #[[file:../x]]", ".claude/rules/c.md": "@b", "a": "a", "b": "b"},
			"", ".claude/rules/c.md b .kiro/steering/k.md a",
		},
		{
			"a blank guide is skipped",
			files{"AGENTS.md": " \n", "CLAUDE.md": "c", "a/AGENTS.md": "", "a/CLAUDE.md": "c"},
			"", "CLAUDE.md a/CLAUDE.md",
		},
		{"Claude Code's directory", files{".claude/CLAUDE.md": "@../a", "a": "a"}, "", ".claude/CLAUDE.md a"},
		{
			"nested",
			files{"a/b/CLAUDE.md": "b", "z/AGENTS.md": "z", "z/CLAUDE.md": "c"},
			"", "z/AGENTS.md a/b/CLAUDE.md",
		},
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
		for _, file := range set.Omitted {
			got = append(got, "-"+file.Path)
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

func TestWhenARuleApplies(t *testing.T) {
	const (
		claude, cursor = ".claude/rules/go/r.md", ".cursor/rules/r.mdc"
		copilot, kiro  = ".github/instructions/r.instructions.md", ".kiro/steering/r.md"
	)
	for _, c := range [][3]string{
		{claude, "", "always"},
		{claude, "paths:\n  - **/*.{go,mod}", "a.go web/b.go"},
		{"web/" + claude, "paths: '*.go'", "web/b.go"},
		{cursor, "globs: *.js\nalwaysApply: true", "always"},
		{cursor, "globs: *.js,/a.go\nalwaysApply: false", "a.go web/c.js"},
		{cursor, "description: Releases\nglobs:", "listed"},
		{cursor, "description:\nalwaysApply: false", "never"},
		{copilot, `applyTo: "**"`, "always"},
		{copilot, "applyTo: web/**", "web/b.go web/c.js"},
		{copilot, "applyTo: '**'\nexcludeAgent: [coding-agent]", "never"},
		{kiro, "inclusion: fileMatch\nfileMatchPattern: ['web/*.js']", "web/c.js"},
		{kiro, "inclusion: manual", "never"},
		{".windsurf/rules/r.md", "trigger: manual", "never"},
	} {
		set, _ := load(t, files{c[0]: "---\n" + c[1] + "\n---\nObey."}, "", 100)
		var got []string
		for _, path := range []string{"a.go", "web/b.go", "web/c.js"} {
			if set.For([]string{path}) != nil {
				got = append(got, path)
			}
		}
		switch prompt := set.String(); {
		case strings.Contains(prompt, ">\nObey."):
			got = append(got, "always")
		case prompt == "":
			got = append(got, "never")
		case got == nil && strings.Contains(prompt, "for Releases"):
			got = append(got, "listed")
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s with %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestAnOmittedGuideIsThereForWorkInItsDirectory(t *testing.T) {
	all := files{
		"AGENTS.md": strings.Repeat("x", 90) + " @a", "a": "a",
		"web/AGENTS.md": "See @../a and @b.", "web/b": "b", "webhook/AGENTS.md": "This is not for web.",
	}
	set, _ := load(t, all, "", 100)
	got, err := set.Render(t.Context(), set.For([]string{"web/ui/a.js"}))
	const want = `<guide path="web/AGENTS.md" only-for="web/">
See ../a and b.
</guide>
<guide path="web/b" only-for="web/">
b
</guide>`
	if got != want || err != nil {
		t.Errorf("got %v\n%s", err, got)
	}
}
