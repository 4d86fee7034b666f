package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"time"

	"pawl/internal/sandbox/inside"
	"pawl/internal/text"
)

// grace is how long a helper gets, past any deadline, before it is taken for dead.
const grace = 5 * time.Second

// Command is a shell command. It has no standard input.
type Command struct {
	Script  string
	Timeout time.Duration
	// Env adds to the session's, and outranks it.
	Env []string
	// Stdout also gets standard error, in order, unless Stderr is set.
	Stdout, Stderr io.Writer
}

// Exit is how a command ended.
type Exit = inside.Exit

// Session is one sandbox that runs many commands, one at a time. It starts at
// its first command, and again if a command has brought it down.
type Session struct {
	box    *Sandbox
	spec   Spec
	helper *helper
	doors  map[string]net.Listener
}

// Open returns a session. The caller must close it.
func (s *Sandbox) Open(spec Spec) *Session {
	return &Session{box: s, spec: spec, doors: map[string]net.Listener{}}
}

// Run runs a command to its end. An error means that the sandbox did not
// start, or that ctx ended; whatever the command itself does is an Exit.
func (s *Session) Run(ctx context.Context, c Command) (Exit, error) {
	if err := s.start(ctx); err != nil {
		return Exit{}, err
	}
	var exit *Exit
	err := s.helper.converse(ctx, c.Timeout+grace, func() (err error) {
		exit, err = s.helper.run(c, s.environment(c.Env))
		return err
	})
	if err == nil {
		return *exit, nil
	}
	s.Close()
	if ctx.Err() != nil {
		return Exit{}, context.Cause(ctx)
	}
	return Exit{Code: 128 + int(syscall.SIGKILL), Killed: "it brought its sandbox down"}, nil
}

// Close ends the sandbox, and returns once its processes are gone.
func (s *Session) Close() {
	if s.helper != nil {
		s.helper.stop()
		s.helper = nil
	}
	for _, door := range s.doors {
		_ = door.Close() // Nothing is left to come through it.
	}
	clear(s.doors)
}

// helper is the runner's end of the process inside the sandbox.
type helper struct {
	process   *os.Process
	in, out   *os.File
	handover  *net.UnixConn
	orders    *gob.Encoder
	reports   *gob.Decoder
	exited    chan struct{}
	complaint *text.Clipper
}

// start starts the sandbox with its doors, unless it is running.
func (s *Session) start(ctx context.Context) (err error) {
	if s.helper != nil {
		return nil
	}
	if !s.hasOwnLoopback() {
		s.spec.ports, err = s.openOutside(ctx)
	}
	if err == nil {
		err = s.startHelper(ctx)
	}
	if err == nil && s.hasOwnLoopback() {
		err = s.openInside(ctx)
	}
	if err != nil {
		s.Close()
	}
	return err
}

func (s *Session) startHelper(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd, err := s.box.command(self, s.spec)
	if err != nil {
		return err
	}
	h := &helper{exited: make(chan struct{}), complaint: text.NewClipper(2000)}
	theirIn, in, err := os.Pipe()
	if err != nil {
		return err
	}
	out, theirOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, theirIn.Close(), in.Close())
	}
	handover, theirHandover, err := socketPair()
	if err != nil {
		return errors.Join(err, theirIn.Close(), in.Close(), theirOut.Close(), out.Close())
	}
	h.handover, cmd.ExtraFiles = handover, []*os.File{theirHandover}
	h.in, h.out, h.orders, h.reports = in, out, gob.NewEncoder(in), gob.NewDecoder(out)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirIn, theirOut, h.complaint, time.Second

	started := make(chan error)
	go func() {
		// bubblewrap dies with the thread that started it, so that thread must live.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(h.exited)
		started <- cmd.Start()
		_ = cmd.Wait() // What went wrong is in the complaint.
	}()
	if err := errors.Join(<-started, theirIn.Close(), theirOut.Close(), theirHandover.Close()); err != nil {
		return errors.Join(err, in.Close(), out.Close(), handover.Close())
	}
	h.process = cmd.Process

	if err := h.converse(ctx, 6*grace, func() error { return h.reports.Decode(new(inside.Report)) }); err != nil {
		h.stop()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if complaint := text.Line(h.complaint.String(), 300); complaint != "" {
			return errors.New(complaint)
		}
		return fmt.Errorf("%s ended before it ran anything (%s)", cmd.Path, cmd.ProcessState)
	}
	s.helper = h
	return nil
}

// converse runs talk, and fails its reads and writes once ctx or the time is over.
func (h *helper) converse(ctx context.Context, limit time.Duration, talk func() error) error {
	until := func(t time.Time) error {
		return errors.Join(h.in.SetDeadline(t), h.out.SetDeadline(t), h.handover.SetDeadline(t))
	}
	if err := until(time.Now().Add(limit)); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = until(time.Now()) })
	err := talk()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

func (h *helper) run(c Command, env []string) (*Exit, error) {
	if err := h.orders.Encode(inside.Order{Script: c.Script, Env: env, Timeout: c.Timeout, Split: c.Stderr != nil}); err != nil {
		return nil, err
	}
	for {
		var r inside.Report
		if err := h.reports.Decode(&r); err != nil || r.Ended {
			return &r.Exit, err
		}
		w := c.Stdout
		if r.Stderr {
			w = c.Stderr
		}
		if w != nil {
			if _, err := w.Write(r.Output); err != nil {
				return nil, err
			}
		}
	}
}

// stop closes the helper's input, which is also what it sees when Pawl is killed.
func (h *helper) stop() {
	_, _, _ = h.in.Close(), h.out.Close(), h.handover.Close()
	select {
	case <-h.exited:
	case <-time.After(grace):
		_ = h.process.Kill()
		<-h.exited
	}
}
