package inside

import (
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// connect connects the caller's socket, if the target is one of the sandbox's own Unix sockets or an IP address that
// commands may reach.
func (b *broker) connect(c caller) error {
	fd, family, err := c.socket()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	const familySize, maxSize = 2, 128
	if size := c.intAt(2); size < familySize || size > maxSize {
		return unix.EINVAL
	}
	address := make([]byte, c.intAt(2))
	if err := c.readAll(c.args[1], address); err != nil {
		return err
	}
	switch path, _, _ := strings.Cut(string(address[familySize:]), "\x00"); {
	case family == unix.AF_UNIX && path != "":
		return b.connectToPath(c, fd, path)
	case family == unix.AF_UNIX && !b.OwnNetwork:
		return unix.EACCES // Without a private network namespace, abstract sockets are shared with the machine.
	case family != unix.AF_UNIX && family != unix.AF_NETLINK && !b.hasIP() && !b.isForwardedPort(address):
		return unix.EACCES
	}
	_, _, errno := unix.Syscall(unix.SYS_CONNECT,
		uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
	if errno != 0 {
		return errno
	}
	return nil
}

// connectToPath connects to a Unix socket, if that is in a directory that commands may change.
func (b *broker) connectToPath(c caller, fd int, path string) error {
	target, err := c.open(unix.AT_FDCWD, path, 0)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	if !b.mayWrite(target) {
		return unix.EACCES
	}
	return unix.Connect(fd, &unix.SockaddrUnix{Name: fdPath(target)})
}

// isForwardedPort reports whether a struct sockaddr is a forwarded port on 127.0.0.1.
func (b *broker) isForwardedPort(address []byte) bool {
	const (
		loopback = "\x7f\x00\x00\x01"
		// mapped is the prefix of an IPv4 address in IPv6 form.
		mapped = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff"
	)
	var ip string
	switch family := int(address[0]) | int(address[1])<<8; {
	case family == unix.AF_INET && len(address) >= unix.SizeofSockaddrInet4:
		ip = mapped + string(address[4:8])
	case family == unix.AF_INET6 && len(address) >= unix.SizeofSockaddrInet6:
		ip = string(address[8:24])
	}
	return ip == mapped+loopback && slices.Contains(b.Ports, int(address[2])<<8|int(address[3]))
}

// listenUnixOnly lets only Unix sockets listen, because the sandbox shares its IP addresses with the machine.
func listenUnixOnly(c caller) error {
	fd, family, err := c.socket()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if family != unix.AF_UNIX {
		return unix.EACCES
	}
	return unix.Listen(fd, c.intAt(1))
}
