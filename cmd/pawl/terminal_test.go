package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// brokenOutputs are the ways in which an output can fail a program.
var brokenOutputs = map[string]func(*testing.T) *os.File{
	"closed": func(t *testing.T) *os.File {
		r, w, err := os.Pipe()
		testenv.Must(t, errors.Join(err, r.Close()))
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
			for err == nil { // The pipe does not block, so a write fails once the pipe is full.
				_, err = syscall.Write(int(fd), bytes.Repeat([]byte("x"), 64))
			}
		}))
		return w
	},
}

// heldGoal is a goal whose first model call waits until it is released.
type heldGoal struct {
	user
	cmd            *exec.Cmd
	asked, release chan struct{}
}

func newHeldGoal(t *testing.T) heldGoal {
	t.Helper()
	g := heldGoal{asked: make(chan struct{}), release: make(chan struct{})}
	script := modeltest.Sequence(modeltest.Use("edit", "path", "total.sh", "old", "+", "new", "*"), modeltest.Say("Done."))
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
func (g heldGoal) start(t *testing.T) {
	t.Helper()
	testenv.Must(t, g.cmd.Start())
	select {
	case <-g.asked:
	case <-time.After(time.Minute):
		t.Fatal("the run has not called the model")
	}
}

func (g heldGoal) expect(t *testing.T, code int, outcome string) {
	t.Helper()
	err := g.cmd.Wait()
	if got := g.pawl(t, "runs").Get("0.outcome").Str; g.cmd.ProcessState.ExitCode() != code || got != outcome {
		t.Errorf("the run is %s and its process ended with %v, want %s and exit code %d", got, err, outcome, code)
	}
}

func TestARunOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	g := newHeldGoal(t)
	g.start(t)
	testenv.Must(t, g.cmd.Process.Signal(syscall.SIGHUP))
	close(g.release)
	g.expect(t, 0, "done")
}

func TestARunOutlivesItsReaders(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		stdout, stderr string
		code           int
	}{{"closed", "closed", 0}, {"", "full", 0}, {"", "unread", 0}, {"full", "", 6}} {
		t.Run("stdout="+c.stdout+",stderr="+c.stderr, func(t *testing.T) {
			t.Parallel()
			g := newHeldGoal(t)
			if c.stdout != "" {
				g.cmd.Stdout = brokenOutputs[c.stdout](t)
			}
			if c.stderr != "" {
				g.cmd.Stderr = brokenOutputs[c.stderr](t)
			}
			g.start(t)
			close(g.release)
			g.expect(t, c.code, "done")
		})
	}
}

func TestASignalStopsARunThatNobodyReads(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			g, pipe := newHeldGoal(t), brokenOutputs["unread"](t)
			g.cmd.Stdout, g.cmd.Stderr = pipe, pipe
			g.start(t)
			testenv.Must(t, g.cmd.Process.Signal(signal))
			g.expect(t, 130, "interrupted")
		})
	}
}
