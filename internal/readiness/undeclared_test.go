package readiness

import (
	"testing"

	"pawl/internal/toolchain"
)

func TestFindUndeclaredAgents(t *testing.T) {
	starts := []string{
		"- uses: anthropics/claude-code-action@v1",
		"uses: google-github-actions/run-gemini-cli@v0",
		"run: codex exec 'x'",
		"  aider --yes a.py",
		"cat a | gemini -p x",
		"npx -y @anthropic-ai/claude-code -p x",
		"KEY=1 timeout 9m agy -p -",
		"0 3 * * * /usr/bin/claude -p x",
		`"fix": "claude -p x"`,
		`run(["claude", "-p", x])`,
		"out=$(claude \\",
		"while :; do cat PROMPT.md | claude; done",
		"if claude -p hi; then",
		"timeout -k 5 30m claude -p x",
		"aider src/a.py --message hi",
		"uv run aider --yes",
		`claude -p "add a --version flag"`,
	}
	mentions := []string{
		"# claude -p x",
		"run: pawl run fix --agent claude",
		"claude --version",
		"npm i -g @anthropic-ai/claude-code",
		"echo ask claude - later",
		"- gemini",
		"cat CLAUDE.md",
		"  claude",
		"  ~/.config/gemini",
		"uses: gemini-testing/setup@v1",
		"npx claude-code-lint .",
	}
	for want, lines := range [][]string{mentions, starts} {
		for _, line := range lines {
			read := func(string) (string, error) { return line, nil }
			got := FindUndeclaredAgents(toolchain.Files{Paths: []string{"README.md", "a.sh"}, Read: read})
			if len(got) != want {
				t.Errorf("%s: got %v, want %d", line, got, want)
			}
		}
	}
}
