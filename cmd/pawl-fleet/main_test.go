package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"pawl/internal/cli"
	"pawl/internal/fleet"
	"pawl/internal/ledger"
	"pawl/internal/ledger/postgres"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"pawl": func() { os.Exit(cli.Main(os.Args[1:], os.Environ(), os.Stdout, os.Stderr, nil)) },
		"pawl-fleet": func() {
			interval, _ := time.ParseDuration(os.Getenv("PAWL_TEST_INTERVAL")) // Without it, the default applies.
			os.Exit(runWith(&fleet.Fleet{Interval: interval}))
		},
	})
}

const modelKey = "sk-mock-0123456789"

// patience is how long a test waits for something that takes seconds on an idle machine.
const patience = 4 * time.Minute

// cluster is what the machines of a fleet share: real servers, and a scripted model.
type cluster struct {
	tb       testing.TB
	postgres *testenv.Server
	temporal *testenv.Server
	client   client.Client
	model    *modeltest.Server
	// database is the URL of the fleet's ledger, and queue is the name of its task queue.
	database, queue string
	// ledger opens that ledger for the test.
	ledger func() *ledger.Ledger
	// config is the configuration that each new machine gets.
	config string
	// env is the environment that each new machine gets.
	env []string
}

// newClusterWithoutTemporal is enough for runs that are started on the command line, and much faster to start.
func newClusterWithoutTemporal(tb testing.TB, script modeltest.Script) *cluster {
	tb.Helper()
	server := testenv.Postgres(tb)
	c := newClusterAt(tb, server.Address, script)
	c.postgres = server
	return c
}

func newClusterAt(tb testing.TB, database string, script modeltest.Script) *cluster {
	tb.Helper()
	c := &cluster{
		tb:       tb,
		database: database,
		model:    modeltest.Start(script),
		env:      append(testenv.Env(), "MOCK_KEY="+modelKey),
	}
	tb.Cleanup(c.model.Close)
	c.config = fmt.Sprintf(`database: %q
model: mock/m
providers: {mock: {api: anthropic, base_url: %q, key_env: MOCK_KEY}}
models: {mock/m: {price: {input: 3, output: 15}}}
`, database, c.model.URL)
	c.ledger = sync.OnceValue(func() *ledger.Ledger {
		l, locks, err := postgres.Open(tb.Context(), database, time.Now)
		testenv.Must(tb, err)
		locks.Close()
		tb.Cleanup(func() { _ = l.Close() })
		return l
	})
	return c
}

func newCluster(tb testing.TB, script modeltest.Script) *cluster {
	tb.Helper()
	c := newClusterWithoutTemporal(tb, script)
	c.useTemporal(testenv.Temporal(tb), "pawl")
	return c
}

