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

// place is an agent with its home folder, its repository and its model.
type place struct {
	agent
	home, repo string
	server     *modeltest.Server
}

// settle gives an agent a home folder that has only its settings.
func (a agent) settle(b *testing.B, repo string) place {
	b.Helper()
	server := modeltest.Start(nil)
	b.Cleanup(server.Close)
	files := map[string]string{}
	for name, format := range a.settings {
		files[name] = fmt.Sprintf(format, server.URL)
	}
	return place{agent: a, home: testenv.Dir(b, files), repo: repo, server: server}
}

func smallRepo(b *testing.B) string {
	b.Helper()
	return testenv.Repo(b, map[string]string{"README.md": "A shop.\n", "total.sh": "total() { echo $(($1 * $2)); }\n"})
}

// trial is what one launch measured. Times are in milliseconds.
type trial struct {
	requests []modeltest.Request
	// start is from the launch to the first request, and gaps from each reply to the next request.
	start, wall, cpu float64
	gaps             []float64
	// memory is in MB, as of the last reply.
	memory float64
	output string
}

// launch runs a command to its end, against a script.
func (p place) launch(b *testing.B, script modeltest.Script, command ...string) (t trial) {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), command[0], command[1:]...)
	var output strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.repo, &output, &output
	cmd.Env = slices.Concat(testenv.Env(), quiet, []string{"HOME=" + p.home, "ANTHROPIC_BASE_URL=" + p.server.URL, "ANTHROPIC_API_KEY=sk-ant-scripted-0123456789"})
	var replied time.Time
	started := make(chan struct{})
	p.server.Play(func(r modeltest.Request) modeltest.Reply {
		if <-started; r.N > 0 {
			t.gaps = append(t.gaps, testenv.Millis(r.At.Sub(replied)))
		}
		reply := script(r)
		if reply.Calls == nil {
			t.memory = testenv.PeakMemory(cmd.Process.Pid)
		}
		replied = time.Now().Add(reply.Delay)
		return reply
	})
	syscall.Sync() // Or the first flush would wait for the files that were just set up.
	launched := time.Now()
	testenv.Must(b, cmd.Start())
	close(started)
	_ = cmd.Wait() // The caller goes by the requests: a goal that changes nothing fails.
	t.wall, t.cpu = testenv.Millis(time.Since(launched)), testenv.Millis(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	if t.requests, t.output = p.server.Requests(), output.String(); len(t.requests) > 0 {
		t.start = testenv.Millis(t.requests[0].At.Sub(launched))
	}
	return t
}

// steps has the agent run a command, with the step's number for %d, so many times. The model takes delay for each reply.
func (p place) steps(b *testing.B, n int, command string, delay time.Duration) trial {
	b.Helper()
	t := p.launch(b, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Use(p.shell, "command", fmt.Sprintf(command, r.N))
		if r.N >= n {
			reply = modeltest.Say("Done.")
		}
		reply.Delay = delay
		return reply
	}, p.command...)
	if len(t.requests) != n+1 || n > 0 && !strings.Contains(t.requests[n].News(), fmt.Sprint(n-1)) {
		b.Fatalf("%s made %d requests for %d steps, or did not run the last:\n%s", p.name, len(t.requests), n, t.output)
	}
	return t
}

// median is that of one figure of some trials.
func median(trials []trial, figure func(trial) float64) float64 {
	var values []float64
	for _, t := range trials {
		values = append(values, figure(t))
	}
	return testenv.Median(values)
}

func (t trial) startUp() float64 { return t.start }

func (t trial) gap() float64 { return testenv.Median(t.gaps) }
