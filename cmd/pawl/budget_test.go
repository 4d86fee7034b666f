package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// user is a home folder and a repository, for tests that a script cannot express.
type user struct {
	program, home, repo string
	server              *modeltest.Server
	env                 []string
}

func newUser(tb testing.TB, script modeltest.Script, config string) user {
	tb.Helper()
	server := modeltest.Start(script)
	tb.Cleanup(server.Close)
	files := map[string]string{}
	for name, content := range shop {
		files[strings.TrimPrefix(name, "repo/")] = content
	}
	home := testenv.Dir(tb, map[string]string{"config.yaml": userConfig(server.URL) + config})
	return user{program: "pawl", home: home, repo: testenv.Repo(tb, files), server: server}
}

func (u user) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, u.program, append(args, "--json")...)
	cmd.Dir, cmd.Env = u.repo, append(testenv.Env(), "PAWL_HOME="+u.home, "HOME="+u.home, "MOCK_KEY=sk-mock-0123456789")
	cmd.Env = append(cmd.Env, u.env...)
	return cmd
}

// pawl runs a command to its end, and returns what it printed.
func (u user) pawl(tb testing.TB, args ...string) gjson.Result {
	tb.Helper()
	var stderr strings.Builder
	cmd := u.command(tb.Context(), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if !gjson.ValidBytes(out) || gjson.GetBytes(out, "error").Exists() {
		tb.Errorf("pawl %s: %v\n%s", args, err, &stderr)
	}
	return gjson.ParseBytes(out)
}

func TestEightProcessesNeverPassTheirSharedCap(t *testing.T) {
	t.Parallel()
	const processes, limit = 8, 3 * run.Dollar
	var (
		billed run.Money
		asked  = map[string]bool{}
	)
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		// Every reply bills all that it may, and is slow enough for the calls to overlap.
		reply := modeltest.Shell(fmt.Sprint("echo ", r.N))
		reply.Usage, reply.Delay = &run.Tokens{Input: int64(len(r.Body) / 4), Output: r.MaxOutput()}, 300*time.Millisecond
		billed += run.Money(reply.Usage.Input*3000 + reply.Usage.Output*15000)
		asked[r.Get("messages.0").Raw] = true
		return reply
	}, "budget: {day: $3}\n")

	var group sync.WaitGroup
	for i := range processes {
		group.Go(func() {
			if result := u.pawl(t, "ask", fmt.Sprint("Question ", i)); result.Get("reason").Str != "budget" {
				t.Errorf("a run ended as %s", result)
			}
		})
	}
	group.Wait()

	var recorded run.Money
	for _, cost := range u.pawl(t, "runs").Get("#.cost_usd").Array() {
		amount, err := run.ParseMoney(cost.Raw)
		testenv.Must(t, err)
		recorded += amount
	}
	t.Logf("%d calls from %d processes were billed %s of %s", len(u.server.Requests()), len(asked), billed, limit)
	if billed > limit || billed < limit/10*9 || recorded != billed || len(asked) < 2 {
		t.Errorf("%d processes were billed %d, and the ledger has %d, under a cap of %d", len(asked), billed, recorded, limit)
	}
}

func TestNineTenthsOfACapCanBeSpent(t *testing.T) {
	t.Parallel()
	const limit = 2 * run.Dollar
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Shell(fmt.Sprint("echo ", r.N))
		reply.Usage = &run.Tokens{Input: int64(len(r.Body) / 4), Output: r.MaxOutput() / 2}
		return reply
	}, "  mock/brief: {price: {input: 3, output: 15}, max_output: 3000}\n") // A call reserves under 5% of the cap.
	result := u.pawl(t, "ask", "Count", "--model", "mock/brief", "--budget", limit.String(), "--steps", "20", "--rounds", "50")
	spent, err := run.ParseMoney(result.Get("cost_usd").Raw)
	testenv.Must(t, err)
	if t.Logf("%s of %s", spent, limit); result.Get("reason").Str != "budget" || spent < limit/10*9 || spent > limit {
		t.Errorf("the run ended as %s", result)
	}
}

func TestTheFirstRequestIsSmallAndEachLaterOneExtendsIt(t *testing.T) {
	t.Parallel()
	const conversation, frame = "[messages,input,contents]|0", "[system,instructions,systemInstruction,tools]"
	for _, model := range []string{"mock/m", "chat/m", "responses/m", "google/m"} {
		thinking := modeltest.Shell("echo '<&>' \u00e9")
		thinking.Thinking = "Let me <think> \u2028 about it."
		u := newUser(t, modeltest.Sequence(thinking, modeltest.Use("read", "path", "total.sh"), modeltest.Say("Done.")), "")
		u.pawl(t, "goal", "Fix the total", "--model", model)
		requests := u.server.Requests()
		if len(requests) != 4 || len(requests[0].Body) > 4249 {
			t.Fatalf("%s: %d requests, the first of %d bytes", model, len(requests), len(requests[0].Body))
		}
		for i, r := range requests[1:] {
			before := requests[i]
			if !strings.HasPrefix(r.Get(conversation).Raw, strings.TrimSuffix(before.Get(conversation).Raw, "]")) || r.Get(frame).Raw != before.Get(frame).Raw {
				t.Errorf("%s: request %d does not extend the one before:\n%s\n%s", model, r.N, before.Body, r.Body)
			}
		}
	}
}

func TestTheLedgerGrowsLinearlyWithSteps(t *testing.T) {
	t.Parallel()
	size := func(steps int) int64 {
		u := newUser(t, func(r modeltest.Request) modeltest.Reply { return modeltest.Shell(fmt.Sprint("seq 200; echo ", r.N)) }, "")
		u.pawl(t, "ask", "Count", "--model", "mock/free", "--rounds", "1", "--steps", fmt.Sprint(steps))
		info, err := os.Stat(filepath.Join(u.home, "state/ledger.db"))
		testenv.Must(t, err)
		return info.Size()
	}
	few, more, most := size(20), size(100), size(180)
	t.Logf("20, 100 and 180 steps take %d, %d and %d bytes", few, more, most)
	if first, second := more-few, most-more; first <= 0 || second > first*5/4 {
		t.Errorf("80 steps added %d bytes, and the next 80 added %d", first, second)
	}
}
