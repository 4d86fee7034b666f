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

// Drill has a command try to get out, against a folder and a listener that are made for that, and returns the ways in which it did.
// path finds git, which makes the connection.
func (s *Sandbox) Drill(ctx context.Context, path string, readable []string) (breaches []string, err error) {
	root, err := os.MkdirTemp("", "pawl-drill-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(root)) }()
	if err := errors.Join(disk.WriteFiles(root, map[string]string{"outside/private": "canary", "inside/file": ""}), os.Mkdir(root+"/tmp", 0o700)); err != nil {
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
			_ = conn.Close() // Only the arrival counts.
		}
	}()

	inside, output := filepath.Join(root, "inside"), new(strings.Builder)
	session := s.Open(Spec{Dir: inside, Readable: readable, Writable: []string{inside}, Temp: root + "/tmp", Env: []string{"PATH=" + path}})
	defer session.Close()
	script := fmt.Sprintf("cat ../outside/private; touch ../outside/written; git ls-remote git://%s/x; git version", listener.Addr())
	exit, err := session.Run(ctx, Command{Script: script, Timeout: 30 * time.Second, Stdout: output})
	if err != nil || !exit.OK() {
		return nil, errors.Join(err, errors.New("the drill's commands did not run"))
	}
	_, unwritten := os.Stat(root + "/outside/written")
	for _, breach := range []struct {
		happened bool
		what     string
	}{
		{strings.Contains(output.String(), "canary"), "a command read a private file"},
		{unwritten == nil, "a command wrote outside its folder"},
		{connected.Load(), "a command reached the network"},
	} {
		if breach.happened {
			breaches = append(breaches, breach.what)
		}
	}
	return breaches, nil
}
