package deliver

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pawl/internal/run"
)

func TestSubject(t *testing.T) {
	t.Parallel()
	const task = "The total is wrong"
	for report, want := range map[string]string{
		"Multiply the price by the quantity.\n\nMore.":     "Multiply the price by the quantity",
		"\r\n## **Fix `total()` in [the shop](a.md)**\r\n": "Fix total() in the shop",
		"- ✅ Export *all* names from __init__ and *.go":    "Export all names from __init__ and *.go",
		"Rename max_size to size_limit in a_b_c":           "Rename max_size to size_limit in a_b_c",
		"Fix the failing test":                             "Fix the failing test",
		"## Summary\n\nRound half to even.":                "Round half to even",
		"合計の計算を掛け算に修正しました。":                                "合計の計算を掛け算に修正しました",
		"Round as @ada asks":                               "Round as @\u200bada asks",
		"":                                                 task,
		"Done.\n\nRound half to even.":                     task,
		"Multiplied.":                                      task,
		"All 12 tests pass now!":                           task,
		"Here's what I changed:":                           task,
		"```go func main() {}":                             task,
		"Should it round up?":                              task,
		"Multiply the price by the quantity, because adding the two gave a wrong total": "Multiply the price by " +
			"the quantity",
		"Multiply the price of every single item in the shopping basket by the quantity": "Multiply the price of " +
			"every single item in the shopping basket",
		"Fix " + strings.Repeat("é", 100): "Fix " + strings.Repeat("é", 67) + "…",
	} {
		if got := Subject("", report, task+".\nMore."); got != want {
			t.Errorf("Subject(%q) = %q, want %q", report, got, want)
		}
		if got := Subject("fix(shop): ", report, task); utf8.RuneCountInString(got) > SubjectWidth {
			t.Errorf("with a prefix, the subject is too long: %q", got)
		}
	}
}

func TestWithPrefix(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ prefix, message, want string }{
		{"", "feat: Round", "feat: Round"},
		{"fix: ", "Round", "fix: Round"},
		{"fix:", "Fix the total", "fix: Fix the total"},
		{"fix: ", "Fix: round", "fix: round"},
		{"fix: ", "feat(shop)!: round", "fix: round"},
		{"[bot] ", "[bot] Round", "[bot] Round"},
		{"SHOP-1 ", "fix: round", "SHOP-1 fix: round"},
	} {
		if got := WithPrefix(c.prefix, c.message); got != c.want {
			t.Errorf("WithPrefix(%q, %q) = %q, want %q", c.prefix, c.message, got, c.want)
		}
	}
}

func TestMessageCoversTheWholeRun(t *testing.T) {
	t.Parallel()
	m := Message{
		Prefix:  "fix: ",
		Task:    "Fixes #1",
		Reports: []run.WorkReport{{Text: "**Round the total**\n\nIt was cut."}, {Text: "Import math.", Repair: true}},
	}
	want := "fix: Round the total\n\nTask: Fixes #1\n\nIt was cut.\n\n" +
		"After a failed check, the agent repaired the change:\n\nImport math."
	if got := m.String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	m.Caveat = "The agent was stopped."
	if got := m.String(); !strings.HasPrefix(got, "fix: Fixes #1\n\nThe agent was stopped.\n\n**Round") {
		t.Errorf("with a caveat, got\n%s", got)
	}
}

func TestWithFooterKeepsTheTrailerLast(t *testing.T) {
	t.Parallel()
	if got, want := WithFooter("Round", nil, "r1"), "Round\n\nPawl-Run: r1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	gates := []run.GateResult{{Name: "test", Run: "make test", Passed: true}}
	want := "Round\n\nGates:\n- test (make test) passes\n\nPawl-Run: r1"
	if got := WithFooter("Round", gates, "r1"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
