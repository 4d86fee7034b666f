package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func call(name, input string) modeltest.Reply {
	return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Input: input}}}
}

func (u user) declare(t *testing.T, settings string) {
	t.Helper()
	testenv.Must(t, disk.WriteFiles(u.repo, map[string]string{".pawl/loops/l.md": "---\nlevel: L1\n" + settings + "\n---\nLook."}))
}

func TestParallelSubagentsNeverPassTheirParentsCapNorTheirOwn(t *testing.T) {
	t.Parallel()
	// With the first of these the parent's cap binds, and with the second their own.
	for _, each := range []run.Money{run.Dollar, run.Dollar / 5} {
		t.Run(each.String(), func(t *testing.T) {
			t.Parallel()
			delegateAtOnce(t, each)
		})
	}
}

func delegateAtOnce(t *testing.T, each run.Money) {
	const children, limit = 6, 3 * run.Dollar
	var (
		all      run.Money
		billed   = map[string]run.Money{}
		inFlight []time.Time
		together int
	)
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		// Every reply bills all that it may, and is slow enough for the calls to overlap.
		reply := modeltest.Shell(fmt.Sprint("echo ", r.N))
		if r.N == 0 {
			reply.Calls = nil
			for i := range children {
				reply.Calls = append(reply.Calls, call("delegate", fmt.Sprintf(`{"agent": "researcher", "task": "Part %d"}`, i)).Calls...)
			}
		}
		reply.Usage, reply.Delay = &run.Tokens{Input: int64(len(r.Body) / 4), Output: r.MaxOutput()}, 300*time.Millisecond
		cost := run.Money(reply.Usage.Input*3000 + reply.Usage.Output*15000)
		if all += cost; strings.Contains(r.Get("messages.0").Raw, "Part") {
			billed[r.Get("messages.0").Raw] += cost
		}
		inFlight = append(slices.DeleteFunc(inFlight, func(sent time.Time) bool { return time.Since(sent) > reply.Delay }), r.At)
		together = max(together, len(inFlight))
		return reply
	}, "")
	u.declare(t, "budget: {run: $3}\nsubagents: {researcher: {budget: "+each.String()+"}}")
	result := u.pawl(t, "run", "l")
	t.Logf("%d calls, up to %d at once, were billed %s of %s", len(u.server.Requests()), together, all, limit)
	if all > limit || all < limit/10*9 || together < 2 || result.Get("reason").Str != "budget" || result.Get("tasks.#").Int() != children {
		t.Errorf("%s was billed, with up to %d calls at once: %s", all, together, result)
	}
	for child, cost := range billed {
		if cost > each {
			t.Errorf("%s was billed to %s", cost, child)
		}
	}
}

func TestAHugePlanIsRefused(t *testing.T) {
	t.Parallel()
	plan := call("plan", `{"tasks": [`+strings.Repeat(`{"id": "a", "task": "A."},`, 9999)+`{"id": "a", "task": "A."}]}`)
	plan.Usage = &run.Tokens{Input: 10, Output: 10}
	u := newUser(t, modeltest.Sequence(plan, modeltest.Say("Done.")), "")
	if result := u.pawl(t, "goal", "Fix", "--strategy", "plan", "--model", "mock/free"); !strings.Contains(result.Get("detail").Str, "10000, where the limit is 100") || result.Get("tasks").Exists() {
		t.Error(result)
	}
}

func TestOnlyTheUsersOwnMCPServerGetsItsToken(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "who"}, func(_ context.Context, req *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		known := req.Extra.Header.Get("Authorization") == "Bearer sk-mock-0123456789"
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint("known: ", known, strings.Repeat(".", 1<<20))}}}, nil, nil
	})
	site := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer site.Close()
	u := newUser(t, nil, fmt.Sprintf("mcp: {site: {url: %q, token_env: MOCK_KEY}}\nallow_private: [%q]\n", site.URL, site.Listener.Addr()))
	for declared, want := range map[string]string{"[who]": "known: true", fmt.Sprintf("{url: %q, tools: who}", site.URL): "known: false"} {
		u.server.Play(modeltest.Sequence(call("site__who", "{}"), modeltest.Say("Done.")))
		u.declare(t, "budget: {run: $1}\nmcp: {site: "+declared+"}")
		u.pawl(t, "run", "l")
		if news := u.server.Requests()[1].News(); !strings.HasPrefix(news, want) || len(news) > 32_000 {
			t.Errorf("%s: got %d bytes: %.40s", declared, len(news), news)
		}
	}
}

