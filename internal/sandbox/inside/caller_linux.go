package inside

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// caller is a thread in the sandbox that is waiting for the broker to handle its system call.
type caller struct {
	// proc is a descriptor for the thread's directory in /proc.
	proc int
	args [6]uint64
}

// intAt returns an argument that is a C int.
func (c caller) intAt(i int) int { return int(int32(c.args[i])) }

// read copies from the caller's memory into buffer, and returns the part of buffer that it could fill.
func (c caller) read(address uint64, buffer []byte) ([]byte, error) {
	mem, err := unix.Openat(c.proc, "mem", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(mem)
	n, err := unix.Pread(mem, buffer, int64(address))
	if err != nil {
		return nil, unix.EFAULT
	}
	return buffer[:n], nil
}

// readAll fills a buffer from the caller's memory.
func (c caller) readAll(address uint64, buffer []byte) error {
	got, err := c.read(address, buffer)
	if err == nil && len(got) < len(buffer) {
		return unix.EFAULT
	}
	return err
}

func (c caller) readPath(address uint64) (string, error) {
	data, err := c.read(address, make([]byte, unix.PathMax))
	path, _, ended := strings.Cut(string(data), "\x00")
	if err == nil && !ended {
		return "", unix.ENAMETOOLONG
	}
	return path, err
}

// open returns an O_PATH descriptor for a path, resolved as the caller would resolve it from its descriptor dir. An
// empty path refers to dir itself.
func (c caller) open(dir int, path string, flags int) (int, error) {
	flags |= unix.O_PATH | unix.O_CLOEXEC
	// In the broker's process, these prefixes would refer to the broker instead of the caller.
	for prefix, within := range map[string]string{"/proc/self/": "", "/proc/thread-self/": "", "/dev/fd/": "fd/"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			return unix.Openat(c.proc, within+rest, flags, 0)
		}
	}
	if strings.HasPrefix(path, "/") {
		return unix.Open(path, flags, 0)
	}
	link := "cwd"
	if dir != unix.AT_FDCWD {
		link = "fd/" + strconv.Itoa(dir)
	}
	start, err := unix.Openat(c.proc, link, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, unix.EBADF
	}
	if path == "" {
		return start, nil
	}
	defer unix.Close(start)
	return unix.Openat(start, path, flags, 0)
}

// socket returns a copy of the socket in the call's first argument, and the socket's address family.
func (c caller) socket() (fd, family int, err error) {
	status, err := os.ReadFile(fdPath(c.proc) + "/status")
	if err != nil {
		return 0, 0, err
	}
	_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	pid, err := strconv.Atoi(number)
	if err != nil {
		return 0, 0, err
	}
	if fd, err = copyDescriptor(pid, c.intAt(0)); err != nil {
		return 0, 0, err
	}
	if family, err = unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN); err != nil {
		_ = unix.Close(fd)
		return 0, 0, err
	}
	return fd, family, nil
}

// copyDescriptor duplicates another process's file descriptor into this process.
func copyDescriptor(pid, fd int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, fd, 0)
}
