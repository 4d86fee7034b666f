package sandbox

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// handoverFD is the helper's end of the socket through which it hands descriptors to the runner.
const handoverFD = 3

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
	files, err := s.request(ctx, order{Script: script, Env: s.environment(nil), Background: true}, 3)
	if err != nil {
		return Process{}, err
	}
	return Process{Stdin: files[0], Stdout: files[1], Stderr: files[2]}, nil
}

// Running reports whether the sandbox is up. If it is not, nothing that was started in it is left.
func (s *Session) Running() bool { return s.helper != nil }

// request gives the helper an order that it answers with descriptors.
func (s *Session) request(ctx context.Context, o order, count int) (files []*os.File, err error) {
	h := s.helper
	err = h.converse(ctx, grace, func() error {
		var r report
		if err := cmp.Or(h.orders.Encode(o), h.reports.Decode(&r)); err != nil {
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

// handOver sends files to the runner, and closes them here.
func handOver(files ...*os.File) error {
	var fds []int
	for _, file := range files {
		defer file.Close()
		fds = append(fds, int(file.Fd()))
	}
	return unix.Sendmsg(handoverFD, []byte{0}, unix.UnixRights(fds...), nil, 0)
}

// startBackground starts a keeper, whose processes are spared when a command's are killed.
func (s *server) startBackground(o order) error {
	cmd, err := helperCommand(os.Args[0], keep, plan{Shell: s.shell, Script: o.Script})
	var ours, theirs [3]*os.File
	for i := 0; i < len(ours) && err == nil; i++ {
		if ours[i], theirs[i], err = os.Pipe(); i == 0 {
			ours[i], theirs[i] = theirs[i], ours[i]
		}
		defer theirs[i].Close()
	}
	if err != nil {
		return err
	}
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Dir, s.environment(o), theirs[0], theirs[1], theirs[2]
	if err := cmd.Start(); err != nil {
		return err
	}
	s.keepers = append(s.keepers, cmd.Process.Pid)
	return errors.Join(cmd.Process.Release(), handOver(ours[:]...))
}

// keepCommand runs a background command, and stays as the parent of all that it leaves: a server that detaches itself is still its.
func keepCommand(p plan) error {
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	if err := adoptOrphans(); err != nil {
		return err
	}
	_, err := syscall.ForkExec(p.Shell, []string{p.Shell, "-c", p.Script}, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	waitFor(0) // No child has that id, so this returns when there is none.
	return err
}
