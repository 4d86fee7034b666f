package inside

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The actions of a filter.
const (
	allow          = unix.SECCOMP_RET_ALLOW
	askBroker      = unix.SECCOMP_RET_USER_NOTIF
	deny           = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	notImplemented = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	unsupported    = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
)

// Offsets in struct seccomp_data.
const (
	callOffset      = 0
	archOffset      = 4
	argumentsOffset = 16
)

// filter is a seccomp program. The first rule that matches a call decides it.
type filter []unix.SockFilter

// condition is true if the low 32 bits of an argument, after masking, equal a value.
type condition struct{ argument, mask, value uint32 }

func argIs(argument, value uint32) condition { return condition{argument, ^uint32(0), value} }

// emit appends one BPF instruction. A jump skips ifTrue or ifFalse instructions.
func (f *filter) emit(code uint16, operand uint32, ifTrue, ifFalse int) {
	*f = append(*f, unix.SockFilter{Code: code, K: operand, Jt: uint8(ifTrue), Jf: uint8(ifFalse)})
}

func (f *filter) load(offset uint32) { f.emit(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, offset, 0, 0) }

// ret appends an instruction that ends the program with an action.
func (f *filter) ret(action uint32) { f.emit(unix.BPF_RET|unix.BPF_K, action, 0, 0) }

// rule applies an action to a system call whose arguments meet all the conditions.
func (f *filter) rule(call, action uint32, conditions ...condition) {
	const equal, perCondition = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, 3
	f.load(callOffset)
	f.emit(equal, call, 0, perCondition*len(conditions)+1)
	for i, c := range conditions {
		f.load(argumentsOffset + 8*c.argument)
		f.emit(unix.BPF_ALU|unix.BPF_AND|unix.BPF_K, c.mask, 0, 0)
		f.emit(equal, c.value, 0, perCondition*(len(conditions)-i-1)+1)
	}
	f.ret(action)
}

// installFilter applies to the calling thread the restrictions that Landlock cannot. If there is a broker, it returns
// the descriptor on which the broker receives notifications.
func installFilter(config Config) (listener int, err error) {
	architectures := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}
	arch, ok := architectures[runtime.GOARCH]
	if !ok {
		return 0, fmt.Errorf("there is no seccomp filter for %s", runtime.GOARCH)
	}
	const x32Calls = 0x40000000
	var f filter
	// Other architectures and the x32 ABI number their calls differently, so they would bypass the rules.
	f.load(archOffset)
	f.emit(unix.BPF_JMP|unix.BPF_JEQ|unix.BPF_K, arch, 1, 0)
	f.ret(notImplemented)
	f.load(callOffset)
	f.emit(unix.BPF_JMP|unix.BPF_JGE|unix.BPF_K, x32Calls, 0, 1)
	f.ret(notImplemented)
	// io_uring would bypass the other rules, and the kernel's keyrings contain credentials.
	for _, call := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY, unix.SYS_ADD_KEY} {
		f.rule(call, notImplemented)
	}
	f.addSocketRules(config)
	f.addFileRules(config)
	f.addSignalRules(config)
	f.ret(allow)

	var flags uintptr
	if config.Broker != NoBroker {
		// Without WAIT_KILLABLE_RECV, a call that a signal interrupts is restarted, and the broker makes it twice.
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("installing the seccomp filter: %w", errno)
	}
	return int(fd), nil
}

func (f *filter) addSocketRules(config Config) {
	const typeMask = 0xf
	// The arguments of socket and socketpair are the family, the type and the protocol.
	isUnix := argIs(0, unix.AF_UNIX)
	isStream := condition{1, typeMask, unix.SOCK_STREAM}
	if config.Landlock < UnixSocketABI {
		// A datagram socket can send to any address without connecting.
		for _, kind := range []uint32{unix.SOCK_DGRAM, unix.SOCK_RAW} {
			f.rule(unix.SYS_SOCKET, deny, isUnix, condition{1, typeMask, kind})
			f.rule(unix.SYS_SOCKETPAIR, deny, isUnix, condition{1, typeMask, kind})
		}
		if config.Broker == FullBroker {
			f.rule(unix.SYS_CONNECT, askBroker)
		} else {
			f.rule(unix.SYS_SOCKET, deny, isUnix)
		}
	}
	f.rule(unix.SYS_SOCKET, allow, isUnix)
	f.rule(unix.SYS_SOCKET, allow, argIs(0, unix.AF_NETLINK))

	forwardedOnly := !config.hasIP() && config.Broker == FullBroker && len(config.Ports) > 0
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		if config.hasIP() {
			f.rule(unix.SYS_SOCKET, allow, argIs(0, family))
		} else if forwardedOnly {
			f.rule(unix.SYS_SOCKET, allow, argIs(0, family), isStream, argIs(2, 0))
			f.rule(unix.SYS_SOCKET, allow, argIs(0, family), isStream, argIs(2, unix.IPPROTO_TCP))
		}
	}
	f.rule(unix.SYS_SOCKET, deny)
	if forwardedOnly {
		// These are all the ways in which a TCP socket gets a peer.
		f.rule(unix.SYS_CONNECT, askBroker)
		f.rule(unix.SYS_LISTEN, askBroker)
		f.rule(unix.SYS_SENDTO, unsupported, condition{3, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN})
		f.rule(unix.SYS_SENDMSG, unsupported, condition{2, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN})
		f.rule(unix.SYS_SENDMMSG, unsupported, condition{3, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN})
	}
}

func (f *filter) addFileRules(config Config) {
	// Extended attributes contain access control lists. Programs cope without them, since many file systems have none.
	for _, call := range []uint32{
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
	} {
		f.rule(call, unsupported)
	}
	if config.Landlock < TruncateABI {
		// This version of Landlock checks an open for writing, but not an open that only truncates.
		for call, flags := range openCalls() {
			f.rule(call, deny, condition{flags, unix.O_TRUNC | unix.O_ACCMODE, unix.O_TRUNC | unix.O_RDONLY})
			f.rule(call, deny, condition{flags, unix.O_TRUNC | unix.O_ACCMODE, unix.O_TRUNC | unix.O_ACCMODE})
		}
		f.rule(unix.SYS_OPENAT2, notImplemented)
		if config.Broker == NoBroker {
			f.rule(unix.SYS_TRUNCATE, deny)
		}
	}
	for call := range fileCalls() {
		if config.Broker != NoBroker && (call != unix.SYS_TRUNCATE || config.Landlock < TruncateABI) {
			f.rule(call, askBroker)
		}
	}
}

func (f *filter) addSignalRules(config Config) {
	if config.Landlock >= SignalABI || config.Broker == NoBroker {
		return
	}
	// Go programs constantly send SIGURG to their own threads. Allowing it is safe, because it is ignored by default.
	f.rule(unix.SYS_TGKILL, allow, argIs(2, uint32(unix.SIGURG)))
	f.rule(unix.SYS_PIDFD_SEND_SIGNAL, notImplemented)
	for _, call := range signalCalls() {
		f.rule(call, askBroker)
	}
}
