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

const key = "sk-mock-0123456789"

// company has real servers, and a scripted model.
type company struct {
	tb                 testing.TB
	postgres, temporal *testenv.Server
	model              *modeltest.Server
	client             client.Client
	config             string
	env                []string
}

func newCompany(tb testing.TB, script modeltest.Script) *company {
	tb.Helper()
	c := &company{tb: tb, postgres: testenv.Postgres(tb), temporal: testenv.Temporal(tb), model: modeltest.Start(script)}
	tb.Cleanup(c.model.Close)
	c.config = fmt.Sprintf("database: %q\nmodel: mock/m\nproviders: {mock: {api: anthropic, base_url: %q, key_env: MOCK_KEY}}\nmodels: {mock/m: {price: {input: 3, output: 15}}}\n", c.postgres.Address, c.model.URL)
	c.env = append(testenv.Env(), "MOCK_KEY="+key, "TEMPORAL_ADDRESS="+c.temporal.Address)
	var err error
	c.client, err = client.Dial(client.Options{HostPort: c.temporal.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	testenv.Must(tb, err)
	tb.Cleanup(c.client.Close)
	return c
}

// machine has a home folder of its own, and may run a worker.
type machine struct {
	*company
	home   string
	worker *exec.Cmd
}

func (c *company) machine() *machine {
	return &machine{company: c, home: testenv.Dir(c.tb, map[string]string{"config.yaml": c.config})}
}

func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.WithoutCancel(m.tb.Context()), "pawl-fleet", append(args, "--json")...)
	cmd.Dir, cmd.Env = m.home, append([]string{"PAWL_HOME=" + m.home, "HOME=" + m.home}, m.env...)
	return cmd
}

// pawl returns what a command prints, which may be an error.
func (m *machine) pawl(args ...string) gjson.Result {
	out, _ := m.command(args...).Output() // Its JSON has the outcome.
	return gjson.ParseBytes(out)
}

func (m *machine) work(args ...string) *machine {
	m.tb.Helper()
	m.worker = m.command(append([]string{"worker"}, args...)...)
	m.worker.Stderr, m.worker.SysProcAttr = m.tb.Output(), &syscall.SysProcAttr{Setpgid: true}
	m.worker.WaitDelay = time.Second
	testenv.Must(m.tb, m.worker.Start())
	m.tb.Cleanup(m.kill)
	return m
}

// signal reaches the worker's git commands too.
func (m *machine) signal(signal syscall.Signal) {
	if m.worker != nil {
		_ = syscall.Kill(-m.worker.Process.Pid, signal) // It may have ended.
	}
}

func (m *machine) kill() {
	if m.signal(syscall.SIGKILL); m.worker != nil {
		_ = m.worker.Wait() // It says that it was killed.
	}
	m.worker = nil
}

func (c *company) await(what string, patience time.Duration, done func() bool) {
	c.tb.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.tb.Fatalf("still waiting for %s: %s", what, c.machine().pawl("runs", "--limit", "1000").Get("#.[id,loop,outcome,detail]"))
		}
	}
}

func (c *company) slotsOver() int64 {
	// While Temporal is away there is no count.
	over, _ := c.client.CountWorkflow(c.tb.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: `WorkflowType = "pawl.slot" AND ExecutionStatus = "Completed"`})
	return over.GetCount()
}

// shop returns the files of a repository whose gate is green, with loops that are due only as they are added.
func shop(level string, loops int) map[string]string {
	files := map[string]string{
		"lib/total.sh": "total() { echo $(($1 * $2)); }\n", "test.sh": ". lib/total.sh\n[ \"$(total 2 3)\" = 6 ]\n",
		".pawl/config.yaml": "gates:\n  test: sh test.sh\n", "AGENTS.md": "Run sh test.sh.\n",
	}
	for i := range loops {
		files[fmt.Sprintf(".pawl/loops/l%d.md", i)] = "---\nlevel: " + level + "\nbudget: {run: $5}\nschedule: '0 0 29 2 *'\n---\nTidy the confidential part.\n"
	}
	return files
}

// step says which of a conversation's a request is, from 0.
func step(r modeltest.Request) int { return len(r.Messages()) / 2 }

func count(runs gjson.Result, outcomes ...string) (n int) {
	for _, outcome := range runs.Get("#.outcome").Array() {
		if strings.Contains(strings.Join(outcomes, " "), outcome.Str) {
			n++
		}
	}
	return n
}

func TestPawlLinksNothingOfTheFleet(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "pawl/cmd/pawl", "pawl")
	list.Stderr = os.Stderr
	if out, err := list.Output(); err != nil || strings.Contains(string(out), "go.temporal.io") || strings.Contains(string(out), "jackc/pgx") {
		t.Errorf("%v\n%s", err, out)
	}
}