func (c *cluster) useTemporal(server *testenv.Server, queue string) {
	c.tb.Helper()
	c.temporal, c.queue = server, queue
	c.env = append(c.env, "TEMPORAL_ADDRESS="+server.Address, "TEMPORAL_TASK_QUEUE="+queue)
	var err error
	c.client, err = client.Dial(client.Options{
		HostPort: server.Address,
		Logger:   log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	testenv.Must(c.tb, err)
	c.tb.Cleanup(c.client.Close)
}

// newTenant returns a fleet of its own on the servers of c. Its database and its role are made as the manual says.
func (c *cluster) newTenant(tb testing.TB, name string) *cluster {
	tb.Helper()
	db, err := sql.Open("pgx", c.database)
	testenv.Must(tb, err)
	_, roleErr := db.ExecContext(tb.Context(), `CREATE ROLE `+name+` LOGIN`)
	_, err = db.ExecContext(tb.Context(), `CREATE DATABASE `+name+` OWNER `+name+` TEMPLATE template0 LOCALE 'C'`)
	testenv.Must(tb, errors.Join(roleErr, err, db.Close()))
	tenant := newClusterAt(tb, strings.NewReplacer("pawl@", name+"@", "/postgres?", "/"+name+"?").Replace(c.database), nil)
	tenant.useTemporal(c.temporal, name)
	tenant.env = append(tenant.env, "PAWL_TEST_INTERVAL=1s")
	return tenant
}

// allRuns reads the runs, newest first, without starting a process. It is empty while the database is down.
func (c *cluster) allRuns() []run.Run {
	runs, _ := c.ledger().Runs(c.tb.Context(), ledger.RepoLoop{}, 1000)
	return runs
}

// await polls until done returns true. After the timeout it fails the test, and lists the runs.
func (c *cluster) await(what string, timeout time.Duration, done func() bool) {
	c.tb.Helper()
	deadline := time.Now().Add(timeout)
	for !done() {
		if time.Now().After(deadline) {
			c.tb.Fatalf("still waiting for %s: %s", what, c.newMachine().runs().Get("#.[id,loop,outcome,resumes,detail]"))
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// awaitCalls waits until the model has received at least n calls.
func (c *cluster) awaitCalls(n int, timeout time.Duration) {
	c.tb.Helper()
	c.await(fmt.Sprint(n, " model calls"), timeout, func() bool { return len(c.model.Requests()) >= n })
}

// awaitRuns waits until exactly n runs have the given outcome, and returns them, newest first.
func (c *cluster) awaitRuns(n int, outcome run.Outcome) (runs []run.Run) {
	c.tb.Helper()
	c.await(fmt.Sprint(n, " runs to be ", outcome), patience, func() bool {
		runs = slices.DeleteFunc(c.allRuns(), func(r run.Run) bool { return r.Outcome != outcome })
		return len(runs) == n
	})
	return runs
}

// awaitSlots waits until exactly n slot workflows have completed.
func (c *cluster) awaitSlots(n int, timeout time.Duration) {
	c.tb.Helper()
	request := &workflowservice.CountWorkflowExecutionsRequest{
		Query: `WorkflowType = "pawl.slot" AND ExecutionStatus = "Completed" AND TaskQueue = "` + c.queue + `"`,
	}
	c.await(fmt.Sprint(n, " completed slots"), timeout, func() bool {
		completed, err := c.client.CountWorkflow(c.tb.Context(), request) // This fails while Temporal is down.
		return err == nil && completed.GetCount() == int64(n)
	})
}

// machine is one computer of the fleet. It has its own home directory, and at most one background process.
type machine struct {
	tb         testing.TB
	program    string
	home       string
	env        []string
	background *exec.Cmd
	// ended is closed when that process has ended.
	ended chan struct{}
}

// newMachine returns a machine with some further variables in its environment.
func (c *cluster) newMachine(env ...string) *machine {
	return c.newMachineWith(c.config, env...)
}

func (c *cluster) newMachineWith(config string, env ...string) *machine {
	home := testenv.Dir(c.tb, map[string]string{"config.yaml": config})
	return &machine{tb: c.tb, program: "pawl-fleet", home: home, env: slices.Concat(c.env, env)}
}

// newMachineVia returns a machine that reaches the database at another URL.
func (c *cluster) newMachineVia(database string) *machine {
	return c.newMachineWith(strings.Replace(c.config, c.database, database, 1))
}

// newLoneMachine returns a machine that runs pawl, with a ledger of its own.
func (c *cluster) newLoneMachine() *machine {
	_, config, _ := strings.Cut(c.config, "\n")
	m := c.newMachineWith(config)
	m.program = "pawl"
	return m
}

// command prepares a command that prints JSON.
func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.WithoutCancel(m.tb.Context()), m.program, append(args, "--json")...)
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
	ended := make(chan struct{})
	m.background, m.ended = cmd, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait() // The log says why it has ended.
	}()
	m.tb.Cleanup(m.kill)
}

// signal sends a signal to the background process and to its children, such as git.
func (m *machine) signal(signal syscall.Signal) {
	if m.background != nil {
		_ = syscall.Kill(-m.background.Process.Pid, signal) // The process may have ended already.
	}
}

// restartIfEnded starts a worker again if it has exited.
func (m *machine) restartIfEnded() {
	select {
	case <-m.ended:
		time.Sleep(time.Second)
		m.startWorker()
	default:
	}
}

func (m *machine) kill() {
	if m.background == nil {
		return
	}
	m.signal(syscall.SIGKILL)
	<-m.ended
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
