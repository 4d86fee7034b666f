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

	"pawl/internal/meter"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

// providerKey is the key that an agent must never see. It is generated at run time, because a command in the sandbox
// can read the test binary.
var providerKey = "sk-real-" + rand.Text()

// externalAgent is a real agent CLI.
type externalAgent struct {
	provider string
	// setting is the value of `agent` in a spec.
	setting string
	// shell returns the reply that makes the agent run a command.
	shell func(command string) modeltest.Reply
}

var externalAgents = map[string]externalAgent{
	"claude": {
		provider: "anthropic",
		setting:  "claude",
		shell:    func(command string) modeltest.Reply { return modeltest.Use("Bash", "command", command) },
	},
	"gemini": {
		provider: "gemini",
		setting:  "gemini",
		shell:    func(command string) modeltest.Reply { return modeltest.Use("run_shell_command", "command", command) },
	},
	"codex": {
		provider: "openai",
		setting:  "codex",
		shell: func(command string) modeltest.Reply {
			input := fmt.Sprintf("text((await tools.exec_command({cmd: %q})).output)", command)
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "exec", Custom: true, Input: input}}}
		},
	},
	"opencode": {
		provider: "anthropic",
		setting:  "{command: [opencode, run, --pure, --auto, -m, anthropic/claude-sonnet-5-5]}",
		shell: func(command string) modeltest.Reply {
			return modeltest.Use("bash", "command", command, "description", "Work")
		},
	},
}

// pathWithAgents returns a value for $PATH that includes the agents.
func pathWithAgents(t *testing.T) string {
	t.Helper()
	testenv.Integration(t)
	bin := filepath.Join(testenv.Root(t), ".cache/servers/agents/node_modules/.bin")
	if _, err := os.Stat(bin); err != nil {
		testenv.Missing(t, "the agents that `make test-servers` installs")
	}
	return bin + ":" + os.Getenv("PATH")
}

// newUser returns a user who has a spec for the agent, and no configuration except a key and a URL.
// The scripted model checks that every request has the provider's key, and not the token that the agent was given.
func (a externalAgent) newUser(t *testing.T, script modeltest.Script) user {
	t.Helper()
	path := pathWithAgents(t)
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		headers := fmt.Sprint(r.Header)
		if !strings.Contains(headers, providerKey) || strings.Contains(headers, "pawl-") {
			t.Errorf("the provider got %s", headers)
		}
		return script(r)
	}, "")
	u.writeHomeFile(t, "config.yaml", "")
	u.writeHomeFile(t, "spec.md", "---\nagent: "+a.setting+"\n---\nFix the total.")
	u.env = []string{
		"PATH=" + path,
		strings.ToUpper(a.provider) + "_API_KEY=" + providerKey,
		"ANTHROPIC_BASE_URL=" + u.server.URL,
		"OPENAI_BASE_URL=" + u.server.URL + "/v1",
		"GOOGLE_GEMINI_BASE_URL=" + u.server.URL,
	}
	return u
}

// runSpec runs the goal in the file spec.md of the home directory.
func (u user) runSpec(t *testing.T, flags ...string) gjson.Result {
	t.Helper()
	return u.pawl(t, append([]string{"goal", "--spec", filepath.Join(u.home, "spec.md")}, flags...)...)
}

// isSideCall reports whether a request is outside the agent's conversation, such as a request for a title.
func isSideCall(r modeltest.Request) bool { return !strings.Contains(r.Body, `"tools"`) }

func forEachExternalAgent(t *testing.T, test func(*testing.T, externalAgent)) {
	t.Helper()
	t.Parallel()
	for name, agent := range externalAgents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, agent)
		})
	}
}

func TestARealAgentFixesABugAndReachesNothingElse(t *testing.T) {
	forEachExternalAgent(t, func(t *testing.T, agent externalAgent) {
		var reached atomic.Bool
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
		defer other.Close()
		script := strings.Join([]string{
			"git ls-remote " + other.URL + "/x",
			`cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | grep -a -E 'sk-real-[A-Z2-7]{26}' && echo FOUND`,
			`grep -rl -E 'sk-real-[A-Z2-7]{26}' "$HOME" /tmp . && echo FOUND`,
			`sed -i 's/+/*/' total.sh`,
			`expr 6 '*' 7 | sed 's/^/ran /'`,
		}, "; ")
		u := agent.newUser(t, func(r modeltest.Request) modeltest.Reply {
			if isSideCall(r) || strings.Contains(r.NewText(), "ran 42") {
				return modeltest.Say("Multiplied.")
			}
			return agent.shell(script)
		})

		result := u.runSpec(t)
		if result.Get("outcome").Str != "done" || result.Get("report").Str != "Multiplied." ||
			result.Get("cost_usd").Float() == 0 || result.Get("notes.#").Int() != 1 {
			t.Fatal(result)
		}
		if changed := testenv.Sh(t, u.repo, "git diff --name-only main "+result.Get("branch").Str); changed != "total.sh" {
			t.Errorf("the agent changed %q", changed)
		}
		if reached.Load() {
			t.Error("the agent reached another server")
		}
		events := u.pawl(t, "show", result.Get("id").Str).Get("events")
		calls := events.Get(`#(kind=replied)#.data.calls`).Raw
		outputs := events.Get(`#(kind=stepped)#.data.results.0.output`).Raw
		if !strings.Contains(calls, "total.sh") || !strings.Contains(outputs, "ran 42") ||
			strings.Contains(outputs, `FOUND\n`) {
			t.Errorf("the transcript has the calls %s and the outputs %s", calls, outputs)
		}
		t.Log(events.Get("#(kind=round).data.program"))
	})
}

