package sandbox_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/disk"
	"pawl/internal/sandbox"
	"pawl/internal/sandbox/inside"
	"pawl/internal/testenv"
	"pawl/internal/text"
)

// TestMain lets a command in a sandbox run this program as a network client or server.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "call" {
		if err := calls[os.Args[2]](os.Args[3]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	if len(os.Args) != 4 || os.Args[1] != "dial" {
		os.Exit(m.Run())
	}
	network, address := os.Args[2], os.Args[3]
	if address == "itself" {
		listener, err := net.Listen(network, "127.0.0.1:0")
		if err != nil {
			os.Exit(1)
		}
		address = listener.Addr().String()
	}
	conn, err := net.Dial(network, address)
	if err == nil {
		_, err = conn.Write([]byte("hello"))
	}
	if err != nil {
		os.Exit(1)
	}
}

// trial is a sandbox with a folder of each kind: work, shared (read-only) and private.
type trial struct {
	*testing.T
	box  *sandbox.Sandbox
	root string
	spec sandbox.Spec
}

// each runs a test on every back end, and on none too if it promises the same.
func each(t *testing.T, withNone bool, test func(trial)) {
	t.Helper()
	older := map[string]*sandbox.Sandbox{
		"landlock without a namespace":             sandbox.LandlockAs(math.MaxInt, false, inside.FullBroker),
		"landlock 2":                               sandbox.LandlockAs(2, true, inside.FullBroker),
		"landlock as on Ubuntu 24.04":              sandbox.LandlockAs(4, false, inside.FullBroker),
		"landlock 4 in a container":                sandbox.LandlockAs(4, false, inside.FileBroker),
		"landlock 4 with no broker in a container": sandbox.LandlockAs(4, false, inside.NoBroker),
	}
	for _, name := range append(slices.Sorted(maps.Keys(older)), "bubblewrap", "landlock", "none") {
		if name == "none" && !withNone {
			continue
		}
		t.Run(name, func(t *testing.T) {
			box, err := sandbox.Choose(t.Context(), sandbox.Mode(strings.Fields(name)[0]), os.Getenv("PATH"))
			if err != nil {
				testenv.Missing(t, err)
			}
			box = cmp.Or(older[name], box)
			self, err := os.Executable()
			testenv.Must(t, err)
			root := testenv.Dir(t, map[string]string{"work/file": "", "shared/file": "shared", "private/key": "private"})
			testenv.Must(t, disk.Empty(root+"/tmp"))
			test(trial{T: t, box: box, root: root, spec: sandbox.Spec{
				Dir: root + "/work", Writable: []string{root + "/work"}, Readable: []string{root + "/shared", root + "/absent", self}, Temp: root + "/tmp",
				Env: []string{"PATH=/usr/bin:/bin", "ROOT=" + root, "SELF=" + self},
			}})
		})
	}
}

func (t trial) open() *sandbox.Session {
	session := t.box.Open(t.spec)
	t.Cleanup(session.Close)
	return session
}

func (t trial) run(session *sandbox.Session, timeout time.Duration, script string) (sandbox.Exit, string) {
	t.Helper()
	output := text.NewClipper(100_000)
	exit, err := session.Run(t.Context(), sandbox.Command{Script: script, Timeout: timeout, Stdout: output})
	testenv.Must(t, err)
	return exit, output.String()
}

// expect runs scripts, each of which must succeed or fail as the map says.
func (t trial) expect(scripts map[string]bool) {
	t.Helper()
	session := t.open()
	for script, want := range scripts {
		if exit, output := t.run(session, time.Minute, script); exit.OK() != want {
			t.Errorf("`%s` %s\n%s", script, exit, output)
		}
	}
}

func TestCommands(t *testing.T) {
	each(t, true, func(t trial) {
		session := t.open()
		for script, want := range map[string]string{
			"echo out; echo err >&2; echo out; exit 3": "3 out\nerr\nout\n",
			"cat; basename $PWD":                       "0 work\n",
			"kill -TERM $$":                            "143 ",
			"echo x > $TMPDIR/a; cat <(cat $TMPDIR/a)": "0 x\n",
			"yes | head -1":                            "0 y\n",
			"echo \x00":                                "126 the command cannot start: invalid argument\n",
		} {
			if exit, output := t.run(session, time.Minute, script); fmt.Sprint(exit.Code, " ", output) != want {
				t.Errorf("`%s` %s, and printed %q", script, exit, output)
			}
		}
	})
}

