package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// The commands that the steps of a benchmark run. The number of the step replaces %d.
const (
	echoCommand  = "echo %d"
	writeCommand = "echo %d | tee out.txt"
)

// installation is an agent with a home directory, a repository and a scripted model.
type installation struct {
	agent
	home   string
	repo   string
	server *modeltest.Server
}

// install gives an agent a new home directory that contains only its settings.
func (a agent) install(b *testing.B, repo string) installation {
	b.Helper()
	server := modeltest.Start(nil)
	b.Cleanup(server.Close)
	files := map[string]string{}
	for name, format := range a.settings {
		files[name] = fmt.Sprintf(format, server.URL)
	}
	return installation{agent: a, home: testenv.Dir(b, files), repo: repo, server: server}
}

func smallRepo(b *testing.B) string {
	b.Helper()
	return testenv.Repo(b, map[string]string{"README.md": "A shop.\n", "total.sh": "total() { echo $(($1 * $2)); }\n"})
}

// trial holds the measurements of one launch. Times are in milliseconds.
type trial struct {
	requests []modeltest.Request
	output   string
	// start is the time from the launch to the first request.
	start float64
	// gaps holds the time from each reply to the next request.
	gaps []float64
	wall float64
	cpu  float64
	// memory is the peak memory in MB, measured at the last reply.
	memory float64
}

// These methods select a figure for median.

func (t trial) startUp() float64          { return t.start }
func (t trial) medianGap() float64        { return testenv.Median(t.gaps) }
func (t trial) wallTime() float64         { return t.wall }
func (t trial) cpuTime() float64          { return t.cpu }
func (t trial) peakMemory() float64       { return t.memory }
func (t trial) firstRequestSize() float64 { return float64(len(t.requests[0].Body)) }

// median returns the median of one figure over several trials.
func median(trials []trial, figure func(trial) float64) float64 {
	var values []float64
	for _, t := range trials {
		values = append(values, figure(t))
	}
	return testenv.Median(values)
}

// launch runs a command against a scripted model, and measures it.
func (in installation) launch(b *testing.B, script modeltest.Script, command ...string) trial {
	b.Helper()
	var output strings.Builder
	cmd := exec.CommandContext(b.Context(), command[0], command[1:]...)
	cmd.Dir = in.repo
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Env = slices.Concat(testenv.Env(), offlineEnv, []string{
		"HOME=" + in.home,
		"ANTHROPIC_BASE_URL=" + in.server.URL,
		"ANTHROPIC_API_KEY=sk-ant-scripted-0123456789",
	})

	var t trial
	var lastReply time.Time
	started := make(chan struct{})
	in.server.Play(func(r modeltest.Request) modeltest.Reply {
		<-started // cmd.Process is not set before this.
		if r.N > 0 {
			t.gaps = append(t.gaps, testenv.Millis(r.At.Sub(lastReply)))
		}
		reply := script(r)
		if reply.Calls == nil {
			t.memory = testenv.PeakMemory(cmd.Process.Pid)
		}
		lastReply = time.Now().Add(reply.Delay)
		return reply
	})

	syscall.Sync() // Otherwise the program's first flush would wait for the files that the benchmark just created.
	launched := time.Now()
	testenv.Must(b, cmd.Start())
	close(started)
	_ = cmd.Wait() // A goal that changes nothing fails, so the caller checks the requests instead.
	t.wall = testenv.Millis(time.Since(launched))
	t.cpu = testenv.Millis(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())
	t.requests = in.server.Requests()
	t.output = output.String()
	if len(t.requests) > 0 {
		t.start = testenv.Millis(t.requests[0].At.Sub(launched))
	}
	return t
}

// runSteps has the agent run a command n times. The model waits for delay before each reply.
func (in installation) runSteps(b *testing.B, n int, command string, delay time.Duration) trial {
	b.Helper()
	t := in.launch(b, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Use(in.shellTool, "command", fmt.Sprintf(command, r.N))
		if r.N >= n {
			reply = modeltest.Say("Done.")
		}
		reply.Delay = delay
		return reply
	}, in.command...)
	if len(t.requests) != n+1 {
		b.Fatalf("%s made %d requests for %d steps:\n%s", in.name, len(t.requests), n, t.output)
	}
	if n > 0 && !strings.Contains(t.requests[n].NewText(), fmt.Sprint(n-1)) {
		b.Fatalf("%s did not run the last step:\n%s", in.name, t.output)
	}
	return t
}

// report reports metrics by their units, in place of the time per iteration.
func report(b *testing.B, metrics map[string]float64) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}
