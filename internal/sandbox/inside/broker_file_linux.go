package inside

import (
	"maps"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// noArg is the position of an argument that a system call does not have.
const noArg = -1

// fileCall describes a system call that changes a file without opening it for writing.
type fileCall struct {
	// dir is the position of the descriptor argument.
	dir int
	// path is the position of the path argument.
	path int
	// flags is the position of the flags argument.
	flags int
	// noFollow means that the call never follows a symbolic link at the end of the path.
	noFollow bool
	// change applies the change to the open file. first is the position of the call's first argument after the path, or
	// after the descriptor if there is no path.
	change func(c caller, file, first int) error
}

// fileCalls returns the system calls that the broker makes on a command's behalf, by number.
func fileCalls() map[uint32]fileCall {
	calls := map[uint32]fileCall{
		unix.SYS_FCHMOD:    {dir: 0, path: noArg, flags: noArg, change: chmod},
		unix.SYS_FCHMODAT:  {dir: 0, path: 1, flags: noArg, change: chmod},
		unix.SYS_FCHMODAT2: {dir: 0, path: 1, flags: 3, change: chmod},
		unix.SYS_FCHOWN:    {dir: 0, path: noArg, flags: noArg, change: chown},
		unix.SYS_FCHOWNAT:  {dir: 0, path: 1, flags: 4, change: chown},
		unix.SYS_UTIMENSAT: {dir: 0, path: 1, flags: 3, change: setTimes(1)},
		unix.SYS_TRUNCATE:  {dir: noArg, path: 0, flags: noArg, change: truncate},
	}
	maps.Copy(calls, legacyFileCalls())
	return calls
}

// openCalls returns the calls that open a file, each with the position of its flags.
func openCalls() map[uint32]uint32 {
	calls := map[uint32]uint32{unix.SYS_OPENAT: 2}
	maps.Copy(calls, legacyOpenCalls())
	return calls
}

// changeFile makes a call on behalf of the caller, if the file is in a directory that commands may change.
func (b *broker) changeFile(c caller, call fileCall) error {
	file, err := call.open(c)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	if b.mayWrite(file) {
		return call.change(c, file, max(call.dir, call.path)+1)
	}
	if isNullOrAnonymous(file) {
		// Scripts touch /dev/null in place of an output file, and programs set the mode of pipes and in-memory files.
		// Such calls succeed without changing anything.
		return nil
	}
	return unix.EPERM
}

// isNullOrAnonymous reports whether an open file is /dev/null or has no name in the file system.
func isNullOrAnonymous(file int) bool {
	path, err := os.Readlink(fdPath(file))
	var stat unix.Stat_t
	if err != nil || unix.Fstat(file, &stat) != nil {
		return false
	}
	return path == os.DevNull || path[0] != '/' || stat.Nlink == 0
}

// open returns an O_PATH descriptor for the file that a call refers to.
func (call fileCall) open(c caller) (int, error) {
	dir, flags := unix.AT_FDCWD, 0
	if call.dir != noArg {
		dir = c.intAt(call.dir)
	}
	if call.flags != noArg {
		flags = c.intAt(call.flags)
	}
	if call.path == noArg || c.args[call.path] == 0 {
		if dir == unix.AT_FDCWD {
			return 0, unix.EFAULT
		}
		return c.open(dir, "", 0)
	}
	switch path, err := c.readPath(c.args[call.path]); {
	case err != nil:
		return 0, err
	case path == "" && flags&unix.AT_EMPTY_PATH == 0:
		return 0, unix.ENOENT
	case call.noFollow || flags&unix.AT_SYMLINK_NOFOLLOW != 0:
		return c.open(dir, path, unix.O_NOFOLLOW)
	default:
		return c.open(dir, path, 0)
	}
}

func chmod(c caller, file, first int) error { return unix.Chmod(fdPath(file), uint32(c.args[first])) }

func chown(c caller, file, first int) error {
	// The supervisor may be root with all capabilities, but the caller has none, and so must not give a file away.
	owner := c.intAt(first)
	if owner != -1 && owner != os.Getuid() {
		return unix.EPERM
	}
	return unix.Fchownat(file, "", owner, c.intAt(first+1), unix.AT_EMPTY_PATH)
}

func truncate(c caller, file, first int) error {
	// The limit on the size of a file applies to the server but not to the supervisor, so check it here.
	if c.args[first] > defaultFileLimit {
		return unix.EFBIG
	}
	return unix.Truncate(fdPath(file), int64(c.args[first]))
}

// setTimes returns the change function for a call that takes two times, each as seconds and a fraction. unit is the
// number of nanoseconds in one unit of the fraction, or zero if the times have no fractions.
func setTimes(unit int64) func(caller, int, int) error {
	return func(c caller, file, first int) error {
		if c.args[first] == 0 {
			return unix.UtimesNano(fdPath(file), nil)
		}
		var words [4]int64
		raw := unsafe.Slice((*byte)(unsafe.Pointer(&words)), unsafe.Sizeof(words))
		if unit == 0 {
			raw = raw[:len(raw)/2]
		}
		if err := c.readAll(c.args[first], raw); err != nil {
			return err
		}
		if unit == 0 {
			words = [4]int64{words[0], 0, words[1], 0}
		}
		words[1], words[3] = words[1]*unit, words[3]*unit
		// On the 64-bit architectures that have a seccomp filter, the four words are two struct timespec values.
		return unix.UtimesNano(fdPath(file), (*[2]unix.Timespec)(unsafe.Pointer(&words))[:])
	}
}