func TestFiles(t *testing.T) {
	each(t, false, func(t trial) {
		t.expect(map[string]bool{
			"mkdir -p a b && echo x > a/f && mv a/f b/ && ln b/f a/g": true,
			"cat $ROOT/shared/file":                                   true,
			"echo x > $ROOT/shared/file":                              false,
			"rm -f $ROOT/shared/file":                                 false,
			"ln $ROOT/shared/file hard":                               false,
			"cat $ROOT/private/key":                                   false,
			"ls $ROOT/private":                                        false,
			"ln -s $ROOT/private/key soft; cat soft":                  false,
			"echo x > $ROOT/private/new":                              false,
			"echo x > $ROOT/new; true":                                true,
			"grep -q 'CapEff:\\s0*$' /proc/$$/status":                 true,
		})
		// Under bubblewrap that write may succeed, in the sandbox's own /tmp.
		if _, err := os.Stat(t.root + "/new"); err == nil {
			t.Error("a file was written outside the sandbox")
		}
	})
}

func TestTheRunnersEnvironmentIsOutOfReach(t *testing.T) {
	each(t, false, func(t trial) {
		// A process's environ file shows what it was started with, which a t.Setenv would not change.
		holder := exec.CommandContext(t.Context(), "sleep", "60")
		holder.Env = []string{"KEY=sk-planted"}
		testenv.Must(t, holder.Start())
		t.Cleanup(func() { _ = holder.Wait() })
		t.Setenv("KEY", "sk-planted")
		t.expect(map[string]bool{"{ env; cat /proc/*/environ /proc/*/task/*/environ; } | grep -a sk-planted": false})
	})
}

func TestNetwork(t *testing.T) {
	each(t, false, func(t trial) {
		tcp, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.Must(t, err)
		defer tcp.Close()
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		testenv.Must(t, err)
		defer udp.Close()
		t.Chdir(filepath.Join(t.root, "private"))
		unix, err := net.Listen("unix", "socket")
		testenv.Must(t, err)
		defer unix.Close()

		t.expect(map[string]bool{
			"$SELF dial tcp " + tcp.Addr().String():                     false,
			"$SELF dial udp " + udp.LocalAddr().String() + "; true":     true,
			"$SELF dial tcp itself":                                     t.box.NoLoopback == "",
			"cd $ROOT/private && $SELF dial unix socket && echo opened": false,
		})
		testenv.Must(t, udp.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
		if _, _, err := udp.ReadFrom(make([]byte, 10)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a datagram got out: %v", err)
		}

		t.spec.Network = true
		t.expect(map[string]bool{"$SELF dial tcp " + tcp.Addr().String(): true})
	})
}

func TestNoProcessOutlivesItsCommand(t *testing.T) {
	each(t, true, func(t trial) {
		t.Parallel() // Most of its time is spent waiting.
		session := t.open()
		sleep := fmt.Sprintf("sleep 600.%d", rand.Uint32())
		started := fmt.Sprintf("(setsid %[1]s &); %[1]s & until [ $(pgrep -cxf '%[1]s') = 2 ]; do sleep 0.01; done; echo hi", sleep)
		gone := func(when string) {
			if exec.CommandContext(t.Context(), "pgrep", "-xf", sleep).Run() == nil {
				t.Errorf("a process is left after %s", when)
			}
		}
		if exit, output := t.run(session, time.Minute, started); !exit.OK() || output != "hi\n" {
			t.Errorf("it %s, and printed %q", exit, output)
		}
		gone("an exit")
		if exit, output := t.run(session, 3*time.Second, started+"; wait"); !strings.Contains(exit.Killed, "timed out") || output != "hi\n" {
			t.Errorf("it %s, and printed %q", exit, output)
		}
		gone("a timeout")
		t.run(session, time.Minute, started+"; kill -KILL $PPID")
		gone("the helper was killed")

		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if _, err := session.Run(ctx, sandbox.Command{Script: started + "; kill -STOP $PPID; wait", Timeout: time.Hour}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the cancelled command gave %v", err)
		}
		gone("the helper was frozen and the run cancelled")
		if exit, _ := t.run(session, time.Minute, "true"); !exit.OK() {
			t.Errorf("the next command %s", exit)
		}
	})
}

func TestNoCommandFillsTheMachine(t *testing.T) {
	each(t, true, func(t trial) {
		for _, c := range []struct {
			limits       sandbox.Limits
			script, want string
		}{
			{sandbox.Limits{Output: 1 << 20}, "yes", "printed more than 1 MiB"},
			{sandbox.Limits{File: 1 << 20}, "head -c 5000000 /dev/zero > big; exit $?", "status 153"},
			{sandbox.Limits{FreeDisk: 1 << 62}, "for i in $(seq 100); do head -c 5000000 /dev/zero > $i; sleep 0.1; done", "disk space"},
			{sandbox.Limits{Memory: 50 << 20}, "{ head -c 100000000 /dev/zero; sleep 20; } | tail", "50 MiB of memory"},
		} {
			t.spec.Limits = c.limits
			if exit, _ := t.run(t.open(), 20*time.Second, c.script); !strings.Contains(exit.String(), c.want) {
				t.Errorf("`%s` %s", c.script, exit)
			}
		}
	})
}
