package readiness

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

func TestSites(t *testing.T) {
	for source, want := range map[string][]string{
		"a.go: x := a*b + len(\"c - d\") // e > f":      {`x := a+b + len("c - d") // e > f`, `x := a*b - len("c - d") // e > f`},
		"a.go: func f(p *T, q []*T) { <-c; return -1 }": nil,
		"a.go: s := `a + b` + t; n := 1e-9":             nil,
		"a.ts: const m: Map<A, B> = f(x => x!, /a+b/)":  nil,
		"a.js: if (a === b && !c) return 'x'":           {"if (a !== b && !c) return 'x'", "if (a === b || !c) return 'x'", "if (a === b && !c) return 'Xx'"},
		"a.rs: b[i + 0] = b[i - 0.5]":                   {"b[i + 0] = b[i + 0.5]"},
		"a.js: (s) => /ab/.test(s)":                     nil,
		"a.py: def f(a, *, b, **c) -> int: 'a or b'":    nil,
		"a.py: return 2 if a is not None else b # or":   {"return 1+2 if a is not None else b # or", "return 2 if a is None else b # or"},
		"a.rs: fn f<'a>(x: &'a u8) -> bool { *x > 1 }":  {"fn f<'a>(x: &'a u8) -> bool { *x <= 1 }"},
		"a.rs: #[cfg(test)]\nmod t { a == b }":          nil,
	} {
		file, code, _ := strings.Cut(source, ": ")
		var got []string
		for _, f := range sites(file, code) {
			got = append(got, f.apply(code))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q", source, got)
		}
	}
}

func TestInvisible(t *testing.T) {
	for want, lines := range map[int][]string{
		1: {
			"- uses: anthropics/claude-code-action@v1", "uses: google-github-actions/run-gemini-cli@v0", "run: codex exec 'x'", "  aider --yes a.py", "cat a | gemini -p x",
			"npx -y @anthropic-ai/claude-code -p x", "KEY=1 timeout 9m agy -p -", "0 3 * * * /usr/bin/claude -p x", `"fix": "claude -p x"`, `run(["claude", "-p", x])`, "out=$(claude \\",
			"while :; do cat PROMPT.md | claude; done", "if claude -p hi; then", "timeout -k 5 30m claude -p x", "aider src/a.py --message hi", "uv run aider --yes", `claude -p "add a --version flag"`,
		},
		0: {"# claude -p x", "run: pawl run fix --agent claude", "claude --version", "npm i -g @anthropic-ai/claude-code", "echo ask claude - later", "- gemini", "cat CLAUDE.md", "  claude", "  ~/.config/gemini", "uses: gemini-testing/setup@v1", "npx claude-code-lint ."},
	} {
		for _, line := range lines {
			if got := FindInvisible(toolchain.Files{Paths: []string{"a.sh", "README.md"}, Read: func(string) (string, error) { return line, nil }}); len(got) != want {
				t.Errorf("%s: got %v", line, got)
			}
		}
	}
}

func TestEachNeedOfL3Binds(t *testing.T) {
	type world struct {
		spec          run.Spec
		record        Record
		whole, inside Audit
	}
	for why, spoil := range map[string]func(*world){
		"":                   func(*world) {},
		"a forge":            func(w *world) { w.spec.OpensPullRequest = false },
		"`paths`":            func(w *world) { w.spec.Paths = nil },
		"network closed":     func(w *world) { w.spec.Network = true },
		"its own model":      func(w *world) { w.spec.ModelOverridden = true },
		"edit_tests":         func(w *world) { w.spec.EditTests = true },
		"where it has 9":     func(w *world) { w.record.Merged = 9 },
		"a score of 80":      func(w *world) { w.whole.Score = 79 },
		"enforces":           func(w *world) { w.whole.Enforced = false },
		"an audit":           func(w *world) { w.whole.At = w.whole.At.AddDate(0, 0, -31) },
		"89% (89 of 100":     func(w *world) { w.inside.Detection.Rate = stats.NewRate(89, 100) },
		"100% (5 of 5":       func(w *world) { w.inside.Detection.Rate = stats.NewRate(5, 5) },
		"hold no source, or": func(w *world) { w.inside.Detection = Detection{Whole: true} },
	} {
		good := Audit{Score: 80, Green: true, Enforced: true, At: time.Now(), Detection: Detection{Rate: stats.NewRate(18, 20)}}
		w := world{run.Spec{DeclaredLevel: run.L3, OpensPullRequest: true, Paths: []string{"a"}}, Record{Merged: 10}, good, good}
		w.whole.Detection.Rate = stats.NewRate(10, 20)
		spoil(&w)
		got, err := Allow(w.spec, w.record, func(n Need) (*Audit, error) {
			if a := map[int]*Audit{0: &w.whole, 1: &w.inside}[len(n.Paths)]; n.Met(a, "") {
				return a, nil
			}
			return nil, nil
		})
		if err != nil || (got.Level == run.L3) != (why == "") || got.Level == run.L1 || !strings.Contains(got.Why, why) {
			t.Errorf("without %s: got %+v, %v", why, got, err)
		}
	}
}

