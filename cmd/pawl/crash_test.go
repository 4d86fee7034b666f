package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/crash"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// armCrash makes the program list the write points that it passes in the file $POINTS, and kill itself at the point
// numbered $KILL_AT. If $KILL_AT is PREFIX:NUMBER, only the points whose names start with PREFIX are counted.
func armCrash() {
	file, killAt := os.Getenv("POINTS"), os.Getenv("KILL_AT")
	if file == "" && killAt == "" {
		return
	}
	prefix, number, hasPrefix := strings.Cut(killAt, ":")
	if !hasPrefix {
		prefix, number = "", killAt
	}
	var (
		mu     sync.Mutex
		points []string
	)
	crash.Hook = func(point string) {
		if !strings.HasPrefix(point, prefix) {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		points = append(points, point)
		if number == strconv.Itoa(len(points)) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		if file != "" {
			_ = os.WriteFile(file, []byte(strings.Join(points, "\n")), 0o600)
		}
	}
}

// readPoints returns the write points that a process listed in its $POINTS file.
func readPoints(t *testing.T, file string) []string {
	t.Helper()
	listed, err := os.ReadFile(file)
	testenv.Must(t, err)
	return strings.Split(string(listed), "\n")
}

// wasKilled waits for a process, and reports whether SIGKILL ended it.
func wasKilled(cmd *exec.Cmd) bool {
	_ = cmd.Wait() // ProcessState has the details.
	return cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// soakKills is the number of kills at random times that a soak asks for. If it is zero, the tests take a sample.
var soakKills, _ = strconv.Atoi(os.Getenv("PAWL_TEST_KILLS"))

// crashTrial is one goal that is run to its end through any number of kills.
type crashTrial struct {
	user
	t *testing.T

	mu sync.Mutex
	// billed is the total that the model has billed.
	billed run.Money
	// recorded is the number of replies that were in the ledger when the current process started.
	recorded int
}

const (
	trialCap = 50 * run.Dollar
	// trialLog is the content of log.txt, with its lines joined, if every command ran exactly once.
	trialLog = "a,b,one,one,two,c"
)

// trialReplies covers what a crash could corrupt: commands that must not run twice, two calls in one step, thinking,
// a changed manifest, a handover, a truncated reply and a repair.
var trialReplies = []modeltest.Reply{
	{
		Thinking: "First, two things.",
		Calls: slices.Concat(
			modeltest.Shell("echo a >> log.txt").Calls,
			modeltest.Shell("echo b >> log.txt; cat deps >> log.txt").Calls),
	},
	modeltest.Shell("echo two >> requirements.txt"),
	modeltest.Shell("cat deps >> log.txt; git commit -qam mine"),
	modeltest.Say("A handover note."),
	{Text: "Cut", Stop: "max_tokens"},
	modeltest.Say("Done, falsely."),
	modeltest.Shell("echo c >> log.txt; sed -i s/+/*/ total.sh"),
	modeltest.Say("Done."),
}

func newCrashTrial(t *testing.T) *crashTrial {
	t.Helper()
	tr := &crashTrial{t: t}
	tr.user = newUser(t, tr.reply, "")
	testenv.Sh(t, tr.repo, `echo one > requirements.txt; echo 'setup: cp requirements.txt deps' >> .pawl/config.yaml
		git add -A; git commit -qm setup`)
	return tr
}

// reply chooses a reply from the conversation alone, as a real model does.
func (tr *crashTrial) reply(r modeltest.Request) modeltest.Reply {
	n := repliesSoFar(r)
	if strings.Contains(r.Get("messages.0").Raw, "A handover note.") {
		n += 4 // The first round had four replies.
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n < tr.recorded {
		tr.t.Errorf("reply %d was requested again, although the ledger had %d", n+1, tr.recorded)
	}
	reply := trialReplies[min(n, len(trialReplies)-1)]
	reply.Usage = usageFor(r, 100)
	reply.Delay = 5 * time.Millisecond
	tr.billed += mockCost(reply.Usage)
	return reply
}

// next returns the command that starts or resumes the goal, and the run as the ledger has it.
// The command is nil once the goal is done.
func (tr *crashTrial) next() (*exec.Cmd, gjson.Result) {
	last := tr.pawl(tr.t, "runs").Get("0")
	tr.mu.Lock()
	tr.recorded = int(last.Get("steps").Int())
	tr.mu.Unlock()
	switch last.Get("outcome").Str {
	case "":
		return tr.command(tr.t.Context(), "goal", "Fix the total", "--steps", "4", "--budget", trialCap.String()), last
	case "interrupted":
		return tr.command(tr.t.Context(), "resume", last.Get("id").Str), last
	case "done":
		return nil, last
	}
	tr.t.Fatalf("the run is %s", last)
	return nil, last
}

// killAt starts the goal, and waits until the process has killed itself at a point in the form of $KILL_AT.
func (tr *crashTrial) killAt(point string) {
	tr.t.Helper()
	cmd, _ := tr.next()
	cmd.Env = append(cmd.Env, "KILL_AT="+point)
	testenv.Must(tr.t, cmd.Start())
	if !wasKilled(cmd) {
		tr.t.Fatalf("the process was not killed: %s", cmd.ProcessState)
	}
}

// finish runs the goal to its end, checks the result, and returns the hash of the delivered tree.
func (tr *crashTrial) finish(env ...string) string {
	t := tr.t
	cmd, result := tr.next()
	if cmd != nil {
		cmd.Env = append(cmd.Env, env...)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		_, result = tr.next()
	}
	cost, err := run.ParseMoney(result.Get("cost_usd").Raw)
	testenv.Must(t, err)
	if cost < tr.billed || cost > trialCap {
		t.Errorf("the model billed %d, and the run is %s", tr.billed, result)
	}
	if result.Get("steps").Int() != int64(len(trialReplies)) || result.Get("repairs").Int() != 1 {
		t.Errorf("want %d steps and one repair, got %s", len(trialReplies), result)
	}
	if proof := result.Get("proof.[verdict,faults.noticed,faults.seeded]").Raw; proof != `["proven",2,2]` {
		t.Errorf("the proof is %s", result.Get("proof"))
	}
	branch := result.Get("branch").Str
	state := testenv.Sh(t, tr.repo, `git fsck --no-dangling; git status --porcelain
		git branch --format='%(refname:short)' --list 'pawl*'; git rev-list --count main..`+branch)
	if state != branch+"\n1" {
		t.Errorf("want one branch of one commit in a clean repository, got:\n%s", state)
	}
	return testenv.Sh(t, tr.repo, "git rev-parse "+branch+"^{tree}")
}

// finishWithTree runs the goal to its end, and fails the test unless the goal delivers the given tree.
func (tr *crashTrial) finishWithTree(want string) {
	tr.t.Helper()
	if got := tr.finish(); got != want {
		tr.t.Fatalf("the tree differs:\n%s", testenv.Sh(tr.t, tr.repo, "git diff main "+got))
	}
}

// checkLog checks that a delivered tree shows that every command ran exactly once.
func (tr *crashTrial) checkLog(tree string) {
	tr.t.Helper()
	if got := testenv.Sh(tr.t, tr.repo, "git show "+tree+":log.txt | paste -sd,"); got != trialLog {
		tr.t.Fatalf("the log is %q, want %q", got, trialLog)
	}
}

// referenceRun describes the trial's goal when no process is killed.
type referenceRun struct {
	tree     string
	points   []string
	duration time.Duration
}

var referenceCache struct {
	sync.Mutex
	run *referenceRun
}

// runReference runs the trial's goal without kills. The first test that calls it does the work for all.
func runReference(t *testing.T) *referenceRun {
	t.Helper()
	referenceCache.Lock()
	defer referenceCache.Unlock()
	if referenceCache.run != nil {
		return referenceCache.run
	}
	tr := newCrashTrial(t)
	file := filepath.Join(t.TempDir(), "points")
	start := time.Now()
	tree := tr.finish("POINTS=" + file)
	duration := time.Since(start)
	tr.checkLog(tree)
	referenceCache.run = &referenceRun{tree: tree, points: readPoints(t, file), duration: duration}
	return referenceCache.run
}

func TestKillAtEveryWritePoint(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	reference := runReference(t)
	for i, point := range reference.points {
		// Outside a soak, each point is tested only at the last time that the run passes it.
		if soakKills == 0 && slices.Contains(reference.points[i+1:], point) {
			continue
		}
		t.Run(fmt.Sprint(i+1, " ", point), func(t *testing.T) {
			t.Parallel()
			tr := newCrashTrial(t)
			tr.killAt(strconv.Itoa(i + 1))
			tr.finishWithTree(reference.tree)
		})
	}
}

func TestKillAtRandomTimes(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	const killsPerSeed = 5
	reference := runReference(t)
	totalKills := cmp.Or(soakKills, sampleSize(10, 20))
	for seed := range uint64(totalKills / killsPerSeed) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			// If a goal is done before all the kills have happened, another goal takes the rest.
			for kills := 0; kills < killsPerSeed; {
				tr := newCrashTrial(t)
				for kills < killsPerSeed {
					cmd, _ := tr.next()
					if cmd == nil {
						break
					}
					if killAfter(t, cmd, time.Duration(random.Int64N(int64(reference.duration/2)))) {
						kills++
					}
				}
				tr.finishWithTree(reference.tree)
			}
		})
	}
}

// killAfter starts a process and kills it after a delay. It reports false if the process ended before that.
func killAfter(t *testing.T, cmd *exec.Cmd, delay time.Duration) bool {
	t.Helper()
	testenv.Must(t, cmd.Start())
	timer := time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
	defer timer.Stop()
	return wasKilled(cmd)
}
