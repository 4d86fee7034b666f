package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pawl/internal/sandbox"
	"pawl/internal/sandbox/inside"
	"pawl/internal/testenv"
)

var confiningModes = []sandbox.Mode{sandbox.Bubblewrap, sandbox.Landlock}

// olderSandboxes returns Landlock as it is on older systems.
func olderSandboxes() map[string]*sandbox.Sandbox {
	return map[string]*sandbox.Sandbox{
		"landlock without a namespace":             sandbox.LandlockAs(math.MaxInt, false, inside.FullBroker),
		"landlock 2":                               sandbox.LandlockAs(2, true, inside.FullBroker),
		"landlock as on Ubuntu 24.04":              sandbox.LandlockAs(4, false, inside.FullBroker),
		"landlock 4 in a container":                sandbox.LandlockAs(4, false, inside.FileBroker),
		"landlock 4 with no broker in a container": sandbox.LandlockAs(4, false, inside.NoBroker),
	}
}

func TestCommandsHaveNoCapabilities(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		t.expect(map[string]bool{`grep -q 'CapEff:\s0*$' /proc/$$/status`: true})
	})
}

func TestOtherProcessesEnvironmentsCannotBeRead(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		// A process's environ file shows the environment that it started with, which t.Setenv does not change.
		holder := exec.CommandContext(t.Context(), "sleep", "60")
		holder.Env = []string{"KEY=sk-planted"}
		testenv.Must(t, holder.Start())
		t.Cleanup(func() { _ = holder.Wait() })
		t.Setenv("KEY", "sk-planted")
		t.expect(map[string]bool{
			"{ env; cat /proc/*/environ /proc/*/task/*/environ; } | grep -a sk-planted": false,
		})
	})
}

func TestNoProcessOutlivesItsCommand(t *testing.T) {
	forEachSandbox(t, true, func(t fixture) {
		t.Parallel() // Most of its time is spent waiting.
		session := t.open()
		sleep := fmt.Sprintf("sleep 600.%d", rand.Uint32())
		started := fmt.Sprintf("(setsid %[1]s &); %[1]s & "+
			"until [ $(pgrep -cxf '%[1]s') = 2 ]; do sleep 0.01; done; echo hi", sleep)
		expectGone := func(when string) {
			if exec.CommandContext(t.Context(), "pgrep", "-xf", sleep).Run() == nil {
				t.Errorf("a process is left after %s", when)
			}
		}
		if exit, output := t.run(session, time.Minute, started); !exit.OK() || output != "hi\n" {
			t.Errorf("it %s, and printed %q", exit, output)
		}
		expectGone("an exit")
		exit, output := t.run(session, 3*time.Second, started+"; wait")
		if !strings.Contains(exit.Killed, "timed out") || output != "hi\n" {
			t.Errorf("it %s, and printed %q", exit, output)
		}
		expectGone("a timeout")
		t.run(session, time.Minute, started+"; kill -KILL $PPID")
		expectGone("the helper was killed")

		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		freeze := sandbox.Command{Script: started + "; kill -STOP $PPID; wait", Timeout: time.Hour}
		if _, err := session.Run(ctx, freeze); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the cancelled command gave %v", err)
		}
		expectGone("the helper was frozen and the run cancelled")
		if exit, _ := t.run(session, time.Minute, "true"); !exit.OK() {
			t.Errorf("the next command %s", exit)
		}
	})
}