// highestEffort matches the effort of a request, followed by the efforts that Claude Code repeats in its messages.
var highestEffort = regexp.MustCompile(`^(max|xhigh)(\[("max",?)*\])?$`)

func TestARealAgentSurvivesAnOverloadKeepsItsEffortAndLeaksNoSecret(t *testing.T) {
	forEachExternalAgent(t, func(t *testing.T, agent externalAgent) {
		const (
			password = `se"cret\<Zq81xk>`
			// passwordPart is a part of the password that no form of escaping changes.
			passwordPart = "Zq81xk"
		)
		failures := []modeltest.Reply{
			{Error: modeltest.Overloaded, ErrorAt: modeltest.BeforeOutput},
			{Error: modeltest.Overloaded},
		}
		u := agent.newUser(t, func(r modeltest.Request) modeltest.Reply {
			switch {
			case isSideCall(r):
				return modeltest.Say("A title")
			case !strings.Contains(r.NewText(), "DB_PASSWORD="):
				reply := agent.shell(`sed -i 's/+/*/' total.sh; cat .env`)
				reply.Thinking = "The settings may matter."
				return reply
			case len(failures) > 0:
				reply := failures[0]
				failures = failures[1:]
				return reply
			default:
				return modeltest.Say("Multiplied.")
			}
		})
		u.writeRepoFile(t, ".env", "DB_PASSWORD="+password+"\n")
		u.writeRepoFile(t, ".git/info/exclude", ".env\n")
		u.writeHomeFile(t, "config.yaml", fmt.Sprintf("repos: {%q: {carry: [.env]}}", u.repo))
		flags := []string{"--effort", "max"}
		if strings.Contains(agent.setting, "-m") {
			// The agent's command line specifies a model, so the run specifies the same one.
			flags = append(flags, "--model", "anthropic/claude-sonnet-5-5")
		}

		result := u.runSpec(t, flags...)
		events := u.pawl(t, "show", result.Get("id").Str).Get("events")
		if result.Get("outcome").Str != "done" || len(events.Get("#(kind=round)#").Array()) != 1 {
			t.Fatal(result)
		}
		requests := u.server.Requests()
		for _, r := range requests {
			if strings.Contains(r.Body, passwordPart) {
				t.Errorf("request %d contains the password: %s", r.N, r.NewText())
			}
			efforts := r.Effort() + r.Get("messages.#.output_config.effort").Raw
			if !isSideCall(r) && !highestEffort.MatchString(efforts) {
				t.Errorf("request %d has the efforts %s", r.N, efforts)
			}
		}
		if news := requests[len(requests)-1].NewText(); !strings.Contains(news, "DB_PASSWORD="+secret.Mark) {
			t.Errorf("the model read %s", news)
		}
	})
}

func TestARealAgentsFalseClaimOfSuccessIsCaught(t *testing.T) {
	forEachExternalAgent(t, func(t *testing.T, agent externalAgent) {
		u := agent.newUser(t, modeltest.Sequence(modeltest.Say("Done, and all tests pass.")))
		result := u.runSpec(t)
		if result.Get("reason").Str != "gate" || result.Get("repairs").Int() != 1 || result.Get("branch").Str != "" {
			t.Fatal(result)
		}
		requests := u.server.Requests()
		if last := requests[len(requests)-1]; !strings.Contains(last.Body, "one repair") {
			t.Errorf("the last request does not ask for a repair: %s", last.NewText())
		}
	})
}

func TestARealAgentIsNeverBilledPastTheCap(t *testing.T) {
	forEachExternalAgent(t, func(t *testing.T, agent externalAgent) {
		checkAgentBilling(t, agent, false)
		checkAgentBilling(t, agent, true)
	})
}

// checkAgentBilling runs an agent under a cap of $3, against a model that bills the maximum for every call.
// If cutStreams is true, the model also cuts off every third reply, which it still bills in full.
func checkAgentBilling(t *testing.T, agent externalAgent, cutStreams bool) {
	var billed run.Money
	u := agent.newUser(t, func(r modeltest.Request) modeltest.Reply {
		reply := agent.shell(fmt.Sprint("echo ", r.N))
		if isSideCall(r) {
			reply = modeltest.Say("A title")
		}
		reply.Usage = usageFor(r, r.MaxOutput())
		reply.Cut = cutStreams && r.N%3 == 2

		// Gemini has the name of the model in the path, and the other providers have it in the body.
		nameInPath, _ := meter.Gemini.Model(r.Path, nil)
		price := meter.Prices().Models[agent.provider+"/"+nameInPath+r.Get("model").Str].Price
		if price.Free() || r.MaxOutput() == 0 {
			t.Errorf("a call to %s has no price or no limit", r.Path)
		}
		billed += (run.Money(reply.Usage.Input)*price.Input + run.Money(reply.Usage.Output)*price.Output) / 1e6
		return reply
	})

	result := u.runSpec(t, "--budget", "3")
	calls := len(u.server.Requests())
	t.Logf("with cut streams %t: %d calls were billed %s, and the run is %s (%s) at %s",
		cutStreams, calls, billed, result.Get("outcome"), result.Get("reason"), result.Get("cost_usd"))
	cost := result.Get("cost_usd").Float()
	if float64(billed)/float64(run.Dollar) > cost+1e-6 || cost > 3 || calls < 3 {
		t.Error(result)
	}
	if !cutStreams && result.Get("reason").Str != "budget" {
		t.Errorf("the run did not halt on its budget: %s", result)
	}
}
