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

// armCrash has the program list its write points in the file $POINTS, and kill itself at the one numbered $KILL_AT.
// With PREFIX:NUMBER, only the points whose names start so are counted.
func armCrash() {
	if os.Getenv("POINTS")+os.Getenv("KILL_AT") == "" {
		return
	}
	var (
		mu     sync.Mutex
		points []string
	)
	prefix, number, named := strings.Cut(os.Getenv("KILL_AT"), ":")
	if !named {
		prefix, number = "", prefix
	}
	crash.Hook = func(point string) {
		if !strings.HasPrefix(point, prefix) {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if points = append(points, point); number == strconv.Itoa(len(points)) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		if file := os.Getenv("POINTS"); file != "" {
			_ = os.WriteFile(file, []byte(strings.Join(points, "\n")), 0o600)
		}
	}
}

// trial is one goal, taken to its end through any number of kills.
type trial struct {
	user
	t *testing.T

	mu sync.Mutex
	// billed is what the model has billed, and recorded the number of replies that the ledger had when the process started.
	billed   run.Money
	recorded int
}

const trialCap = 50 * run.Dollar

// trialReplies has what a crash could spoil: commands that must not run twice, two calls in one
// step, thinking, a change of manifest, a handover, a cut-off reply, and a repair.
var trialReplies = []modeltest.Reply{
	{Thinking: "First, two things.", Calls: slices.Concat(modeltest.Shell("echo a >> log.txt").Calls, modeltest.Shell("echo b >> log.txt; cat deps >> log.txt").Calls)},
	modeltest.Shell("echo two >> requirements.txt"),
	modeltest.Shell("cat deps >> log.txt; git commit -qam mine"),
	modeltest.Say("A handover note."),
	{Text: "Cut", Stop: "max_tokens"},
	modeltest.Say("Done, falsely."),
	modeltest.Shell("echo c >> log.txt; sed -i s/+/*/ total.sh"),
	modeltest.Say("Done."),
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	tr := &trial{t: t}
	tr.user = newUser(t, tr.reply, "")
	testenv.Sh(t, tr.repo, "echo one > requirements.txt; echo 'setup: cp requirements.txt deps' >> .pawl/config.yaml; git add -A; git commit -qm setup")
	return tr
}

// reply goes by the conversation alone, as a model does.
func (tr *trial) reply(r modeltest.Request) modeltest.Reply {
	n := len(r.Get(`messages.#(role=assistant)#`).Array())
	if strings.Contains(r.Get("messages.0").Raw, "A handover note.") {
		n += 4
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if n < tr.recorded {
		tr.t.Errorf("reply %d was asked for again, though the ledger had %d", n+1, tr.recorded)
	}
	reply := trialReplies[min(n, len(trialReplies)-1)]
	reply.Usage, reply.Delay = &run.Tokens{Input: int64(len(r.Body) / 4), Output: 100}, 5*time.Millisecond
	tr.billed += run.Money(reply.Usage.Input*3000 + reply.Usage.Output*15000)
	return reply
}

// next returns the command that starts the goal or, if the ledger has it, resumes it. It is nil once the goal is done.
func (tr *trial) next() (*exec.Cmd, gjson.Result) {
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

// killed waits for a process, and reports whether SIGKILL ended it.
func killed(cmd *exec.Cmd) bool {
	_ = cmd.Wait()
	return cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// finish lets the goal run to its end, checks it, and returns the delivered tree.
func (tr *trial) finish(env ...string) string {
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
	if cost < tr.billed || cost > trialCap || result.Get("steps").Int() != int64(len(trialReplies)) || result.Get("repairs").Int() != 1 {
		t.Errorf("the model billed %d, and the run is %s", tr.billed, result)
	}
	branch := result.Get("branch").Str
	if got := testenv.Sh(t, tr.repo, `git fsck --no-dangling; git status --porcelain; git branch --format='%(refname:short)' --list 'pawl*'; git rev-list --count main..`+branch); got != branch+"\n1" {
		t.Errorf("want one branch of one commit in a clean repository, got:\n%s", got)
	}
	return testenv.Sh(t, tr.repo, "git rev-parse "+branch+"^{tree}")
}

// unbroken returns the tree that the goal delivers when nothing goes wrong, the write points on its way, and how long it takes.
func unbroken(t *testing.T) (tree string, points []string, took time.Duration) {
	t.Helper()
	tr, file, start := newTrial(t), filepath.Join(t.TempDir(), "points"), time.Now()
	tree, took = tr.finish("POINTS="+file), time.Since(start)
	if log := testenv.Sh(t, tr.repo, "git show "+tree+":log.txt | paste -sd,"); log != "a,b,one,one,two,c" {
		t.Fatalf("an unbroken run logs %q", log)
	}
	listed, err := os.ReadFile(file)
	testenv.Must(t, err)
	return tree, strings.Split(string(listed), "\n"), took
}

// soakKills is how many kills at random times a soak asks for. Without one, the tests take a sample.
var soakKills, _ = strconv.Atoi(os.Getenv("PAWL_TEST_KILLS"))

func TestKillAtEveryWritePoint(t *testing.T) {
	t.Parallel()
	want, points, _ := unbroken(t)
	for i, point := range points {
		// The sample is the last time that each point is passed.
		if soakKills == 0 && slices.Contains(points[i+1:], point) {
			continue
		}
		t.Run(fmt.Sprint(i+1, " ", point), func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t)
			cmd, _ := tr.next()
			cmd.Env = append(cmd.Env, fmt.Sprint("KILL_AT=", i+1))
			testenv.Must(t, cmd.Start())
			if !killed(cmd) {
				t.Fatalf("the process was not killed: %s", cmd.ProcessState)
			}
			if got := tr.finish(); got != want {
				t.Errorf("the tree differs:\n%s", testenv.Sh(t, tr.repo, "git diff main "+got))
			}
		})
	}
}

func TestKillAtRandomTimes(t *testing.T) {
	t.Parallel()
	const killsEach = 5
	want, _, took := unbroken(t)
	for seed := range uint64(cmp.Or(soakKills, 20) / killsEach) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			// A goal that is done before it has had its kills is followed by another.
			for kills := 0; kills < killsEach; {
				tr := newTrial(t)
				for cmd, _ := tr.next(); cmd != nil && kills < killsEach; cmd, _ = tr.next() {
					testenv.Must(t, cmd.Start())
					timer := time.AfterFunc(time.Duration(random.Int64N(int64(took/2))), func() { _ = cmd.Process.Kill() })
					if killed(cmd) {
						kills++
					}
					timer.Stop()
				}
				if got := tr.finish(); got != want {
					t.Fatalf("the tree differs:\n%s", testenv.Sh(t, tr.repo, "git diff main "+got))
				}
			}
		})
	}
}
