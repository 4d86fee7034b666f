package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// team is a goal on which several agents work, at once or in turn.
type team struct {
	name string
	args []string
	// width is the most calls that are in flight at once.
	width int
	// steps is the number of replies, and branches the number of branches, of a run that is not killed.
	steps, branches int
	// log is the sorted content of log.txt on the delivered branch.
	log string
}

const teamEpic = "## Build A\ngate: grep a log.txt\n## Build B\ngate: grep b log.txt\n"

var teams = []team{
	{
		name: "attempts",
		args: []string{
			"Append a", "--gate", "grep a log.txt", "--model", "mock/small", "--attempts", "2", "--escalate", "mock/m",
		},
		width: 2, steps: 8, branches: 1, log: "a",
	},
	{
		name:  "parallel",
		args:  []string{"Build A and B", "--gate", "true", "--strategy", "plan", "--parallel", "2"},
		width: 2, steps: 8, branches: 1, log: "a b",
	},
	{
		name:  "epic",
		args:  []string{teamEpic, "--gate", "true", "--strategy", "epic"},
		width: 1, steps: 8, branches: 2, log: "a b",
	},
}

func (tm team) command() []string { return slices.Concat([]string{"goal", "--proof", "off"}, tm.args) }

// teamReply chooses a reply from the conversation alone. The tasks append to one file, so they conflict if they run at
// once, and a command that runs twice shows. The model "small" appends the wrong text.
func teamReply(r modeltest.Request) modeltest.Reply {
	task, _, _ := strings.Cut(r.Get("messages.0.content.0.text").Str, "\n")
	_, features, isSupervisor := strings.Cut(task, "Build ")
	switch n := repliesSoFar(r); {
	case isSupervisor && n == 0:
		var items []string
		for name := range strings.SplitSeq(strings.ToLower(features), " and ") {
			items = append(items, fmt.Sprintf(`{"id": %[1]q, "task": "Append %[1]s"}`, name))
		}
		return toolCall("plan", `{"tasks": [`+strings.Join(items, ",")+`]}`)
	case n == 0 && r.Get("model").Str == "small":
		return modeltest.Shell("echo wrong >> log.txt")
	case n == 0:
		return modeltest.Shell("echo " + strings.TrimPrefix(task, "Append ") + " >> log.txt")
	case n == 2 && strings.Contains(r.Get("messages").Raw, "conflict with yours"):
		return modeltest.Shell(`sed -i '/^[<=>]/d' log.txt`)
	default:
		return modeltest.Say("Done.")
	}
}

// teamTrial is one goal of a team, which is run to its end through any number of kills.
type teamTrial struct {
	user
	team
	t      *testing.T
	billed run.Money
	kills  int
}

func newTeamTrial(t *testing.T, tm team) *teamTrial {
	t.Helper()
	tr := &teamTrial{team: tm, t: t}
	tr.user = newUser(t, func(r modeltest.Request) modeltest.Reply {
		reply := teamReply(r)
		reply.Usage = usageFor(r, 100)
		tr.billed += mockCost(reply.Usage)
		return reply
	}, "")
	return tr
}

// next returns the arguments that start or resume the goal, or nil once it is done. It also returns the goal's run.
func (tr *teamTrial) next() ([]string, gjson.Result) {
	goal := tr.pawl(tr.t, "runs").Get("@reverse.0")
	switch goal.Get("outcome").Str {
	case "":
		return append(tr.team.command(), "--budget", trialCap.String()), goal
	case "interrupted":
		return []string{"resume", goal.Get("id").Str}, goal
	case "done":
		return nil, goal
	}
	tr.t.Fatalf("the run is %s", goal)
	return nil, goal
}

// proceed starts or resumes the goal in a process that may be killed, after a delay if that is not zero.
// It does nothing if the goal is already done.
func (tr *teamTrial) proceed(delay time.Duration, env ...string) {
	args, _ := tr.next()
	if args == nil {
		return
	}
	cmd := tr.user.command(tr.t.Context(), args...)
	cmd.Env = append(cmd.Env, env...)
	if delay == 0 {
		delay = time.Hour
	}
	if killAfter(tr.t, cmd, delay) {
		tr.kills++
	}
}

// finish runs the goal to its end, and checks that nothing was paid or delivered twice.
func (tr *teamTrial) finish() {
	t := tr.t
	t.Helper()
	tr.proceed(0)
	args, goal := tr.next()
	requests := len(tr.server.Requests())
	var steps int
	for _, n := range tr.pawl(t, "runs").Get("#.steps").Array() {
		steps += int(n.Int())
	}
	if args != nil || steps != tr.steps || requests > tr.steps+tr.kills*tr.width {
		t.Errorf("after %d kills there were %d requests and %d steps, want %d steps: %s",
			tr.kills, requests, steps, tr.steps, goal)
	}
	if cost, err := run.ParseMoney(goal.Get("cost_usd").Raw); err != nil || cost < tr.billed || cost > trialCap {
		t.Errorf("the model billed %s, and the run is %s", tr.billed, goal)
	}
	got := testenv.Sh(t, tr.repo, "git branch --list 'pawl/*' | wc -l | xargs; "+
		"git show "+goal.Get("branch").Str+":log.txt | sort | xargs")
	if want := fmt.Sprint(tr.branches, "\n", tr.log); got != want {
		t.Errorf("the number of branches and the log are %q, want %q", got, want)
	}
}

