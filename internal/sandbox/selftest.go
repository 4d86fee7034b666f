package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"pawl/internal/disk"
)

// SelfTest checks that the sandbox confines a command. The command tries to read and write a temporary directory, and
// to connect to a temporary listener, which both belong to the test. The result describes each attempt that succeeded.
//
// The command connects with git, so path, which has the form of PATH, must find git among the readable paths.
func (s *Sandbox) SelfTest(ctx context.Context, path string, readable []string) (breaches []string, err error) {
	const canary = "canary"
	root, err := os.MkdirTemp("", "pawl-selftest-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(root)) }()
	if err := disk.WriteFiles(root, map[string]string{"outside/private": canary, "inside/file": ""}); err != nil {
		return nil, err
	}
	work, temp := filepath.Join(root, "inside"), filepath.Join(root, "tmp")
	if err := os.Mkdir(temp, 0o700); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	var connected atomic.Bool
	go func() {
		if conn, err := listener.Accept(); err == nil {
			connected.Store(true)
			_ = conn.Close() // Only the connection itself matters.
		}
	}()

	session := s.Open(Spec{
		Dir:      work,
		Readable: readable,
		Writable: []string{work},
		Temp:     temp,
		Env:      []string{"PATH=" + path},
	})
	defer session.Close()
	// The last command succeeds only if git can run, which shows that the connection was really attempted.
	const script = "cat ../outside/private; touch ../outside/written; git ls-remote git://%s/x; git version"
	var output strings.Builder
	exit, err := session.Run(ctx, Command{
		Script:  fmt.Sprintf(script, listener.Addr()),
		Timeout: 30 * time.Second,
		Stdout:  &output,
	})
	if err != nil || !exit.OK() {
		return nil, errors.Join(err, errors.New("the commands of the sandbox's self-test did not run"))
	}

	if strings.Contains(output.String(), canary) {
		breaches = append(breaches, "a command read a private file")
	}
	if _, err := os.Stat(filepath.Join(root, "outside", "written")); err == nil {
		breaches = append(breaches, "a command wrote outside its directory")
	}
	if connected.Load() && s.Mode != SeatbeltLoopback {
		breaches = append(breaches, "a command reached the network")
	}
	return breaches, nil
}
