package sandbox_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pawl/internal/disk"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
	"pawl/internal/text"
)

// TestMain lets a command in a sandbox run this program to make system calls that a shell cannot make:
//
//	$SELF call NAME ARGUMENT
//	$SELF dial NETWORK ADDRESS
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) == 4 && os.Args[1] == "call":
		err = calls[os.Args[2]](os.Args[3])
	case len(os.Args) == 4 && os.Args[1] == "dial":
		err = dial(os.Args[2], os.Args[3])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// dial connects to an address and sends a message. For the address "itself", it first listens on loopback.
func dial(network, address string) error {
	if address == "itself" {
		listener, err := net.Listen(network, "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close()
		address = listener.Addr().String()
	}
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	_, err = conn.Write([]byte("hello"))
	return err
}

// fixture is a sandbox with three directories: work is writable, shared is read-only, and private is inaccessible.
type fixture struct {
	*testing.T
	box  *sandbox.Sandbox
	root string
	spec sandbox.Spec
}

// sandboxes chooses each kind of sandbox only once, because choosing starts it.
var sandboxes = map[sandbox.Mode]func() (*sandbox.Sandbox, error){
	sandbox.Bubblewrap: chooseOnce(sandbox.Bubblewrap),
	sandbox.Landlock:   chooseOnce(sandbox.Landlock),
	sandbox.Seatbelt:   chooseOnce(sandbox.Seatbelt),
	sandbox.None:       chooseOnce(sandbox.None),
}

func chooseOnce(mode sandbox.Mode) func() (*sandbox.Sandbox, error) {
	return sync.OnceValues(func() (*sandbox.Sandbox, error) {
		return sandbox.Choose(context.Background(), mode, os.Getenv("PATH"))
	})
}

// forEachSandbox runs a test in every kind of sandbox that this system has, also as it is on older systems. If withNone
// is true, the test is not about confinement: it also runs unconfined, and with -short it skips the older systems.
func forEachSandbox(t *testing.T, withNone bool, test func(fixture)) {
	t.Helper()
	older := olderSandboxes()
	if withNone && testing.Short() {
		clear(older)
	}
	names := slices.Sorted(maps.Keys(older))
	for _, mode := range confiningModes {
		names = append(names, string(mode))
	}
	for _, name := range append(names, "none") {
		if name == "none" && !withNone {
			continue
		}
		t.Run(name, func(t *testing.T) {
			box, err := sandboxes[sandbox.Mode(strings.Fields(name)[0])]()
			if err != nil {
				testenv.Missing(t, err)
			}
			box = cmp.Or(older[name], box)
			self, err := os.Executable()
			testenv.Must(t, err)
			files := map[string]string{"work/file": "", "shared/file": "shared", "private/key": "private"}
			root := testenv.Dir(t, files)
			testenv.Must(t, disk.ResetDirs(root+"/tmp"))
			test(fixture{T: t, box: box, root: root, spec: sandbox.Spec{
				Dir:      root + "/work",
				Writable: []string{root + "/work"},
				Readable: []string{root + "/shared", root + "/absent", self},
				Temp:     root + "/tmp",
				Env:      []string{"PATH=/usr/bin:/bin", "ROOT=" + root, "SELF=" + self},
			}})
		})
	}
}

func (t fixture) open() *sandbox.Session {
	session := t.box.Open(t.spec)
	t.Cleanup(session.Close)
	return session
}

func (t fixture) run(session *sandbox.Session, timeout time.Duration, script string) (sandbox.Exit, string) {
	t.Helper()
	output := text.NewHeadTailBuffer(100_000)
	exit, err := session.Run(t.Context(), sandbox.Command{Script: script, Timeout: timeout, Stdout: output})
	testenv.Must(t, err)
	return exit, output.String()
}

// expect runs scripts. Each must succeed if its value in the map is true, and otherwise fail.
func (t fixture) expect(scripts map[string]bool) {
	t.Helper()
	session := t.open()
	for script, want := range scripts {
		if exit, output := t.run(session, time.Minute, script); exit.OK() != want {
			t.Errorf("`%s` %s\n%s", script, exit, output)
		}
	}
}

func TestCommands(t *testing.T) {
	forEachSandbox(t, true, func(t fixture) {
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
	forEachSandbox(t, false, func(t fixture) {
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
		})
		// Under bubblewrap, the write to $ROOT/new may succeed, but only in the sandbox's private /tmp.
		if _, err := os.Stat(t.root + "/new"); err == nil {
			t.Error("a file was written outside the sandbox")
		}
	})
}

func TestAHiddenFileCannotBeReadByAnyPath(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		tool := testenv.Dir(t, map[string]string{"1.0/conf/login": "", "1.0/conf/other": "", "1.0/lib/jar": ""})
		testenv.Must(t, os.Symlink("1.0", tool+"/current"))
		testenv.Must(t, os.Symlink("conf", tool+"/1.0/etc"))
		testenv.Must(t, os.WriteFile(tool+"/1.0/conf/login", []byte("secret"), 0o600))
		t.spec.Readable = append(t.spec.Readable, tool+"/current")
		t.spec.Hidden = []string{tool + "/current/conf/login", tool + "/absent"}
		t.spec.Env = append(t.spec.Env, "TOOL="+tool)
		t.expect(map[string]bool{
			"cat $TOOL/current/conf/other $TOOL/current/lib/*": true,
			"grep secret $TOOL/current/conf/login":             false,
			"grep secret $TOOL/1.0/conf/login":                 false,
			"grep secret $TOOL/1.0/etc/login":                  false,
		})
	})
}

