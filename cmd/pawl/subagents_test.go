package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// delegation returns the tool call that gives a task to a subagent.
func delegation(agent, task string) modeltest.Call {
	return modeltest.Call{Name: "delegate", Input: fmt.Sprintf(`{"agent": %q, "task": %q}`, agent, task)}
}

func TestParallelSubagentsExceedNeitherTheParentsCapNorTheirOwn(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	// With the larger budget, the parent's cap is reached first. With the smaller budget, each subagent's cap is.
	for _, budget := range []run.Money{run.Dollar, run.Dollar / 5} {
		t.Run(budget.String(), func(t *testing.T) {
			t.Parallel()
			checkParallelSubagents(t, budget)
		})
	}
}

func checkParallelSubagents(t *testing.T, childBudget run.Money) {
	const (
		children = 6
		limit    = 3 * run.Dollar
		delay    = 300 * time.Millisecond
	)
	var (
		total         run.Money
		billedToChild = map[string]run.Money{}
		inFlight      []time.Time
		maxInFlight   int
	)
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Shell(fmt.Sprint("echo ", r.N))
		if r.N == 0 {
			reply.Calls = nil
			for i := range children {
				reply.Calls = append(reply.Calls, delegation("researcher", fmt.Sprint("Part ", i)))
			}
		}
		// Every reply bills the maximum, and is slow enough for the calls to overlap.
		reply.Usage = usageFor(r, r.MaxOutput())
		reply.Delay = delay

		cost := mockCost(reply.Usage)
		total += cost
		if task := r.Get("messages.0").Raw; strings.Contains(task, "Part") {
			billedToChild[task] += cost
		}
		inFlight = slices.DeleteFunc(inFlight, func(sent time.Time) bool { return time.Since(sent) > delay })
		inFlight = append(inFlight, r.At)
		maxInFlight = max(maxInFlight, len(inFlight))
		return reply
	}, "")
	u.writeRepoFile(t, ".pawl/loops/l.md",
		"---\nlevel: L1\nbudget: {run: $3}\nsubagents: {researcher: {budget: "+childBudget.String()+"}}\n---\nLook.")

	result := u.pawl(t, "run", "l")
	t.Logf("%d calls, up to %d at once, were billed %s of %s", len(u.server.Requests()), maxInFlight, total, limit)
	if total > limit || total < limit/10*9 || maxInFlight < 2 {
		t.Errorf("%s was billed, with up to %d calls at once: %s", total, maxInFlight, result)
	}
	if result.Get("reason").Str != "budget" || result.Get("tasks.#").Int() != children {
		t.Errorf("the run ended as %s", result)
	}
	for child, cost := range billedToChild {
		if cost > childBudget {
			t.Errorf("%s was billed to %s", cost, child)
		}
	}
}

func TestAHugePlanIsRefused(t *testing.T) {
	t.Parallel()
	const task = `{"id": "a", "task": "A."}`
	plan := toolCall("plan", `{"tasks": [`+strings.Repeat(task+",", 9999)+task+`]}`)
	plan.Usage = &run.Tokens{Input: 10, Output: 10}
	u := newUser(t, modeltest.Sequence(plan, modeltest.Say("Done.")), "")
	result := u.pawl(t, "goal", "Fix", "--strategy", "plan", "--model", "mock/free")
	if !strings.Contains(result.Get("detail").Str, "10000, where the limit is 100") || result.Get("tasks").Exists() {
		t.Error(result)
	}
}

// treeReplies holds the replies for each task of a tree, by the first word of the task. They cover what a crash could
// corrupt: a command before a subagent, parallel subagents, a repair, a split, and commands that must not run twice.
var treeReplies = map[string][]modeltest.Reply{
	"Goal": {
		toolCall("plan",
			`{"tasks": [{"id": "a", "task": "First", "gate": "grep -q fixed log"}, {"id": "b", "task": "Second"}]}`),
		modeltest.Shell("echo last >> log"),
		modeltest.Say("Done."),
	},
	"First": {
		{Calls: append(modeltest.Shell("echo first >> log").Calls,
			delegation("implementer", "Write"),
			delegation("researcher", "Read"),
			delegation("researcher", "Read too"))},
		modeltest.Say("Done."),
		modeltest.Shell("echo fixed >> log"),
		modeltest.Say("Done."),
	},
	"Write":  {modeltest.Shell("echo child >> log"), modeltest.Say("Written.")},
	"Read":   {modeltest.Say("Read.")},
	"Second": {modeltest.Shell("echo lost >> log"), modeltest.Shell("echo lost >> log")},
	"Split":  {toolCall("plan", `{"tasks": [{"id": "x", "task": "Third"}]}`), modeltest.Say("Done.")},
	"Third":  {modeltest.Shell("echo third >> log; sed -i s/+/*/ total.sh"), modeltest.Say("Done.")},
}

func replyInTree(r modeltest.Request) modeltest.Reply {
	task := r.Get("messages.0.content.0.text").Str
	if strings.Contains(task, "too large for one task") {
		task = "Split"
	}
	replies := treeReplies[strings.Fields(task)[0]]
	return replies[min(repliesSoFar(r), len(replies)-1)]
}

func TestKillAnywhereInATree(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	file := filepath.Join(t.TempDir(), "points")
	runTree(t, "POINTS="+file, false)

	// Outside a soak, the test takes an even sample. The stride is prime so that it meets different kinds of point.
	stride := sampleSize(29, 17)
	if soakKills > 0 {
		stride = 1
	}
	points := readPoints(t, file)
	// The first point is skipped, because no run exists yet.
	for i := stride; i < len(points); i += stride {
		t.Run(fmt.Sprint(i+1, " ", points[i]), func(t *testing.T) {
			t.Parallel()
			runTree(t, fmt.Sprint("KILL_AT=", i+1), true)
		})
	}
}

// runTree starts the goal of treeReplies with a variable for armCrash, resumes it, and checks what it delivers.
func runTree(t *testing.T, variable string, wantKill bool) {
	const steps = 17
	u := newUser(t, replyInTree, "")
	u.writeHomeFile(t, "spec.md", "---\nstrategy: plan\nlimits: {steps: 2}\nsubagents: [researcher]\n---\nGoal")
	cmd := u.command(t.Context(), "goal", "--spec", filepath.Join(u.home, "spec.md"))
	cmd.Env = append(cmd.Env, variable)
	testenv.Must(t, cmd.Start())
	if wasKilled(cmd) != wantKill {
		t.Fatalf("the process ended with %s", cmd.ProcessState)
	}
	// A run that is not killed must succeed by itself, because the resume below would hide a halt.
	if !wantKill && !cmd.ProcessState.Success() {
		t.Fatalf("the process ended with %s", cmd.ProcessState)
	}

	result := u.pawl(t, "resume", u.latestRunID(t))
	requests := len(u.server.Requests())
	if result.Get("outcome").Str != "done" || result.Get("steps").Int() != steps || requests > steps+2 {
		t.Fatalf("after %d requests: %s", requests, result)
	}
	const want = "first,child,fixed,third,last\nGoal,Third,First"
	got := testenv.Sh(t, u.repo,
		fmt.Sprintf("git show %s:log | paste -sd,; git log --format=%%s main..%[1]s | paste -sd,", result.Get("branch")))
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
