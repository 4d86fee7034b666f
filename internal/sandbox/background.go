package sandbox

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"

	"pawl/internal/sandbox/inside"

	"golang.org/x/sys/unix"
)

// Process is a command that runs beside the session's others, until it ends or the session does.
// Its outputs end once every process that it started has gone.
type Process struct {
	Stdin, Stdout, Stderr *os.File
}

// Close closes the pipes, which is how a server on standard input is told to end.
func (p Process) Close() error {
	return errors.Join(p.Stdin.Close(), p.Stdout.Close(), p.Stderr.Close())
}

// Start starts a shell command in the background. The caller must read its outputs, and close it.
func (s *Session) Start(ctx context.Context, script string) (Process, error) {
	if err := s.start(ctx); err != nil {
		return Process{}, err
	}
	files, err := s.request(ctx, inside.Order{Script: script, Env: s.environment(nil), Background: true}, 3)
	if err != nil {
		return Process{}, err
	}
	return Process{Stdin: files[0], Stdout: files[1], Stderr: files[2]}, nil
}

// Running reports whether the sandbox is up. If it is not, nothing that was started in it is left.
func (s *Session) Running() bool { return s.helper != nil }

// request gives the helper an order that it answers with descriptors.
func (s *Session) request(ctx context.Context, o inside.Order, count int) (files []*os.File, err error) {
	h := s.helper
	err = h.converse(ctx, grace, func() error {
		var r inside.Report
		if err := h.orders.Encode(o); err != nil {
			return err
		} else if err := h.reports.Decode(&r); err != nil {
			return err
		} else if !r.Exit.OK() {
			return errors.New(r.Exit.Killed)
		}
		files, err = receive(h.handover, count)
		return err
	})
	if err != nil {
		s.Close()
	}
	return files, err
}

// socketPair returns the runner's end of a handover socket, and the helper's.
func socketPair() (*net.UnixConn, *os.File, error) {
	// Not every system can make it close-on-exec at once, and no other process may inherit it.
	syscall.ForkLock.RLock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "handover"), os.NewFile(uintptr(fds[1]), "handover")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

func receive(conn *net.UnixConn, count int) (files []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(4*count))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message) // Anything else leaves the count short.
		for _, fd := range fds {
			// Closing a file ends a read of it only if that does not block.
			err = errors.Join(err, unix.SetNonblock(fd, true))
			files = append(files, os.NewFile(uintptr(fd), "sandbox"))
		}
	}
	if err == nil && len(files) != count {
		err = errors.New("the sandbox did not hand over what was asked for")
	}
	return files, err
}
