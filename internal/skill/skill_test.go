package skill

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pawl/internal/testenv"
)

func skillFile(name, description string) string {
	return "---\nname: " + name + "\ndescription: " + description + "\n---\nSteps.\n"
}

func TestRead(t *testing.T) {
	for _, test := range []struct{ name, source, wantError, wantWarning string }{
		{"a valid skill", skillFile("lint", "Lint."), "", ""},
		{"no front matter", "Steps.\n", "must start with", ""},
		{"no description", skillFile("lint", ""), "no `description`", ""},
		{"invalid YAML", skillFile("[", "Lint."), "not YAML", ""},
		{"no name", skillFile("", "Lint."), "", "no `name`"},
		{"another name", skillFile("other", "Lint."), "", "should match"},
		{"a colon without quotes", skillFile("lint", "Use for: shell"), "", "not portable"},
		{"a hint for Claude Code", skillFile("lint", "Lint.\nargument-hint: [a] [b]"), "", "not portable"},
		{"a long description", skillFile("lint", strings.Repeat("x", 1025)), "", "is cut"},
	} {
		dir := testenv.Dir(t, map[string]string{"lint/SKILL.md": test.source})
		found, _ := read(filepath.Join(dir, "lint"))
		matches := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if !matches(found.Error, test.wantError) || !matches(strings.Join(found.Warnings, "\n"), test.wantWarning) {
			t.Errorf("%s: got %+v", test.name, found)
		}
	}
}

func TestChooseSkipsHiddenSkillsAndLinksOutOfTheRepository(t *testing.T) {
	dir, err := filepath.EvalSymlinks(testenv.Dir(t, map[string]string{
		"repo/.agents/skills/lint/SKILL.md": skillFile("lint", "From the repository."),
		"home/.claude/skills/lint/SKILL.md": skillFile("lint", "From the home directory."),
		"elsewhere/SKILL.md":                skillFile("linked", "From elsewhere."),
	}))
	testenv.Must(t, err)
	testenv.Must(t, os.Symlink(dir+"/elsewhere", dir+"/repo/.agents/skills/linked"))
	found := Find(dir+"/repo", dir+"/home")

	skills, err := Choose(found, nil)
	if len(found) != 3 || len(skills) != 1 || skills[0].Description != "From the repository." || err != nil {
		t.Errorf("chose %+v from %+v: %v", skills, found, err)
	}
	for name, want := range map[string]string{"linked": "the sandbox may not read", "absent": "there is no skill"} {
		if _, err := Choose(found, []string{name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestSkillsOfOtherAgents(t *testing.T) {
	found := Find(testenv.Dir(t, map[string]string{
		".agents/skills/codex/SKILL.md":           skillFile("codex", "Deploy."),
		".agents/skills/codex/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
		".claude/skills/bare/SKILL.md":            "# Tidy the code\nSteps.\n",
		".claude/skills/claude/SKILL.md":          skillFile("claude", "Use: rarely\ndisable-model-invocation: true"),
		".claude/skills/unended/SKILL.md":         "---\ndisable-model-invocation: true\nSteps.\n",
		".github/skills/copilot/SKILL.md":         skillFile("copilot", "Lint.\nwhen_to_use: Before a commit."),
	}), "")
	for want, names := range map[string][]string{
		"Tidy the code|Lint. Before a commit.": nil,
		"Deploy.|Use: rarely":                  {"claude", "codex"},
	} {
		skills, err := Choose(found, names)
		var got []string
		for _, s := range skills {
			got = append(got, s.Description)
		}
		if strings.Join(got, "|") != want || err != nil {
			t.Errorf("%q: got %q, %v, want %q", names, got, err, want)
		}
	}
}
