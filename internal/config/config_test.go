package config_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"pawl/internal/config"
	"pawl/internal/meter"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const loop = `---
level: L2                # a comment
schedule: "0 6 * * MON"
timezone: Europe/Berlin
budget: {run: $3, week: 5 USD}
limits: {steps: 10, tokens: 200k, time: 1h 30m}
precheck: |
  grep -rn FIXME src
gates: {ok: true, vet: {run: go vet ./..., timeout: 5m}}
paths: src/
---
Say which matter.

---
Really.
`

func loadLoop(t *testing.T, path, source string) (config.Loop, error) {
	t.Helper()
	return config.LoadLoop(testenv.Dir(t, map[string]string{".pawl/loops/" + path: source}), "a")
}

// The JSON of a loop is hashed, so this test also pins its names and their order.
func TestALoopReadsTheSameHoweverItIsSaved(t *testing.T) {
	const want = `{"Name":"a","Pattern":"prompt","Level":"L2","Budget":{"run":3,"week":5},` +
		`"Limits":{"steps":10,"rounds":0,"tokens":200000,"time_ns":5400000000000},"Strategy":"direct",` +
		`"Precheck":"grep -rn FIXME src","Prompt":"Say which matter.\n\n---\nReally.","Model":"",` +
		`"Gates":[{"name":"ok","run":"true","timeout_ns":1800000000000},` +
		`{"name":"vet","run":"go vet ./...","timeout_ns":300000000000}],` +
		`"Paths":["src"],"EditTests":false,"Network":null}`
	crlf := strings.ReplaceAll(loop, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	testenv.Must(t, err)
	for name, source := range map[string]string{
		"clean": loop, "Notepad": "\uFEFF" + crlf, "PowerShell": utf16,
		"letter case": strings.NewReplacer("level: L2", "Level: l2", "run: $3", "RUN: $3", "USD", "usd").Replace(loop),
		"stray space": "\n" + strings.Replace(strings.TrimSpace(loop), "---\n", "--- \n", 2),
	} {
		l, err := loadLoop(t, "A.MD", source)
		if got, _ := json.Marshal(l); string(got) != want || err != nil {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, got, want)
		}
		next := l.Schedule.Next(time.Date(2026, time.December, 25, 0, 0, 0, 0, time.UTC))
		if next.UTC().Format(time.DateTime) != "2026-12-28 05:00:00" {
			t.Errorf("%s: next due at %s", name, next)
		}
	}
}

