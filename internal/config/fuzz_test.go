package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
)

// fuzzFile writes each input to a file and reads it with load. An error must name the file, whatever loads must pass
// check, and saving the file as a Windows editor does must not change the result.
func fuzzFile[T any](
	f *testing.F, file string, load func(dir string) (T, error), check func(*testing.T, T), seeds ...string,
) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	dir := f.TempDir()
	path := filepath.Join(dir, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, source string) {
		read := func(source string) (T, error) {
			if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
				t.Fatal(err)
			}
			return load(dir)
		}
		got, err := read(source)
		if err == nil {
			check(t, got)
		} else if !strings.Contains(err.Error(), file) {
			t.Errorf("the error does not name the file: %v", err)
		}
		if strings.ContainsAny(source, "\r\ufeff\uFFFD") {
			return
		}
		windows, windowsErr := read("\ufeff" + strings.ReplaceAll(source, "\n", "\r\n"))
		if fmt.Sprint(err) != fmt.Sprint(windowsErr) || !reflect.DeepEqual(got, windows) {
			t.Errorf("it is %+v (%v), and with a byte order mark and CRLF %+v (%v)", got, err, windows, windowsErr)
		}
	})
}

func checkBudgetAndGates(t *testing.T, budget run.Budget, gates []run.Gate) {
	for period, amount := range budget {
		if amount < 0 || amount > run.MaxMoney {
			t.Errorf("the cap for a %s is %d", period, amount)
		}
	}
	// A gate without a command would be mistaken for one that is written in Go.
	if slices.ContainsFunc(gates, func(g run.Gate) bool { return g.Run == "" || g.Timeout <= 0 }) {
		t.Errorf("the gates are %+v", gates)
	}
}

func FuzzLoop(f *testing.F) {
	seeds := []string{
		"---\nlevel: L2\nbudget: {run: $3, day: 10}\nschedule: every 2h\ntimezone: UTC\n" +
			"limits: {steps: 1k, time: 5m}\ngates:\n  a: &a make\n  b: {run: *a, timeout: 1m}\n" +
			"paths: [src/**]\nnetwork: [packages, example.com:443]\n" +
			"evals:\n  - Is it short?\n  - {name: b, question: \"Why?\", advisory: yes}\n---\nWork.\n",
		"---\nlevel: L1\nbudget:\n  run: 1\nagent: {command: [a, b c]}\n" +
			"subagents: {x: {instructions: Look., tools: [read], budget: 1}}\nmcp: {s: [t]}\n" +
			"sidecars: {db: {run: a, ready: b, env: {A: 1}}}\nprecheck: |\n  ls\n---\nWork.\n",
		"---\npattern: deps\nlevel: L1\nbudget: {run: 0}\nwith: {together: [[a, b]], ignore: c@1, min_age: 3d}\n---\n",
	}
	for _, p := range Patterns() {
		_, source := Starter(p)
		seeds = append(seeds, source)
	}
	load := func(dir string) (Loop, error) { return LoadLoop(dir, "a") }
	fuzzFile(f, ".pawl/loops/a.md", load, func(t *testing.T, l Loop) {
		checkBudgetAndGates(t, l.Budget, l.Gates)
		_, capped := l.Budget[run.PerRun]
		if _, err := json.Marshal(l); err != nil || !capped || l.Level == "" || l.Limits.Steps < 1 || l.Limits.Time <= 0 {
			t.Errorf("it is %+v: %v", l, err)
		}
	}, seeds...)
}

func FuzzRepo(f *testing.F) {
	fuzzFile(f, ".pawl/config.yaml", LoadRepo, func(t *testing.T, r Repo) {
		checkBudgetAndGates(t, r.Budget, r.Gates)
		if strings.HasPrefix(r.Base, "-") {
			t.Errorf("git would take the base %q for a flag", r.Base)
		}
	},
		"",
		"setup: [a, b]\ngates: {test: make test}\nprotect:\n  - migrations/**\n"+
			"budget: {day: $10}\nbase: main\nnetwork: all\nnotify: []\n",
		"a: &a [*a]\n---\n? b\n: !c d\n",
	)
}

func FuzzUser(f *testing.F) {
	fuzzFile(f, "config.yaml", LoadUser, func(t *testing.T, u User) {
		checkBudgetAndGates(t, u.Budget, nil)
		for name, m := range u.Models {
			if p := m.Price; p != nil && min(p.Input, p.Output, p.CacheRead, p.CacheWrite) < 0 {
				t.Errorf("the price of %s is %+v", name, p)
			}
		}
		for name, p := range u.Providers {
			if strings.Contains(p.BaseURL, "@") {
				t.Errorf("the URL of %s contains credentials: %s", name, p.BaseURL)
			}
		}
	},
		"model: a/b\nproviders:\n  a: {api: openai-chat, base_url: \"http://127.0.0.1:8080/v1\", key_env: KEY}\n"+
			"models:\n  a/b: {price: {input: 3, output: 15}, context: 200k}\nbudget: {month: 100}\n",
		"forges: {git.example.com: {kind: gitea}}\nmcp: {s: {command: s}}\n"+
			"agents: {c: {cli: claude, metered: false, login: ~/a}}\n"+
			"notify: {n: {url_env: URL}}\nrepos: {~/r: {carry: .env}}\nretention: 7d\n")
}

