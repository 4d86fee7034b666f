package inside

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// fileSocketFD is the helper's end of the Unix socket over which it sends open files to the parent.
const fileSocketFD = 3

// sendFiles sends open files to the parent, and closes them in this process.
func sendFiles(files ...*os.File) error {
	var fds []int
	for _, file := range files {
		defer file.Close()
		fds = append(fds, int(file.Fd()))
	}
	return unix.Sendmsg(fileSocketFD, []byte{0}, unix.UnixRights(fds...), nil, 0)
}

// sendListener listens on a port of the sandbox's private loopback, and sends the listener to the parent.
func sendListener(port int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	listener := os.NewFile(uintptr(fd), "listener")
	err = unix.Bind(fd, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	if err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("listening on port %d: %w", port, err), listener.Close())
	}
	return sendFiles(listener)
}
