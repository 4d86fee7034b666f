package inside

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// handoverFD is the helper's end of the socket through which it hands descriptors to the runner.
const handoverFD = 3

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
func (s *server) startBackground(o Order) error {
	cmd, err := Command(os.Args[0], keep, Plan{Shell: s.shell, Script: o.Script})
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
func keepCommand(p Plan) error {
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	if err := adoptOrphans(); err != nil {
		return err
	}
	_, err := syscall.ForkExec(p.Shell, []string{p.Shell, "-c", p.Script}, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	waitFor(0) // No child has that id, so this returns when there is none.
	return err
}

// listen hands over a listener on the sandbox's own loopback.
func listen(port int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	listener := os.NewFile(uintptr(fd), "listener")
	if err := errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
		return errors.Join(fmt.Errorf("listening on port %d: %w", port, err), listener.Close())
	}
	return handOver(listener)
}
