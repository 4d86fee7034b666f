package inside

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The actions of a filter.
const (
	allow       = unix.SECCOMP_RET_ALLOW
	askBroker   = unix.SECCOMP_RET_USER_NOTIF
	deny        = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	absent      = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	unsupported = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
)

// Offsets in struct seccomp_data.
const callAt, archAt, argumentsAt = 0, 4, 16

// filter is a seccomp program. The first rule that matches a call decides it.
type filter []unix.SockFilter

// condition holds if the masked low half of an argument has a value.
type condition struct{ argument, mask, value uint32 }

func is(argument, value uint32) condition { return condition{argument, ^uint32(0), value} }

func (f *filter) add(code uint16, operand uint32, ifTrue, ifFalse int) {
	*f = append(*f, unix.SockFilter{Code: code, K: operand, Jt: uint8(ifTrue), Jf: uint8(ifFalse)})
}

func (f *filter) load(offset uint32) { f.add(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, offset, 0, 0) }

func (f *filter) answer(action uint32) { f.add(unix.BPF_RET|unix.BPF_K, action, 0, 0) }

// on adds a rule for a call whose arguments meet all the conditions.
func (f *filter) on(call, action uint32, conditions ...condition) {
	const equal, perCondition = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, 3
	f.load(callAt)
	f.add(equal, call, 0, perCondition*len(conditions)+1)
	for i, c := range conditions {
		f.load(argumentsAt + 8*c.argument)
		f.add(unix.BPF_ALU|unix.BPF_AND|unix.BPF_K, c.mask, 0, 0)
		f.add(equal, c.value, 0, perCondition*(len(conditions)-i-1)+1)
	}
	f.answer(action)
}

// installFilter closes to the calling thread what Landlock leaves open. It returns the descriptor on which
// the broker gets its requests, if the plan has one.
func installFilter(p Plan) (listener int, err error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return 0, fmt.Errorf("there is no seccomp filter for %s", runtime.GOARCH)
	}
	const x32Calls = 0x40000000
	var f filter
	f.load(archAt)
	f.add(unix.BPF_JMP|unix.BPF_JEQ|unix.BPF_K, arch, 1, 0)
	f.answer(absent)
	f.load(callAt)
	f.add(unix.BPF_JMP|unix.BPF_JGE|unix.BPF_K, x32Calls, 0, 1)
	f.answer(absent)
	// io_uring is a way round the other rules, and the kernel's keyrings hold credentials.
	for _, call := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY, unix.SYS_ADD_KEY} {
		f.on(call, absent)
	}
	f.sockets(p)
	f.files(p)
	f.signals(p)
	f.answer(allow)

	var flags uintptr
	if p.Broker != NoBroker {
		// A call that a signal interrupts would be restarted, and the broker would make it twice.
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("installing the seccomp filter: %w", errno)
	}
	return int(fd), nil
}

func (f *filter) sockets(p Plan) {
	const typeMask = 0xf
	local := is(0, unix.AF_UNIX)
	if p.Landlock < ScopesUnixSockets {
		// A datagram socket can send to any address without connecting.
		for _, kind := range []uint32{unix.SOCK_DGRAM, unix.SOCK_RAW} {
			f.on(unix.SYS_SOCKET, deny, local, condition{1, typeMask, kind})
			f.on(unix.SYS_SOCKETPAIR, deny, local, condition{1, typeMask, kind})
		}
		if p.Broker == FullBroker {
			f.on(unix.SYS_CONNECT, askBroker)
		} else {
			f.on(unix.SYS_SOCKET, deny, local)
		}
	}
	f.on(unix.SYS_SOCKET, allow, local)
	f.on(unix.SYS_SOCKET, allow, is(0, unix.AF_NETLINK))

	doorsOnly := !p.hasIP() && p.Broker == FullBroker && len(p.Ports) > 0
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		if p.hasIP() {
			f.on(unix.SYS_SOCKET, allow, is(0, family))
		} else if doorsOnly {
			f.on(unix.SYS_SOCKET, allow, is(0, family), condition{1, typeMask, unix.SOCK_STREAM}, is(2, 0))
			f.on(unix.SYS_SOCKET, allow, is(0, family), condition{1, typeMask, unix.SOCK_STREAM}, is(2, unix.IPPROTO_TCP))
		}
	}
	f.on(unix.SYS_SOCKET, deny)
	if doorsOnly {
		// These are all the ways in which a TCP socket gets a peer.
		f.on(unix.SYS_CONNECT, askBroker)
		f.on(unix.SYS_LISTEN, askBroker)
		f.on(unix.SYS_SENDTO, unsupported, condition{3, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN})
		f.on(unix.SYS_SENDMSG, unsupported, condition{2, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN})
		f.on(unix.SYS_SENDMMSG, unsupported, condition{3, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN})
	}
}

func (f *filter) files(p Plan) {
	// Extended attributes hold access lists. Programs cope without them, as many file systems have none.
	for _, call := range []uint32{
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
	} {
		f.on(call, unsupported)
	}
	if p.Landlock < ScopesTruncation {
		// Landlock checks an open for writing, but not one that only truncates.
		for call, flags := range openCalls() {
			f.on(call, deny, condition{flags, unix.O_TRUNC | unix.O_ACCMODE, unix.O_TRUNC | unix.O_RDONLY})
			f.on(call, deny, condition{flags, unix.O_TRUNC | unix.O_ACCMODE, unix.O_TRUNC | unix.O_ACCMODE})
		}
		f.on(unix.SYS_OPENAT2, absent)
		if p.Broker == NoBroker {
			f.on(unix.SYS_TRUNCATE, deny)
		}
	}
	for call := range fileCalls() {
		if p.Broker != NoBroker && (call != unix.SYS_TRUNCATE || p.Landlock < ScopesTruncation) {
			f.on(call, askBroker)
		}
	}
}

func (f *filter) signals(p Plan) {
	if p.Landlock >= ScopesSignals || p.Broker == NoBroker {
		return
	}
	// Go programs send SIGURG to their own threads all the time, and it is ignored by default.
	f.on(unix.SYS_TGKILL, allow, is(2, uint32(unix.SIGURG)))
	f.on(unix.SYS_PIDFD_SEND_SIGNAL, absent)
	for _, call := range signalCalls() {
		f.on(call, askBroker)
	}
}
