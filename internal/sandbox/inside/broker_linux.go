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

// broker checks the system calls that Landlock does not cover, and whose arguments a seccomp filter cannot read.
// It runs in the supervisor, outside the sandbox.
//
// It never lets a call continue after inspecting the caller's memory or descriptors, because another thread could
// change them after the check. Instead it makes the call itself, with its own copy of the checked arguments.
// See seccomp_unotify(2).
type broker struct {
	Config
	// listener is the descriptor on which the kernel sends notifications.
	listener int
	// writable lists the directories that commands may change, with symbolic links resolved.
	writable  []string
	fileCalls map[uint32]fileCall
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32 // flags
	call   uint32
	_      uint32 // arch
	_      uint64 // instruction_pointer
	args   [6]uint64
}

// verdict is the kernel's struct seccomp_notif_resp.
type verdict struct {
	id    uint64
	_     int64 // val
	errno int32
	flags uint32
}

// startBroker handles the notifications on a listener in the background, until the process exits.
func startBroker(config Config, listener int) {
	b := &broker{Config: config, listener: listener, fileCalls: fileCalls()}
	for _, dir := range append(slices.Clip(config.Writable), config.Temp) {
		if resolved, err := resolvePath(dir); err == nil {
			b.writable = append(b.writable, resolved)
		}
	}
	go b.serve()
}

// resolvePath returns a path without symbolic links, in the form in which the kernel reports the paths of open files.
func resolvePath(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	return os.Readlink(fdPath(fd))
}

func (b *broker) serve() {
	// Once the listener is closed, every call that needs the broker fails.
	defer unix.Close(b.listener)
	for {
		n := new(notification)
		switch err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(n)); {
		case err == nil:
			go b.handle(n) // A connect call may block for a long time.
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ENOENT):
			// The receive was interrupted, or the caller was killed.
		default:
			return
		}
	}
}

func (b *broker) ioctl(operation uintptr, argument unsafe.Pointer) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(b.listener), operation, uintptr(argument))
	if errno != 0 {
		return errno
	}
	return nil
}

// handle decides one system call, and sends the result to the waiting caller.
func (b *broker) handle(n *notification) {
	reply := verdict{id: n.id}
	var err error
	if slices.Contains(signalCalls(), n.call) {
		err = checkSignal(n)
		if err == nil {
			// This call may continue, because its target is in a register, which no other thread can change.
			reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
	} else {
		err = b.perform(n)
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		reply.errno = -int32(errno)
	} else if err != nil {
		reply.errno = -int32(unix.EACCES)
	}
	for {
		// Any other error means that the caller has been killed.
		if err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// perform makes a system call on behalf of the caller, if the call is allowed.
func (b *broker) perform(n *notification) error {
	proc, err := unix.Open("/proc/"+strconv.Itoa(int(n.thread)), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(proc)
	// If the caller is still waiting, its thread ID has not been reused by another process.
	if err := b.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)); err != nil {
		return err
	}
	c := caller{proc: proc, args: n.args}
	switch n.call {
	case unix.SYS_CONNECT:
		return b.connect(c)
	case unix.SYS_LISTEN:
		return listenUnixOnly(c)
	default:
		return b.changeFile(c, b.fileCalls[n.call])
	}
}

// mayWrite reports whether an open file is in a directory that commands may change.
func (b *broker) mayWrite(fd int) bool {
	path, err := os.Readlink(fdPath(fd))
	return err == nil && slices.ContainsFunc(b.writable, func(dir string) bool {
		return strings.HasPrefix(path+"/", dir+"/")
	})
}

// fdPath returns a path that refers to exactly the file that one of this process's descriptors has open.
func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func signalCalls() []uint32 {
	return []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO}
}

// checkSignal returns an error unless the target of a signal is in the sandbox.
func checkSignal(n *notification) error {
	target := int(int32(n.args[0]))
	switch {
	case target == -1: // Every process that the user may signal.
		return unix.EPERM
	case target == 0: // The caller's own process group.
		return nil
	case target < 0:
		// The sandbox has its own sessions, so a process group is either entirely inside it or entirely outside.
		if slices.ContainsFunc(descendants(), func(p process) bool { return p.group == -target }) {
			return nil
		}
		return unix.ESRCH
	}
	p, ok := readProcess(target)
	if !ok {
		return unix.ESRCH
	}
	// A process is in the sandbox if the supervisor is one of its ancestors.
	for p.parent != os.Getpid() {
		if p, ok = readProcess(p.parent); !ok {
			return unix.EPERM
		}
	}
	return nil
}