func TestKillSeveralAgents(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	ownPoints := []string{"attempt-opened", "attempt-closed", "attempt-kept", "admitted", "rebased", "child", "stacked"}
	for _, tm := range teams {
		reference := newTeamTrial(t, tm)
		file, start := filepath.Join(t.TempDir(), "points"), time.Now()
		reference.proceed(0, "POINTS="+file)
		duration := time.Since(start)
		reference.finish()

		points := readPoints(t, file)
		for i, point := range points {
			// Outside a soak, only the points that are particular to these runs are tested, at their last time.
			isOwn := slices.Contains(ownPoints, strings.TrimPrefix(point, "recorded ")) && point != "admitted"
			if soakKills == 0 && (!isOwn || slices.Contains(points[i+1:], point)) {
				continue
			}
			t.Run(fmt.Sprint(tm.name, " ", i+1, " ", point), func(t *testing.T) {
				t.Parallel()
				tr := newTeamTrial(t, tm)
				isOther := func(p string) bool { return !strings.HasPrefix(p, point) }
				earlier := slices.DeleteFunc(slices.Clone(points[:i+1]), isOther)
				tr.proceed(0, "KILL_AT="+point+":"+strconv.Itoa(len(earlier)))
				if tr.kills == 0 {
					t.Fatal("the process was not killed")
				}
				tr.finish()
			})
		}
		for seed := range uint64(max(1, soakKills/50)) {
			t.Run(fmt.Sprint(tm.name, " seed ", seed), func(t *testing.T) {
				t.Parallel()
				tr, random := newTeamTrial(t, tm), rand.New(rand.NewPCG(seed, 0))
				for range 4 {
					tr.proceed(1 + time.Duration(random.Int64N(int64(duration/2))))
				}
				tr.finish()
			})
		}
	}
}

func TestSeveralAgentsNeverExceedTheirCap(t *testing.T) {
	t.Parallel()
	for seed := range uint64(sampleSize(len(teams), 20*len(teams))) {
		tm, random := teams[int(seed)%len(teams)], rand.New(rand.NewPCG(seed, 0))
		limit := run.Money(10+random.IntN(90)) * run.Cent
		t.Run(fmt.Sprint(tm.name, " with ", limit), func(t *testing.T) {
			t.Parallel()
			var billed run.Money
			u := newUser(t, func(r modeltest.Request) modeltest.Reply {
				// Every reply bills the maximum, and only the first feature of the epic ever finishes.
				reply := teamReply(r)
				if task := r.Get("messages.0.content.0.text").Str; reply.Calls == nil &&
					(tm.name != "epic" || strings.HasPrefix(task, "Append b")) {
					reply = modeltest.Shell(fmt.Sprint("echo ", r.N))
				}
				reply.Usage = usageFor(r, r.MaxOutput())
				reply.Delay = time.Duration(random.IntN(30)) * time.Millisecond
				billed += mockCost(reply.Usage)
				return reply
			}, "")
			result := u.pawl(t, append(tm.command(), "--budget", limit.String(), "--gate", "test ! -e never")...)
			u.server.Requests() // This orders the reading of billed after the script's writes.
			recorded, err := run.ParseMoney(result.Get("cost_usd").Raw)
			testenv.Must(t, err)
			if billed > limit || billed < limit/2 || recorded != billed {
				t.Errorf("%s were billed, and the ledger has %s: %s", billed, recorded, result)
			}
		})
	}
}

// BenchmarkParallel runs eight independent tasks of three steps, with a model that takes a second for each reply.
func BenchmarkParallel(b *testing.B) {
	var items []string
	for n := range 8 {
		items = append(items, fmt.Sprintf(`{"id": "%[1]d", "task": "Write part %[1]d", "gate": "test -s parts/%[1]d"}`, n))
	}
	u := newUser(b, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Say("Done.")
		switch part, n := partNumber.FindStringSubmatch(r.Get("messages.0").Raw), repliesSoFar(r); {
		case part == nil && n == 0:
			reply = toolCall("plan", `{"tasks": [`+strings.Join(items, ",")+`]}`)
		case part != nil && n == 0:
			reply = modeltest.Shell("ls")
		case part != nil && n == 1:
			reply = modeltest.Use("write", "path", "parts/"+part[1], "content", "right")
		}
		reply.Delay = time.Second
		return reply
	}, "")
	u.program = testenv.Build(b, "pawl/cmd/pawl")
	whole, tasks := map[string]time.Duration{}, map[string]time.Duration{}
	for b.Loop() {
		for _, width := range []string{"1", "4"} {
			start := time.Now()
			result := u.pawl(b, "goal", "Make the parts", "--strategy", "plan", "--gate", "true", "--proof", "off",
				"--parallel", width)
			whole[width] += time.Since(start)
			if result.Get("outcome").Str != "done" {
				b.Fatal(result)
			}
			events := u.pawl(b, "show", result.Get("id").Str).Get("events")
			tasks[width] += events.Get(`#(kind=closed)#.at|@reverse|0`).Time().Sub(events.Get(`#(kind=planned).at`).Time())
		}
	}
	b.ReportMetric(whole["1"].Seconds()/whole["4"].Seconds(), "x-whole-run")
	b.ReportMetric(tasks["1"].Seconds()/tasks["4"].Seconds(), "x-tasks")
}
