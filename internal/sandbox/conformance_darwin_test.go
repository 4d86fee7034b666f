package sandbox_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"pawl/internal/sandbox"
	"pawl/internal/testenv"
)

var confiningModes = []sandbox.Mode{sandbox.Seatbelt}

func olderSandboxes() map[string]*sandbox.Sandbox { return nil }

// calls are the operations that `$SELF call NAME ARGUMENT` performs.
var calls = map[string]func(string) error{
	"find-planted-key": func(process string) error {
		pid, _ := strconv.Atoi(process)
		environment, err := unix.SysctlRaw("kern.procargs2", pid)
		if !bytes.Contains(environment, []byte("sk-planted")) {
			return errors.Join(errors.New("the key was not found"), err)
		}
		return nil
	},
}

func TestOtherProcessesCannotBeReadOrSignalled(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		holder := exec.CommandContext(t.Context(), "sleep", "60")
		holder.Env = []string{"KEY=sk-planted"}
		testenv.Must(t, holder.Start())
		t.Cleanup(func() { _ = holder.Wait() })
		t.expect(map[string]bool{
			fmt.Sprint("$SELF call find-planted-key ", holder.Process.Pid): false,
			fmt.Sprint("kill -CONT ", holder.Process.Pid):                  false,
			"sleep 60 & kill $!; wait $!; test $? = 143":                   true,
		})
	})
}

func TestApplesToolsWorkWithoutComplaints(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		t.spec.Env = append(t.spec.Env, "HOME="+t.spec.Dir)
		t.expect(map[string]bool{
			`touch "$(mktemp -d)/a" "$(mktemp -t pawl)"`:                                   true,
			`errors=$(git init -qb main 2>&1) && test -z "$errors"`:                        true,
			`echo 'all: ; @true' > Makefile; errors=$(make 2>&1) && test -z "$errors"`:     true,
			`printf '#include <stdio.h>\nint main() { puts(""); }' > a.c; cc a.c; ./a.out`: true,
		})
	})
}

func TestLoopbackIsOpenOnlyAsFarAsAsked(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		other, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.Must(t, err)
		defer other.Close()
		t.spec.ForwardedPorts = []sandbox.ForwardedPort{{
			Name:  "test",
			Env:   []string{"PORT"},
			Serve: func(l net.Listener) { _ = http.Serve(l, http.NotFoundHandler()) },
		}}
		for _, mode := range []sandbox.Mode{sandbox.Seatbelt, sandbox.SeatbeltLoopback} {
			t.box, err = sandbox.Choose(t.Context(), mode, "")
			testenv.Must(t, err)
			t.expect(map[string]bool{
				"$SELF dial tcp ${PORT#http://}":          true,
				"$SELF dial tcp itself":                   mode == sandbox.SeatbeltLoopback,
				"$SELF dial tcp " + other.Addr().String(): mode == sandbox.SeatbeltLoopback,
			})
		}
	})
}