func TestTheHashedJSONOfARepositoryIsStable(t *testing.T) {
	repo, err := config.LoadRepo(testenv.Dir(t, map[string]string{".pawl/config.yaml": `
setup: [a, b]
gates: []
protect: db
tests: golden
budget: {day: 1}
model: a/b
effort: low
network: [packages, example.com]
sidecars: {db: {run: a, ready: b}}
notify: team
base: develop
`}))
	testenv.Must(t, err)
	const want = `{"Setup":"a \u0026\u0026 b","Gates":[],"Protect":["db"],"Tests":["golden"],"Budget":{"day":1},` +
		`"Model":"a/b","Effort":"low","Network":{"All":false,"Hosts":[{"name":"example.com"}],"Packages":true},` +
		`"Sidecars":[{"name":"db","run":"a","ready":"b","timeout_ns":60000000000}],"Base":"develop"}`
	if got, _ := json.Marshal(repo); string(got) != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestAMistakeInALoopIsReportedWithItsLineAndItsFix(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"budget:", "budgte:", `a.md:5: budgte: unknown key. Did you mean "budget"?`},
		{"week:", "weekly:", `a.md:5: weekly: unknown key. Use one of: day, month, run, week`},
		{"$3", "-1", `a.md:5: run: "-1" is not an amount of money`},
		{"$3", ".nan", `a.md:5: run: ".nan" is not`},
		{"$3", ".inf", `a.md:5: run: ".inf" is not`},
		{"$3", "null", `a.md:5: run: the value is missing`},
		{"run: $3, ", "", "a.md:1: `budget.run` is required"},
		{"{run: $3, week: 5 USD}", "3", "a.md:5: budget: name the period"},
		{"level: L2", "", "a.md:1: `level` is required"},
		{"level: L2", "level: L4", `a.md:2: level: "L4" is not one of: L1, L2, L3`},
		{"level: L2", "level: L2\nLevel: L1", "a.md:3: Level: this key is given twice"},
		{"level: L2", "level: L2\nlevel: L1", "a.md:3: "},
		{"level: L2", "level: L2\nnotify: [\"https://x\"]", "a.md:3: give the name of a webhook"},
		{"steps: 10", "steps: 0", `a.md:6: steps: "0" is not a whole number`},
		{"1h 30m", "30", `a.md:6: time: "30" is not a length of time`},
		{`"0 6 * * MON"`, "*/5 * * * *", "a.md:3: "},
		{"0 6 * * MON", "0 0 31 2 *", "a.md:3: schedule: "},
		{"0 6 * * MON", "TZ=UTC", "a.md:3: schedule: "},
		{"Europe/Berlin", "Berlin", "a.md:4: timezone: "},
		{"run: go vet ./..., ", "", "a.md:9: vet: `run` is missing"},
		{"paths: src/", "paths: *.go", `a.md:10: paths: a value that starts with * needs quotes around it: "*.go"`},
		{"paths: src/", "paths: []", "a.md:10: paths: "},
		{"paths: src/", "paths:\n\t- src", "indent with spaces"},
		{"level: L2", "level:\u00a0L2", "no-break space"},
		{"---\nlevel", "level", "a.md:1: a loop starts with its settings"},
		{"Say which matter.\n\n---\nReally.", "", "the prompt is missing"},
		{"Really", "caf\xe9", "a.md is not UTF-8"},
		{"Really", strings.Repeat("x", config.MaxFileSize), "a.md is larger than the limit of 256 KiB"},
		{"src/", strings.Repeat("[", 100_000), "a.md: it has more than"},
	} {
		_, err := loadLoop(t, "a.md", strings.Replace(loop, c.old, c.new, 1))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40q:\n got %v\nwant %s", c.new, err, c.want)
		}
	}
}

func TestUserConfiguration(t *testing.T) {
	load := func(source string) (config.User, error) {
		return config.LoadUser(testenv.Dir(t, map[string]string{"config.yml": source}))
	}
	u, err := load(`
providers:
  Local: {api: anthropic, base_url: "http://127.0.0.1:8080", key_env: LOCAL_KEY}
models:
  Local/Coder: {price: &p {input: 3, output: 15}, context: 200_000}
  local/twin: {price: *p}
forges:
  git.example.com: {kind: gitea, url: "https://git.example.com", token_env: GITEA_TOKEN}
repos:
  ~/src/shop: {carry: [.env], env: [DATABASE_URL], expose: [/opt/sdk], sandbox: auto}
`)
	testenv.Must(t, err)
	want := meter.Rates{
		Input:      3 * run.Dollar,
		Output:     15 * run.Dollar,
		CacheRead:  3 * run.Dollar,
		CacheWrite: 375 * run.Cent,
	}
	coder, twin := u.Models["local/Coder"], u.Models["local/twin"]
	if coder.Price.Rates != want || coder.Context != 200_000 || twin.Price.Rates != want {
		t.Errorf("the models are %+v and %+v", coder, twin)
	}
	if u.Providers["local"].KeyEnv != "LOCAL_KEY" {
		t.Errorf("the providers are %+v", u.Providers)
	}

	for source, want := range map[string]string{
		"":                                   "",
		"# nothing yet\n":                    "",
		"models: {a/b: {price: {input: 3}}}": "give both input and output",
		"forges: {a.example: {token_env: glpat-SECRET}}":    "not the key",
		"providers: {a: {key_env: sk-ant-SECRET}}":          "not the key",
		"providers: {a: {base_url: 'https://u:SECRET@h/'}}": "no credentials",
		"repos: {/r: {carry: [../.ssh/id]}}":                "not a path inside",
		"budget: {day: 1}\n---\nbudget: {day: 100}":         "config.yml:3: a second YAML document",
		"sandbox: off\nmodel: sonnet":                       "config.yml:2: model: ",
		"models: &a {a/b: *a}":                              "unknown key",
	} {
		_, err := load(source)
		got := fmt.Sprint(err)
		if (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
			t.Errorf("%q gives %v, want %q", source, err, want)
		}
	}
}