func TestRecord(t *testing.T) {
	ctx, l := t.Context(), testenv.Ledger(t, time.Now)
	spec, n := run.Spec{Repo: "r", Loop: "l", Prompt: "a", Model: "m"}, 0
	decide := func(fates ...run.ProposalStatus) {
		for _, fate := range fates {
			n++
			testenv.Must(t, l.SaveProposal(ctx, run.Proposal{Repo: "r", Loop: "l", Branch: fmt.Sprint(n), Number: n, Status: fate, Created: time.Now(), Decided: time.Now()}))
		}
	}
	expect := func(why string, spec run.Spec, want int) {
		t.Helper()
		r, err := ReadRecord(ctx, l, spec)
		testenv.Must(t, err)
		if testenv.Must(t, r.Keep(ctx, l, spec)); r.Merged != want {
			t.Errorf("%s: got %d, want %d", why, r.Merged, want)
		}
	}
	expect("new", spec, 0)
	for _, fate := range []run.ProposalStatus{run.ProposalEdited, run.ProposalClosed, run.ProposalReverted} {
		decide(run.ProposalMerged, fate, run.ProposalMerged, run.ProposalWithdrawn, run.ProposalOpen, run.ProposalMerged)
		expect(string(fate), spec, 2)
	}
	testenv.Must(t, ResetRecord(ctx, l, spec, "a violation"))
	expect("a violation", spec, 0)
	for _, change := range []func(*run.Spec){func(s *run.Spec) { s.Prompt = "b" }, func(s *run.Spec) { s.Model = "n" }, func(s *run.Spec) { s.Gates = []run.Gate{{Run: "x"}} }} {
		decide(run.ProposalMerged)
		expect("before a change", spec, 1)
		changed := spec
		change(&changed)
		expect("changed", changed, 0)
		expect("changed back", spec, 0)
	}
}

// BenchmarkStanding is what admission does for a loop at L3, with its audits stored and 100 pull requests behind it.
func BenchmarkStanding(b *testing.B) {
	ctx, l, repo := b.Context(), testenv.Ledger(b, time.Now), testenv.Repo(b, nil)
	spec := run.Spec{Repo: "r", Loop: "l", DeclaredLevel: run.L3, OpensPullRequest: true, Paths: []string{"a"}}
	testenv.Must(b, ResetRecord(ctx, l, spec, "it began"))
	for n := range 100 {
		testenv.Must(b, l.SaveProposal(ctx, run.Proposal{Repo: "r", Loop: "l", Branch: fmt.Sprint(n), Number: n + 1, Status: run.ProposalMerged, Created: time.Now(), Decided: time.Now()}))
	}
	audit := Audit{Score: 80, Green: true, Enforced: true, At: time.Now(), Detection: Detection{Rate: stats.NewRate(18, 20)}}
	testenv.Must(b, Subject{Repo: "r"}.Store(ctx, l, audit))
	testenv.Must(b, Subject{Repo: "r", Paths: spec.Paths}.Store(ctx, l, audit))
	var asking time.Duration
	for b.Loop() {
		record, err := ReadRecord(ctx, l, spec)
		testenv.Must(b, err)
		testenv.Must(b, record.Keep(ctx, l, spec))
		standing, err := Allow(spec, record, func(n Need) (*Audit, error) {
			// The audit is of an earlier commit, so git is asked about its descent.
			began := time.Now()
			testenv.Sh(b, repo, "git merge-base --is-ancestor HEAD HEAD")
			asking += time.Since(began)
			return n.Stored(ctx, l)
		})
		if err != nil || standing.Level != run.L3 {
			b.Fatal(standing, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(asking), "of-git")
}
