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
	pid    int
	memory uint64
}

func descendants(spared ...int) []process {
	children := map[int][]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		data, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The fields after the name, which may hold any character. See proc_pid_stat(5).
		const parentField, pagesField = 1, 21
		stat := string(data)
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		if len(fields) <= pagesField {
			continue
		}
		parent, _ := strconv.Atoi(fields[parentField])
		pages, _ := strconv.ParseUint(fields[pagesField], 10, 64)
		children[parent] = append(children[parent], process{pid, pages * uint64(os.Getpagesize())})
	}
	found := slices.DeleteFunc(children[os.Getpid()], func(p process) bool { return slices.Contains(spared, p.pid) })
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}
