package inside

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// broker decides the system calls that Landlock cannot, and whose arguments a seccomp filter cannot read.
// It runs in the supervisor, outside the sandbox.
//
// It never lets a call go on after looking at its memory or its descriptors, since another thread could change
// those in between. It makes the call itself, with its own copy of what it has checked. See seccomp_unotify(2).
type broker struct {
	Plan
	listener int
	// writable are the folders that commands may change, with their links resolved.
	writable  []string
	fileCalls map[uint32]fileCall
}

// request is struct seccomp_notif, and response is struct seccomp_notif_resp.
type (
	request struct {
		id        uint64
		thread, _ uint32
		call, _   uint32
		_         uint64
		args      [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// startBroker answers the requests on a listener until the process ends.
func startBroker(p Plan, listener int) {
	b := &broker{Plan: p, listener: listener, fileCalls: fileCalls()}
	for _, dir := range append(slices.Clip(p.Writable), p.Temp) {
		if fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
			if resolved, err := os.Readlink(ownPath(fd)); err == nil {
				b.writable = append(b.writable, resolved)
			}
			_ = unix.Close(fd)
		}
	}
	go func() {
		// Once the listener is closed, every call that needs the broker fails.
		defer unix.Close(listener)
		for {
			r := new(request)
			if err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(r)); err == nil {
				go b.answer(r) // A connect may take long.
			} else if !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT) {
				return
			}
		}
	}()
}

func (b *broker) ioctl(operation uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), operation, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

func (b *broker) answer(r *request) {
	reply := response{id: r.id}
	var err error
	if !slices.Contains(signalCalls(), r.call) {
		err = b.perform(r)
	} else if err = checkSignal(r); err == nil {
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE // Its target is in a register, which cannot change.
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		reply.errno = -int32(errno)
	} else if err != nil {
		reply.errno = -int32(unix.EACCES)
	}
	// Any other error means that the caller has been killed.
	for errors.Is(b.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)), unix.EINTR) {
	}
}

func (b *broker) perform(r *request) error {
	proc, err := unix.Open("/proc/"+strconv.Itoa(int(r.thread)), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(proc)
	// If the caller still waits, its id has not passed to another process.
	if err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&r.id)); err != nil {
		return err
	}
	c := caller{proc: proc, args: r.args}
	switch r.call {
	case unix.SYS_CONNECT:
		return b.connect(c)
	case unix.SYS_LISTEN:
		return listenLocally(c)
	default:
		return b.changeFile(c, b.fileCalls[r.call])
	}
}

// mayWrite reports whether an open file is in a folder that commands may change.
func (b *broker) mayWrite(fd int) bool {
	path, err := os.Readlink(ownPath(fd))
	return err == nil && slices.ContainsFunc(b.writable, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
}

// ownPath names exactly the file that a descriptor of this process holds.
func ownPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func signalCalls() []uint32 {
	return []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO}
}

// checkSignal returns an error unless the target of a signal is in the sandbox.
func checkSignal(r *request) error {
	target := int(int32(r.args[0]))
	switch {
	case target == -1:
		return unix.EPERM
	case target == 0:
		return nil
	case target < 0:
		// The sandbox has its own sessions, so a group is either wholly inside it or wholly outside.
		if slices.ContainsFunc(descendants(), func(p process) bool { return p.group == -target }) {
			return nil
		}
		return unix.ESRCH
	}
	p, ok := readProcess(target)
	if !ok {
		return unix.ESRCH
	}
	for ; ok; p, ok = readProcess(p.parent) {
		if p.parent == os.Getpid() {
			return nil
		}
	}
	return unix.EPERM
}
