package inside

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filterSockets lets the calling thread open local sockets only, and IP sockets if ip is set.
// It also closes the ways round that rule, and the kernel's keyrings, which hold credentials.
func filterSockets(ip bool) error {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return fmt.Errorf("there is no socket filter for %s", runtime.GOARCH)
	}
	const (
		// Offsets in struct seccomp_data.
		callAt, archAt, firstArgumentAt = 0, 4, 16
		x32Calls                        = 0x40000000

		allow  = unix.SECCOMP_RET_ALLOW
		deny   = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
		absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	)
	var program []unix.SockFilter
	load := func(offset uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	answer := func(action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
	}
	when := func(test uint16, value, action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: 1})
		answer(action)
	}
	unless := func(value, action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1})
		answer(action)
	}

	load(archAt)
	unless(arch, absent)
	load(callAt)
	when(unix.BPF_JGE, x32Calls, absent)
	for _, call := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY, unix.SYS_ADD_KEY} {
		when(unix.BPF_JEQ, call, absent)
	}
	unless(unix.SYS_SOCKET, allow)
	load(firstArgumentAt)
	families := []uint32{unix.AF_UNIX, unix.AF_NETLINK}
	if ip {
		families = append(families, unix.AF_INET, unix.AF_INET6)
	}
	for _, family := range families {
		when(unix.BPF_JEQ, family, allow)
	}
	answer(deny)

	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return fmt.Errorf("installing the socket filter: %w", errno)
	}
	return nil
}
