package sandbox

import (
	"context"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"pawl/internal/sandbox/inside"
)

// Command is a shell command. It has no standard input.
type Command struct {
	Script  string
	Timeout time.Duration
	// Memory, if it is not zero, lowers the limit on the command's memory to that many bytes.
	Memory uint64
	// Env adds to the session's environment, and overrides it.
	Env []string
	// Stdout receives standard output. If Stderr is nil, it also receives standard error, in the order of writing.
	Stdout io.Writer
	// Stderr, if set, receives standard error.
	Stderr io.Writer
}

// Exit says how a command ended.
type Exit = inside.Exit

// Session is a running sandbox that executes commands one at a time. It starts with its first command, and starts again
// if a command has crashed it. It is not safe for concurrent use.
type Session struct {
	box  *Sandbox
	spec Spec
	// helper is nil while the sandbox is not running.
	helper *helper
	// listeners contains the listener of each forwarded port, by name.
	listeners map[string]net.Listener
}

// Open returns a session. The caller must close it.
func (s *Sandbox) Open(spec Spec) *Session {
	return &Session{box: s, spec: spec, listeners: map[string]net.Listener{}}
}

// Run runs a command and waits for it. It returns an error only if the sandbox did not start or ctx is done.
// Any failure of the command itself is reported in the Exit.
func (s *Session) Run(ctx context.Context, c Command) (Exit, error) {
	if err := s.start(ctx); err != nil {
		return Exit{}, err
	}
	exit, err := s.helper.run(ctx, c, s.environment(c.Env))
	if err == nil {
		return exit, nil
	}
	s.Close()
	if ctx.Err() != nil {
		return Exit{}, context.Cause(ctx)
	}
	return Exit{Code: 128 + int(syscall.SIGKILL), Killed: "it brought its sandbox down"}, nil
}

// Running reports whether the sandbox is running. If it is not, no process that was started in it remains.
func (s *Session) Running() bool { return s.helper != nil }

// Close stops the sandbox, and returns once its processes are gone.
func (s *Session) Close() {
	if s.helper != nil {
		s.helper.stop()
		s.helper = nil
	}
	for _, listener := range s.listeners {
		_ = listener.Close() // No process is left to connect to it.
	}
	clear(s.listeners)
}

// start starts the sandbox with its forwarded ports, unless it is already running.
func (s *Session) start(ctx context.Context) (err error) {
	if s.helper != nil {
		return nil
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	privateLoopback := s.box.ownLoopback && !s.spec.Network
	if !privateLoopback {
		if s.spec.hostPorts, err = s.listenOnHost(ctx); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd, err := s.box.command(self, s.spec)
	if err != nil {
		return err
	}
	if s.helper, err = startHelper(ctx, cmd); err != nil {
		return err
	}
	if privateLoopback {
		return s.listenInside(ctx)
	}
	return nil
}
