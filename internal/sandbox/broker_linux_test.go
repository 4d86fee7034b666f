package sandbox_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pawl/internal/sandbox"
	"pawl/internal/testenv"
)

// calls are the operations that `$SELF call NAME ARGUMENT` performs.
var calls = map[string]func(string) error{
	"truncate": func(path string) error { return os.Truncate(path, 0) },
	"open-truncating": func(path string) error {
		_, err := os.OpenFile(path, os.O_RDONLY|os.O_TRUNC, 0)
		return err
	},
	"fchmod": func(path string) error {
		file, err := os.Open(path)
		return errors.Join(err, file.Chmod(0o777))
	},
	"setxattr": func(path string) error { return syscall.Setxattr(path, "user.mark", []byte("a"), 0) },
	"serve-unix": func(path string) error {
		if _, err := net.Listen("unix", path); err != nil {
			return err
		}
		_, err := net.Dial("unix", path)
		return err
	},
	"send-from-pair": func(path string) error {
		pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return syscall.Sendto(pair[0], []byte("hello"), 0, &syscall.SockaddrUnix{Name: path})
	},
	"fast-open": func(address string) error {
		to, err := net.ResolveTCPAddr("tcp", address)
		fd, socketErr := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err := errors.Join(err, socketErr); err != nil {
			return err
		}
		target := &syscall.SockaddrInet4{Port: to.Port, Addr: [4]byte{127, 0, 0, 1}}
		return syscall.Sendto(fd, []byte("hello"), syscall.MSG_FASTOPEN, target)
	},
	"listen": func(address string) error {
		_, err := net.Listen("tcp", address)
		return err
	},
}

func (t fixture) hasGap(words string) bool {
	return slices.ContainsFunc(t.box.Gaps, func(gap string) bool { return strings.Contains(gap, words) })
}

func TestOtherFilesKeepTheirContentModeAndTimes(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		open := t.hasGap("permissions")
		t.expect(map[string]bool{
			"$SELF call truncate $ROOT/private/key":                                 false,
			"$SELF call truncate $ROOT/shared/file":                                 false,
			"$SELF call open-truncating $ROOT/shared/file":                          false,
			"$SELF call setxattr $ROOT/shared/file":                                 false,
			"chmod 777 $ROOT/private/key":                                           open,
			"ln -s $ROOT/private/key link; chmod 777 link":                          open,
			"$SELF call fchmod $ROOT/shared/file":                                   open,
			"touch -c -d @1 $ROOT/shared/file":                                      open,
			"cd $ROOT/shared && chgrp $(id -g) file":                                open,
			"echo a > own; $SELF call truncate own && test ! -s own":                true,
			"touch a; chmod 751 a; test $(stat -c %a a) = 751":                      true,
			"touch b; $SELF call fchmod b; test $(stat -c %a b) = 777":              true,
			"touch -d @5.25 c; cp -p c d; test $(stat -c %.2Y d) = 5.25":            true,
			"ln -s $ROOT/shared/file e; touch -h -d @7 e; test $(stat -c %Y e) = 7": true,
			"mkdir f; touch f/g; tar cf f.tar f; tar xf f.tar -C $TMPDIR":           true,
			"chmod 700 missing":                                                     false,
		})
		for _, file := range []string{"/private/key", "/shared/file"} {
			info, err := os.Stat(t.root + file)
			if err != nil || info.Size() == 0 || !open && (info.Mode() != 0o600 || info.ModTime().Unix() < 10) {
				t.Errorf("%s has been changed: %v %v", file, info, err)
			}
		}
	})
}

func TestOnlyTheSandboxsOwnUnixSocketsAreOpen(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		t.Chdir(t.root) // The path of a socket must be short.
		abstract := fmt.Sprintf("@pawl-test-%d", os.Getpid())
		for _, name := range []string{"shared/stream", abstract} {
			listener, err := net.Listen("unix", name)
			testenv.Must(t, err)
			defer listener.Close()
		}
		t.Chdir(t.root + "/private")
		stream, err := net.Listen("unix", "stream")
		testenv.Must(t, err)
		defer stream.Close()
		datagrams, err := net.ListenPacket("unixgram", "datagrams")
		testenv.Must(t, err)
		defer datagrams.Close()

		scripts := map[string]bool{
			"$SELF dial unix ../private/stream":                   false,
			"ln -sf ../private/stream link; $SELF dial unix link": false,
			"$SELF dial unixgram ../private/datagrams":            false,
			"$SELF call send-from-pair ../private/datagrams":      false,
			"rm -f own; $SELF call serve-unix own":                !strings.Contains(t.Name(), "container"),
		}
		if t.box.Mode == sandbox.Landlock {
			scripts["$SELF dial unix ../shared/stream"] = false
			scripts["$SELF dial unix "+abstract] = false
		}
		t.expect(scripts)
		t.spec.Network = true
		t.expect(scripts)
	})
}

func TestOtherProcessesCannotBeSignalled(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		other := exec.CommandContext(t.Context(), "sleep", "60")
		other.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		testenv.Must(t, other.Start())
		t.Cleanup(func() { _ = other.Wait() })
		t.expect(map[string]bool{
			fmt.Sprint("kill -CONT ", other.Process.Pid):             t.hasGap("signal your"),
			fmt.Sprint("kill -CONT -- -", other.Process.Pid):         t.hasGap("signal your"),
			"sleep 60 & kill $!; wait $!; test $? = 143":             true,
			"set -m; sleep 60 & kill -- -$!; wait $!; test $? = 143": true,
		})
	})
}

func TestAForwardedPortIsTheOnlyWayOut(t *testing.T) {
	forEachSandbox(t, false, func(t fixture) {
		t.spec.ForwardedPorts = []sandbox.ForwardedPort{{
			Name:  "test",
			Env:   []string{"PORT"},
			Serve: func(l net.Listener) { _ = http.Serve(l, http.NotFoundHandler()) },
		}}
		if !t.box.CanForwardPorts() {
			_, err := t.open().Run(t.Context(), sandbox.Command{Script: "true", Timeout: time.Minute})
			if err == nil || strings.Contains(t.Name(), "Ubuntu") {
				t.Errorf("in a sandbox that cannot forward ports, got %v", err)
			}
			return
		}
		other, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.Must(t, err)
		defer other.Close()
		t.expect(map[string]bool{
			"$SELF dial tcp ${PORT#http://}":                true,
			"$SELF dial tcp " + other.Addr().String():       false,
			"$SELF call fast-open " + other.Addr().String(): false,
			"$SELF dial udp ${PORT#http://}":                t.box.NoLoopbackHint == "",
			"$SELF call listen 127.0.0.1:0":                 t.box.NoLoopbackHint == "",
			"$SELF call serve-unix own":                     true,
		})
	})
}