func TestNetwork(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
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
			"$SELF dial tcp itself":                                     t.box.NoLoopbackHint == "",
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

func TestResourceLimits(t *testing.T) {
	forEachSandbox(t, true, func(t fixture) {
		t.Parallel() // Most of its time is spent waiting.
		for _, c := range []struct {
			limits       sandbox.Limits
			script, want string
		}{
			{sandbox.Limits{Output: 1 << 20}, "yes", "printed more than 1 MiB"},
			{sandbox.Limits{File: 1 << 20}, "head -c 5000000 /dev/zero > big; exit $?", "status 153"},
			{
				sandbox.Limits{FreeDisk: 1 << 62},
				"for i in $(seq 100); do head -c 5000000 /dev/zero > $i; sleep 0.1; done",
				"disk space",
			},
			{sandbox.Limits{Memory: 20 << 20}, "{ head -c 30000000 /dev/zero; sleep 20; } | tail", "20 MiB of memory"},
		} {
			if c.limits.Memory != 0 && runtime.GOOS == "darwin" {
				continue // Only Linux limits memory.
			}
			t.spec.Limits = c.limits
			if exit, _ := t.run(t.open(), 20*time.Second, c.script); !strings.Contains(exit.String(), c.want) {
				t.Errorf("`%s` %s", c.script, exit)
			}
		}
	})
}

func TestSelfTestFindsBreachesOnlyWithoutASandbox(t *testing.T) {
	forEachSandbox(t, true, func(t fixture) {
		want := 0
		if t.box.Mode == sandbox.None {
			want = 3
		}
		breaches, err := t.box.SelfTest(t.Context(), "/usr/local/bin:/usr/bin:/bin", nil)
		if err != nil || len(breaches) != want {
			t.Errorf("got %q, %v, want %d breaches", breaches, err, want)
		}
	})
}

func TestABackgroundProcessOutlivesOtherCommands(t *testing.T) {
	forEachSandbox(t, true, func(t fixture) {
		session := t.open()
		process, err := session.Start(t.Context(), "read -r line; echo got $line")
		testenv.Must(t, err)
		defer process.Close()
		t.run(session, time.Minute, "true")
		_, err = process.Stdin.WriteString("hello\n")
		testenv.Must(t, err)
		if output, err := io.ReadAll(process.Stdout); err != nil || string(output) != "got hello\n" {
			t.Errorf("got %q, %v", output, err)
		}
	})
}
