package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// brokenOutputs open files that a program cannot write to, each for a different reason.
var brokenOutputs = map[string]func(*testing.T) *os.File{
	"closed": func(t *testing.T) *os.File {
		r, w, err := os.Pipe()
		testenv.Must(t, err)
		testenv.Must(t, r.Close())
		return w
	},
	"full": func(t *testing.T) *os.File {
		file, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		if err != nil {
			t.Skip(err)
		}
		return file
	},
	"unread": func(t *testing.T) *os.File {
		r, w, err := os.Pipe()
		testenv.Must(t, err)
		t.Cleanup(func() { r.Close() })
		raw, err := w.SyscallConn()
		testenv.Must(t, err)
		testenv.Must(t, raw.Control(func(fd uintptr) {
			// The pipe does not block, so a write fails once the pipe is full.
			for {
				if _, err := syscall.Write(int(fd), bytes.Repeat([]byte("x"), 64)); err != nil {
					return
				}
			}
		}))
		return w
	},
}

// blockedGoal is a goal whose first model call blocks until the test closes release.
type blockedGoal struct {
	user
	cmd *exec.Cmd
	// asked is closed when the first call arrives.
	asked   chan struct{}
	release chan struct{}
}

func newBlockedGoal(t *testing.T) blockedGoal {
	t.Helper()
	g := blockedGoal{asked: make(chan struct{}), release: make(chan struct{})}
	script := modeltest.Sequence(fixTotal(), modeltest.Say("Done."))
	g.user = newUser(t, func(r modeltest.Request) modeltest.Reply {
		if r.N == 0 {
			close(g.asked)
			select {
			case <-g.release:
			case <-t.Context().Done():
			}
		}
		return script(r)
	}, "")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	g.cmd = g.command(ctx, "goal", "Fix the total")
	return g
}

// start returns once the run is waiting for the model.
func (g blockedGoal) start(t *testing.T) {
	t.Helper()
	testenv.Must(t, g.cmd.Start())
	select {
	case <-g.asked:
	case <-time.After(time.Minute):
		t.Fatal("the run has not called the model")
	}
}

// expect waits for the process, and checks its exit code and the outcome of the run.
func (g blockedGoal) expect(t *testing.T, code int, outcome string) {
	t.Helper()
	err := g.cmd.Wait()
	if got := g.pawl(t, "runs").Get("0.outcome").Str; g.cmd.ProcessState.ExitCode() != code || got != outcome {
		t.Errorf("the run is %s and its process ended with %v, want %s and exit code %d", got, err, outcome, code)
	}
}

func TestARunOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	g := newBlockedGoal(t)
	g.start(t)
	testenv.Must(t, g.cmd.Process.Signal(syscall.SIGHUP))
	close(g.release)
	g.expect(t, 0, "done")
}

func TestARunOutlivesItsReaders(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		stdout, stderr string
		code           int
	}{
		{stdout: "closed", stderr: "closed", code: 0},
		{stderr: "full", code: 0},
		{stderr: "unread", code: 0},
		{stdout: "full", code: 6},
	} {
		t.Run("stdout="+test.stdout+",stderr="+test.stderr, func(t *testing.T) {
			t.Parallel()
			g := newBlockedGoal(t)
			if test.stdout != "" {
				g.cmd.Stdout = brokenOutputs[test.stdout](t)
			}
			if test.stderr != "" {
				g.cmd.Stderr = brokenOutputs[test.stderr](t)
			}
			g.start(t)
			close(g.release)
			g.expect(t, test.code, "done")
		})
	}
}

func TestASignalStopsARunWhoseOutputIsBlocked(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			g := newBlockedGoal(t)
			pipe := brokenOutputs["unread"](t)
			g.cmd.Stdout, g.cmd.Stderr = pipe, pipe
			g.start(t)
			testenv.Must(t, g.cmd.Process.Signal(signal))
			g.expect(t, 130, "interrupted")
		})
	}
}
