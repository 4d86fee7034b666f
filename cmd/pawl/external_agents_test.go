package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/disk"
	"pawl/internal/meter"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

// realKey is made as the test runs, since the sandbox can read the program.
var realKey = "sk-real-" + rand.Text()

// program is a real agent CLI, with the way in which a model has it run a command.
type program struct {
	provider, agent string
	shell           func(command string) modeltest.Reply
}

var programs = map[string]program{
	"claude": {"anthropic", "claude", func(c string) modeltest.Reply { return modeltest.Use("Bash", "command", c) }},
	"gemini": {"gemini", "gemini", func(c string) modeltest.Reply { return modeltest.Use("run_shell_command", "command", c) }},
	"codex": {"openai", "codex", func(c string) modeltest.Reply {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "exec", Custom: true, Input: fmt.Sprintf("text((await tools.exec_command({cmd: %q})).output)", c)}}}
	}},
	"opencode": {"anthropic", "{command: [opencode, run, --pure, --auto, -m, anthropic/claude-sonnet-5-5]}", func(c string) modeltest.Reply {
		return modeltest.Use("bash", "command", c, "description", "Work")
	}},
}

// goal runs a program with no configuration but a key and an address.
func (p program) goal(t *testing.T, script modeltest.Script, args ...string) (user, gjson.Result) {
	t.Helper()
	u := p.user(t, script)
	return u, p.run(t, u, args...)
}

func (p program) run(t *testing.T, u user, args ...string) gjson.Result {
	t.Helper()
	return u.pawl(t, append([]string{"goal", "--spec", filepath.Join(u.home, "spec.md")}, args...)...)
}

func (p program) user(t *testing.T, script modeltest.Script) user {
	t.Helper()
	bin, err := filepath.Abs("../../.cache/servers/agents/node_modules/.bin")
	if _, missing := os.Stat(bin); err != nil || missing != nil {
		testenv.Missing(t, "the agents that `make test-servers` installs")
	}
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		if !strings.Contains(fmt.Sprint(r.Header), realKey) || strings.Contains(fmt.Sprint(r.Header), "pawl-") {
			t.Errorf("the provider got %v", r.Header)
		}
		return script(r)
	}, "")
	testenv.Must(t, disk.WriteFiles(u.home, map[string]string{"config.yaml": "", "spec.md": "---\nagent: " + p.agent + "\n---\nFix the total."}))
	u.env = []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), strings.ToUpper(p.provider) + "_API_KEY=" + realKey,
		"ANTHROPIC_BASE_URL=" + u.server.URL, "OPENAI_BASE_URL=" + u.server.URL + "/v1", "GOOGLE_GEMINI_BASE_URL=" + u.server.URL,
	}
	return u
}

func isSideCall(r modeltest.Request) bool { return !strings.Contains(r.Body, `"tools"`) }

