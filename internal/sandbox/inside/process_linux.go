package inside

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of every orphaned descendant, so that none can escape with setsid. It also
// stops descendants from accessing this process's memory and file descriptors.
func adoptOrphans() error {
	return errors.Join(
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
	)
}

// killDescendants kills and reaps all descendants of this process, except the spared children and their descendants.
func killDescendants(spared ...int) {
	for {
		switch pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); {
		case errors.Is(err, unix.ECHILD):
			return
		case pid == 0:
			// No process can escape by forking. A child that exits during the search is not reaped yet, so the search
			// still finds it, and the loop runs again.
			left := descendants(spared...)
			if len(left) == 0 && len(spared) > 0 {
				return
			}
			for _, p := range left {
				_ = unix.Kill(p.pid, unix.SIGKILL)
			}
			time.Sleep(time.Millisecond)
		}
	}
}

// descendantMemory returns the resident memory of all descendants, in bytes.
func descendantMemory() (total uint64) {
	for _, p := range descendants() {
		total += p.memory
	}
	return total
}

func machineMemory() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)                          // It fails only on a bad pointer.
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // Some architectures use 32 bits.
}

type process struct {
	pid, parent, group int
	memory             uint64
}

// readProcess returns false if there is no such process.
func readProcess(pid int) (process, bool) {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// These are positions among the fields after the name, which may contain any character. See proc_pid_stat(5).
	const parentField, groupField, pagesField = 1, 2, 21
	stat := string(data)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= pagesField {
		return process{}, false
	}
	parent, _ := strconv.Atoi(fields[parentField])
	group, _ := strconv.Atoi(fields[groupField])
	pages, _ := strconv.ParseUint(fields[pagesField], 10, 64)
	return process{pid: pid, parent: parent, group: group, memory: pages * uint64(os.Getpagesize())}, true
}

// descendants returns all descendants of this process, except the spared children and their descendants.
func descendants(spared ...int) []process {
	children := map[int][]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := readProcess(pid); ok {
				children[p.parent] = append(children[p.parent], p)
			}
		}
	}
	found := slices.DeleteFunc(children[os.Getpid()], func(p process) bool { return slices.Contains(spared, p.pid) })
	// The list grows during this breadth-first search.
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}
