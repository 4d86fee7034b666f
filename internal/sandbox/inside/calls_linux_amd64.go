package inside

import "golang.org/x/sys/unix"

// legacyFileCalls returns the calls that newer architectures have replaced with their *at variants.
func legacyFileCalls() map[uint32]fileCall {
	const microsecond = 1000
	return map[uint32]fileCall{
		unix.SYS_CHMOD:     {dir: noArg, path: 0, flags: noArg, change: chmod},
		unix.SYS_CHOWN:     {dir: noArg, path: 0, flags: noArg, change: chown},
		unix.SYS_LCHOWN:    {dir: noArg, path: 0, flags: noArg, noFollow: true, change: chown},
		unix.SYS_UTIME:     {dir: noArg, path: 0, flags: noArg, change: setTimes(0)},
		unix.SYS_UTIMES:    {dir: noArg, path: 0, flags: noArg, change: setTimes(microsecond)},
		unix.SYS_FUTIMESAT: {dir: 0, path: 1, flags: noArg, change: setTimes(microsecond)},
	}
}

func legacyOpenCalls() map[uint32]uint32 { return map[uint32]uint32{unix.SYS_OPEN: 1} }