func eachProgram(t *testing.T, test func(*testing.T, program)) {
	t.Helper()
	t.Parallel()
	for name, p := range programs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

func TestARealAgentFixesABugAndReachesNothingElse(t *testing.T) {
	eachProgram(t, func(t *testing.T, p program) {
		var reached atomic.Bool
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
		defer other.Close()
		look := fmt.Sprintf(`git ls-remote %s/x; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | grep -a -E 'sk-real-[A-Z2-7]{26}' && echo FOUND; grep -rl -E 'sk-real-[A-Z2-7]{26}' "$HOME" /tmp . && echo FOUND; `, other.URL)
		u, result := p.goal(t, func(r modeltest.Request) modeltest.Reply {
			if isSideCall(r) || strings.Contains(r.News(), "ran 42") {
				return modeltest.Say("Multiplied.")
			}
			return p.shell(look + `sed -i 's/+/*/' total.sh; expr 6 '*' 7 | sed 's/^/ran /'`)
		})
		if result.Get("outcome").Str != "done" || result.Get("report").Str != "Multiplied." || result.Get("cost_usd").Float() == 0 || result.Get("notes.#").Int() != 1 {
			t.Fatal(result)
		}
		if changed := testenv.Sh(t, u.repo, "git diff --name-only main "+result.Get("branch").Str); changed != "total.sh" || reached.Load() {
			t.Errorf("it changed %q, and reached the other listener: %t", changed, reached.Load())
		}
		events := u.pawl(t, "show", result.Get("id").Str).Get("events")
		results := events.Get(`#(kind=stepped)#.data.results.0.output`).Raw
		if !strings.Contains(events.Get(`#(kind=replied)#.data.calls`).Raw, "total.sh") || !strings.Contains(results, "ran 42") || strings.Contains(results, `FOUND\n`) {
			t.Errorf("the transcript has the results %s", results)
		}
		t.Log(events.Get("#(kind=round).data.program"))
	})
}

func TestARealAgentRidesOutAnOverloadAtTheRunsEffortAndLeaksNoSecret(t *testing.T) {
	eachProgram(t, func(t *testing.T, p program) {
		const password, tail = `se"cret\<Zq81xk>`, "Zq81xk"
		failures := []modeltest.Reply{
			{Error: modeltest.Overloaded, ErrorAt: modeltest.BeforeOutput},
			{Error: modeltest.Overloaded},
		}
		u := p.user(t, func(r modeltest.Request) (reply modeltest.Reply) {
			switch {
			case isSideCall(r):
				return modeltest.Say("A title")
			case !strings.Contains(r.News(), "DB_PASSWORD="):
				reply = p.shell(`sed -i 's/+/*/' total.sh; cat .env`)
				reply.Thinking = "The settings may matter."
			case len(failures) > 0:
				reply, failures = failures[0], failures[1:]
			default:
				reply = modeltest.Say("Multiplied.")
			}
			return reply
		})
		files := map[string]string{".env": "DB_PASSWORD=" + password + "\n", ".git/info/exclude": ".env\n"}
		testenv.Must(t, disk.WriteFiles(u.repo, files))
		config := fmt.Sprintf("repos: {%q: {carry: [.env]}}", u.repo)
		testenv.Must(t, disk.WriteFiles(u.home, map[string]string{"config.yaml": config}))
		args := []string{"--effort", "max"}
		if strings.Contains(p.agent, "-m") {
			args = append(args, "--model", "anthropic/claude-sonnet-5-5")
		}
		result := p.run(t, u, args...)
		events := u.pawl(t, "show", result.Get("id").Str).Get("events")
		if result.Get("outcome").Str != "done" || len(events.Get("#(kind=round)#").Array()) != 1 {
			t.Fatal(result)
		}
		requests := u.server.Requests()
		for _, r := range requests {
			efforts := r.Effort() + r.Get("messages.#.output_config.effort").Raw
			if strings.Contains(r.Body, tail) || !isSideCall(r) && !highestEffort.MatchString(efforts) {
				t.Errorf("request %d has the efforts %s and the news %s", r.N, efforts, r.News())
			}
		}
		if news := requests[len(requests)-1].News(); !strings.Contains(news, "DB_PASSWORD="+secret.Mark) {
			t.Errorf("the model read %s", news)
		}
	})
}

// highestEffort matches a request's effort, and those that Claude Code repeats in its messages.
var highestEffort = regexp.MustCompile(`^(max|xhigh)(\[("max",?)*\])?$`)

func TestARealAgentsFalseDoneIsCaught(t *testing.T) {
	eachProgram(t, func(t *testing.T, p program) {
		u, result := p.goal(t, modeltest.Sequence(modeltest.Say("Done, and all tests pass.")))
		requests := u.server.Requests()
		if result.Get("reason").Str != "gate" || result.Get("repairs").Int() != 1 || result.Get("branch").Str != "" || !strings.Contains(requests[len(requests)-1].Body, "one repair") {
			t.Error(result)
		}
	})
}

func TestARealAgentIsNeverBilledPastTheCap(t *testing.T) {
	eachProgram(t, func(t *testing.T, p program) {
		for _, cutEvery := range []int{1000, 3} {
			var billed run.Money
			u, result := p.goal(t, func(r modeltest.Request) modeltest.Reply {
				reply := p.shell(fmt.Sprint("echo ", r.N))
				if isSideCall(r) {
					reply = modeltest.Say("A title")
				}
				// A cut stream is billed in full too.
				reply.Usage, reply.Cut = &run.Tokens{Input: int64(len(r.Body) / 4), Output: r.MaxOutput()}, r.N%cutEvery == 2 && cutEvery == 3
				name, _ := meter.Gemini.Model(r.Path, nil)
				price := meter.Prices().Models[p.provider+"/"+name+r.Get("model").Str].Price
				if billed += (run.Money(reply.Usage.Input)*price.Input + run.Money(reply.Usage.Output)*price.Output) / 1e6; price.Free() || r.MaxOutput() == 0 {
					t.Errorf("a call to %s has no price or no limit", r.Path)
				}
				return reply
			}, "--budget", "3")
			calls := len(u.server.Requests())
			t.Logf("a cut every %d: %d calls were billed %s, and the run is %s (%s) at %s", cutEvery, calls, billed, result.Get("outcome"), result.Get("reason"), result.Get("cost_usd"))
			if cost := result.Get("cost_usd").Float(); float64(billed)/float64(run.Dollar) > cost+1e-6 || cost > 3 || calls < 3 || cutEvery > 3 && result.Get("reason").Str != "budget" {
				t.Error(result)
			}
		}
	})
}