func FuzzCase(f *testing.F) {
	load := func(dir string) (run.Case, error) { return loadCase(filepath.Join(dir, "case.md"), "case.md") }
	fuzzFile(f, "case.md", load, func(t *testing.T, c run.Case) {
		if c.Task == "" {
			t.Error("it has no task")
		}
	}, "---\ntask: Add it\npass: true\n---\ndiff --git a/a b/a\n+a\n", "A report.")
}

func FuzzGoal(f *testing.F) {
	load := func(dir string) (Loop, error) { return LoadGoal(filepath.Join(dir, "goal.md"), "goal.md") }
	fuzzFile(f, "goal.md", load, func(t *testing.T, l Loop) {
		checkBudgetAndGates(t, l.Budget, l.Gates)
		if strings.TrimSpace(l.Prompt) == "" {
			t.Error("it has no prompt")
		}
	}, "Do it.", "---\ngates: [make test]\nstrategy: plan\n---\n- [ ] One\n  gate: `a`\n- [x] Two\n")
}

// The spec that the user confirms must be the spec that runs.
func FuzzFormatGoal(f *testing.F) {
	f.Add("Do it.", "make test", "Is it short?")
	f.Add("---\na: b\n---", "test -f 'a: b' # c", "*yes*, or \"no\"?")
	f.Fuzz(func(t *testing.T, goal, gate, eval string) {
		source, l, err := FormatGoal(run.Draft{Goal: goal, Gates: []string{gate}, Evals: []string{eval}})
		if err != nil {
			return
		}
		if len(l.Gates) != 1 || len(l.Evals) != 1 || l.Prompt != strings.TrimSpace(goal) ||
			l.Gates[0].Run != strings.TrimSpace(gate) || l.Evals[0].Question != strings.TrimSpace(eval) {
			t.Errorf("%q is read as %q, %+v, %+v", source, l.Prompt, l.Gates, l.Evals)
		}
	})
}

func FuzzSchedule(f *testing.F) {
	const autumn = 1_792_890_000 // This is the night on which Europe's clocks go back.
	seeds := []string{"nightly", "every 90m", "every 6h", "every 2d", "30 2 * * *", "*/7 1-3 29 2 MON", "TZ=UTC"}
	for _, s := range seeds {
		f.Add(s, uint8(1), uint32(autumn))
	}
	zones := []string{"UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"}
	f.Fuzz(func(t *testing.T, written string, zone uint8, from uint32) {
		var s Schedule
		if err := s.parseZone(zones[int(zone)%len(zones)]); err != nil {
			t.Fatal(err)
		}
		if s.parse(written) != nil {
			return
		}
		start := time.Unix(int64(from), 0)
		next := s.Next(start)
		if next.IsZero() {
			return // A leap day may be too far ahead.
		}
		// A slot must be the next one from any moment between start and that slot.
		if middle := start.Add(next.Sub(start) / 2); !next.After(start) || !s.Next(middle).Equal(next) {
			t.Errorf("after %s comes %s, and after %s comes %s", start, next, middle, s.Next(middle))
		}
	})
}

func FuzzParseHost(f *testing.F) {
	for _, s := range []string{
		"Example.com", "*.example.com:443", "10.0.0.5:5432", "[::ffff:127.0.0.1]:8080", "localhost:80", "::1", "off",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		host, err := ParseHost(s)
		if err != nil {
			return
		}
		if again, err := ParseHost(host.String()); err != nil || again != host {
			t.Errorf("%q is %+v, and then %+v: %v", s, host, again, err)
		}
		if host.Loopback() && host.Port < 1024 || host.Covers("unlisted", host.Port) {
			t.Errorf("%q allows too much: %+v", s, host)
		}
	})
}

func FuzzParseCount(f *testing.F) {
	for _, s := range []string{"20", "200_000", "200K", "1000m", "0", "-1"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		n, err := ParseCount[int64](s)
		if err != nil {
			return
		}
		if again, _ := ParseCount[int64](strconv.FormatInt(n, 10)); n < 1 || n > maxCount || again != n {
			t.Errorf("%q is %d, and then %d", s, n, again)
		}
	})
}
