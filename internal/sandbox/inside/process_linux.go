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

// adoptOrphans makes this process the parent of every descendant that loses
// its own, so that none escapes by setsid. It also closes this process's
// memory and descriptors to them.
func adoptOrphans() error {
	return errors.Join(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

// killDescendants returns once this process has no children but those that are spared, with theirs.
func killDescendants(spared ...int) {
	for {
		switch pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); {
		case errors.Is(err, unix.ECHILD):
			return
		case pid == 0:
			// None slips through by forking: a child that ends during the search is not reaped, and so is found.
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

func descendantMemory() (total uint64) {
	for _, p := range descendants() {
		total += p.memory
	}
	return total
}

func machineMemory() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)                          // It fails only on a bad pointer.
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // 32 bits on some machines.
}

type process struct {
	pid, parent, group int
	memory             uint64
}

// readProcess reports false if there is no such process.
func readProcess(pid int) (process, bool) {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The fields after the name, which may hold any character. See proc_pid_stat(5).
	const parentField, groupField, pagesField = 1, 2, 21
	stat := string(data)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= pagesField {
		return process{}, false
	}
	parent, _ := strconv.Atoi(fields[parentField])
	group, _ := strconv.Atoi(fields[groupField])
	pages, _ := strconv.ParseUint(fields[pagesField], 10, 64)
	return process{pid, parent, group, pages * uint64(os.Getpagesize())}, true
}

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
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}
