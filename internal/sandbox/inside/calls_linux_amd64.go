package inside

import "golang.org/x/sys/unix"

func olderFileCalls() map[uint32]fileCall {
	const microsecond = 1000
	return map[uint32]fileCall{
		unix.SYS_CHMOD:     {dir: none, path: 0, flags: none, change: chmod},
		unix.SYS_CHOWN:     {dir: none, path: 0, flags: none, change: chown},
		unix.SYS_LCHOWN:    {dir: none, path: 0, flags: none, noFollow: true, change: chown},
		unix.SYS_UTIME:     {dir: none, path: 0, flags: none, change: setTimes(0)},
		unix.SYS_UTIMES:    {dir: none, path: 0, flags: none, change: setTimes(microsecond)},
		unix.SYS_FUTIMESAT: {dir: 0, path: 1, flags: none, change: setTimes(microsecond)},
	}
}

func olderOpenCalls() map[uint32]uint32 { return map[uint32]uint32{unix.SYS_OPEN: 1} }
