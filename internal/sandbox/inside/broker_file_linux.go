package inside

import (
	"maps"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// none marks an argument that a call does not have.
const none = -1

// fileCall describes a system call that changes a file without opening it for writing.
type fileCall struct {
	// dir, path and flags are the positions of those arguments.
	dir, path, flags int
	// noFollow means that the call never follows a link at the end of the path.
	noFollow bool
	// change makes the change to a file. Its own arguments follow the path, or else the descriptor.
	change func(c caller, file, first int) error
}

func fileCalls() map[uint32]fileCall {
	calls := map[uint32]fileCall{
		unix.SYS_FCHMOD:    {dir: 0, path: none, flags: none, change: chmod},
		unix.SYS_FCHMODAT:  {dir: 0, path: 1, flags: none, change: chmod},
		unix.SYS_FCHMODAT2: {dir: 0, path: 1, flags: 3, change: chmod},
		unix.SYS_FCHOWN:    {dir: 0, path: none, flags: none, change: chown},
		unix.SYS_FCHOWNAT:  {dir: 0, path: 1, flags: 4, change: chown},
		unix.SYS_UTIMENSAT: {dir: 0, path: 1, flags: 3, change: setTimes(1)},
		unix.SYS_TRUNCATE:  {dir: none, path: 0, flags: none, change: truncate},
	}
	maps.Copy(calls, olderFileCalls())
	return calls
}

// openCalls returns the calls that open a file, each with the position of its flags.
func openCalls() map[uint32]uint32 {
	calls := map[uint32]uint32{unix.SYS_OPENAT: 2}
	maps.Copy(calls, olderOpenCalls())
	return calls
}

// changeFile makes a call for the caller, if its file is in a folder that commands may change.
func (b *broker) changeFile(c caller, call fileCall) error {
	file, err := call.open(c)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	if b.mayWrite(file) {
		return call.change(c, file, max(call.dir, call.path)+1)
	}
	// Scripts touch /dev/null in place of an output, and programs set the mode of a pipe or a file in memory.
	var stat unix.Stat_t
	if path, err := os.Readlink(ownPath(file)); err == nil && unix.Fstat(file, &stat) == nil &&
		(path == os.DevNull || path[0] != '/' || stat.Nlink == 0) {
		return nil
	}
	return unix.EPERM
}

// open returns an O_PATH descriptor of the file that a call is about.
func (call fileCall) open(c caller) (int, error) {
	dir, flags := unix.AT_FDCWD, 0
	if call.dir != none {
		dir = c.intAt(call.dir)
	}
	if call.flags != none {
		flags = c.intAt(call.flags)
	}
	if call.path == none || c.args[call.path] == 0 {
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

func chmod(c caller, file, first int) error { return unix.Chmod(ownPath(file), uint32(c.args[first])) }

func chown(c caller, file, first int) error {
	// The supervisor may be root with all its capabilities, and the caller has none.
	owner := c.intAt(first)
	if owner != -1 && owner != os.Getuid() {
		return unix.EPERM
	}
	return unix.Fchownat(file, "", owner, c.intAt(first+1), unix.AT_EMPTY_PATH)
}

func truncate(c caller, file, first int) error {
	// The limit on the size of a file is the server's, and not the supervisor's.
	if c.args[first] > defaultFileLimit {
		return unix.EFBIG
	}
	return unix.Truncate(ownPath(file), int64(c.args[first]))
}

// setTimes returns the change for a call that takes two times, each as seconds and a fraction.
// unit is the fraction's, in nanoseconds, or zero if the times are only seconds.
func setTimes(unit int64) func(caller, int, int) error {
	return func(c caller, file, first int) error {
		if c.args[first] == 0 {
			return unix.UtimesNano(ownPath(file), nil)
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
		// On the 64-bit machines that have a filter, the words are two struct timespec.
		return unix.UtimesNano(ownPath(file), (*[2]unix.Timespec)(unsafe.Pointer(&words))[:])
	}
}
