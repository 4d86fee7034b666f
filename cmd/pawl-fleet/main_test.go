package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"pawl-fleet": main}) }

const modelKey = "sk-mock-0123456789"

// cluster is what the machines of a fleet share: real servers, and a scripted model.
type cluster struct {
	tb       testing.TB
	postgres *testenv.Server
	temporal *testenv.Server
	client   client.Client
	model    *modeltest.Server
	// config is the configuration that each new machine gets.
	config string
	// env is the environment that each new machine gets.
	env []string
}

// newClusterWithoutTemporal is enough for runs that are started on the command line, and much faster to start.
func newClusterWithoutTemporal(tb testing.TB, script modeltest.Script) *cluster {
	tb.Helper()
	c := &cluster{
		tb:       tb,
		postgres: testenv.Postgres(tb),
		model:    modeltest.Start(script),
		env:      append(testenv.Env(), "MOCK_KEY="+modelKey),
	}
	tb.Cleanup(c.model.Close)
	c.config = fmt.Sprintf(`database: %q
model: mock/m
providers: {mock: {api: anthropic, base_url: %q, key_env: MOCK_KEY}}
models: {mock/m: {price: {input: 3, output: 15}}}
`, c.postgres.Address, c.model.URL)
	return c
}

func newCluster(tb testing.TB, script modeltest.Script) *cluster {
	tb.Helper()
	c := newClusterWithoutTemporal(tb, script)
	c.temporal = testenv.Temporal(tb)
	c.env = append(c.env, "TEMPORAL_ADDRESS="+c.temporal.Address)
	var err error
	c.client, err = client.Dial(client.Options{
		HostPort: c.temporal.Address,
		Logger:   log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	testenv.Must(tb, err)
	tb.Cleanup(c.client.Close)
	return c
}

// await polls until done returns true. After the timeout it fails the test, and lists the runs.
func (c *cluster) await(what string, timeout time.Duration, done func() bool) {
	c.tb.Helper()
	deadline := time.Now().Add(timeout)
	for !done() {
		if time.Now().After(deadline) {
			c.tb.Fatalf("still waiting for %s: %s", what, c.newMachine().runs().Get("#.[id,loop,outcome,detail]"))
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// awaitCalls waits until the model has received at least n calls. Listing runs starts a process each time,
// so a test that expects a long wait calls awaitCalls first.
func (c *cluster) awaitCalls(n int, timeout time.Duration) {
	c.tb.Helper()
	c.await(fmt.Sprint(n, " model calls"), timeout, func() bool { return len(c.model.Requests()) >= n })
}

// awaitRuns waits up to a minute until exactly n runs have the given outcome.
func (c *cluster) awaitRuns(n int, outcome string) {
	c.tb.Helper()
	observer := c.newMachine()
	c.await(fmt.Sprint(n, " runs to be ", outcome), time.Minute, func() bool {
		return countOutcome(observer.runs(), outcome) == n
	})
}

// awaitSlots waits until exactly n slot workflows have completed.
func (c *cluster) awaitSlots(n int, timeout time.Duration) {
	c.tb.Helper()
	request := &workflowservice.CountWorkflowExecutionsRequest{
		Query: `WorkflowType = "pawl.slot" AND ExecutionStatus = "Completed"`,
	}
	c.await(fmt.Sprint(n, " completed slots"), timeout, func() bool {
		completed, err := c.client.CountWorkflow(c.tb.Context(), request) // This fails while Temporal is down.
		return err == nil && completed.GetCount() == int64(n)
	})
}

// machine is one computer of the fleet. It has its own home directory, and at most one background process.
type machine struct {
	tb         testing.TB
	home       string
	env        []string
	background *exec.Cmd
}

func (c *cluster) newMachine() *machine {
	return &machine{tb: c.tb, home: testenv.Dir(c.tb, map[string]string{"config.yaml": c.config}), env: c.env}
}

// command prepares a pawl-fleet command that prints JSON.
func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.WithoutCancel(m.tb.Context()), "pawl-fleet", append(args, "--json")...)
	cmd.Dir = m.home
	cmd.Env = append([]string{"PAWL_HOME=" + m.home, "HOME=" + m.home}, m.env...)
	return cmd
}

// pawl runs a command and returns the JSON that it printed, which may describe an error.
func (m *machine) pawl(args ...string) gjson.Result {
	out, _ := m.command(args...).Output() // The JSON has the outcome.
	return gjson.ParseBytes(out)
}

func (m *machine) runs() gjson.Result { return m.pawl("runs", "--limit", "1000") }

// startWorker starts a worker in the background, and returns m.
func (m *machine) startWorker(flags ...string) *machine {
	m.tb.Helper()
	m.startInBackground(m.command(append([]string{"worker"}, flags...)...))
	return m
}

// startInBackground starts a command in a new process group, which is killed when the test ends.
func (m *machine) startInBackground(cmd *exec.Cmd) {
	m.tb.Helper()
	cmd.Stderr = m.tb.Output()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	testenv.Must(m.tb, cmd.Start())
	m.background = cmd
	m.tb.Cleanup(m.kill)
}

// signal sends a signal to the background process and to its children, such as git.
func (m *machine) signal(signal syscall.Signal) {
	if m.background != nil {
		_ = syscall.Kill(-m.background.Process.Pid, signal) // The process may have ended already.
	}
}

func (m *machine) kill() {
	if m.background == nil {
		return
	}
	m.signal(syscall.SIGKILL)
	_ = m.background.Wait() // The error only says that the process was killed.
	m.background = nil
}

// shop returns the files of a repository whose gate passes. Each of its loops is due once, when the fleet adds it.
func shop(level string, loops int) map[string]string {
	files := map[string]string{
		"lib/total.sh":      "total() { echo $(($1 * $2)); }\n",
		"test.sh":           ". lib/total.sh\n[ \"$(total 2 3)\" = 6 ]\n",
		".pawl/config.yaml": "gates:\n  test: sh test.sh\n",
		"AGENTS.md":         "Run sh test.sh.\n",
	}
	loop := "---\nlevel: " + level + "\nbudget: {run: $5}\nschedule: '0 0 29 2 *'\n---\nTidy the confidential part.\n"
	for i := range loops {
		files[fmt.Sprintf(".pawl/loops/l%d.md", i)] = loop
	}
	return files
}

// stepIndex returns the position of a request in its conversation, starting at 0.
func stepIndex(r modeltest.Request) int { return len(r.Messages()) / 2 }

func countOutcome(runs gjson.Result, outcome string) int {
	n := 0
	for _, got := range runs.Get("#.outcome").Array() {
		if got.Str == outcome {
			n++
		}
	}
	return n
}

func TestPawlDoesNotLinkTheFleetsDependencies(t *testing.T) {
	t.Parallel()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "pawl/cmd/pawl", "pawl")
	list.Stderr = os.Stderr
	out, err := list.Output()
	testenv.Must(t, err)
	for _, module := range []string{"go.temporal.io", "jackc/pgx"} {
		if strings.Contains(string(out), module) {
			t.Errorf("pawl depends on %s:\n%s", module, out)
		}
	}
}