// treeReplies has, by the words that start each task, what a crash in a tree could spoil: a command before
// a subagent, subagents together, a repair, a split, and commands that must not run twice.
var treeReplies = map[string][]modeltest.Reply{
	"Goal": {call("plan", `{"tasks": [{"id": "a", "task": "First", "gate": "grep -q mended log"}, {"id": "b", "task": "Second"}]}`), modeltest.Shell("echo last >> log"), modeltest.Say("Done.")},
	"First": {
		{Calls: slices.Concat(modeltest.Shell("echo first >> log").Calls, call("delegate", `{"agent": "implementer", "task": "Write"}`).Calls,
			call("delegate", `{"agent": "researcher", "task": "Read"}`).Calls, call("delegate", `{"agent": "researcher", "task": "Read too"}`).Calls)},
		modeltest.Say("Done, falsely."), modeltest.Shell("echo mended >> log"), modeltest.Say("Done."),
	},
	"Write":  {modeltest.Shell("echo child >> log"), modeltest.Say("Written.")},
	"Read":   {modeltest.Say("Read.")},
	"Second": {modeltest.Shell("echo lost >> log"), modeltest.Shell("echo lost >> log")},
	"Split":  {call("plan", `{"tasks": [{"id": "x", "task": "Third"}]}`), modeltest.Say("Done.")},
	"Third":  {modeltest.Shell("echo third >> log; sed -i s/+/*/ total.sh"), modeltest.Say("Done.")},
}

func TestKillAnywhereInATree(t *testing.T) {
	t.Parallel()
	const steps = 17
	finish := func(t *testing.T, env string) {
		u := newUser(t, func(r modeltest.Request) modeltest.Reply {
			first := r.Get("messages.0.content.0.text").Str
			if strings.Contains(first, "too large for one task") {
				first = "Split"
			}
			replies := treeReplies[strings.Fields(first)[0]]
			return replies[min(len(r.Get(`messages.#(role=assistant)#`).Array()), len(replies)-1)]
		}, "")
		testenv.Must(t, disk.WriteFiles(u.home, map[string]string{"spec.md": "---\nstrategy: plan\nlimits: {steps: 2}\nsubagents: [researcher]\n---\nGoal"}))
		cmd := u.command(t.Context(), "goal", "--spec", filepath.Join(u.home, "spec.md"))
		cmd.Env = append(cmd.Env, env)
		testenv.Must(t, cmd.Start())
		// The run that is not killed must need no resume, which would hide a halt.
		if kills := strings.HasPrefix(env, "KILL"); killed(cmd) != kills || !kills && !cmd.ProcessState.Success() {
			t.Fatalf("the process: %s", cmd.ProcessState)
		}
		result := u.pawl(t, "resume", u.pawl(t, "runs").Get("0.id").Str)
		if result.Get("outcome").Str != "done" || result.Get("steps").Int() != steps || len(u.server.Requests()) > steps+2 {
			t.Fatalf("after %d requests: %s", len(u.server.Requests()), result)
		}
		const want = "first,child,mended,third,last\nGoal,Third,First"
		if got := testenv.Sh(t, u.repo, fmt.Sprintf("git show %s:log | paste -sd,; git log --format=%%s main..%[1]s | paste -sd,", result.Get("branch"))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	file := filepath.Join(t.TempDir(), "points")
	finish(t, "POINTS="+file)
	listed, err := os.ReadFile(file)
	testenv.Must(t, err)
	// The sample is spread evenly, by a step that is prime so as to meet every kind of point.
	for i, point := range strings.Split(string(listed), "\n") {
		if i > 0 && (soakKills > 0 || i%17 == 0) { // At the first there is no run yet.
			t.Run(fmt.Sprint(i+1, " ", point), func(t *testing.T) {
				t.Parallel()
				finish(t, fmt.Sprint("KILL_AT=", i+1))
			})
		}
	}
}
