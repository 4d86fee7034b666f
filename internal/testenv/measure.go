package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Build compiles and installs a program as it is released, and returns its path. A test's own binary starts more slowly, and is larger.
func Build(tb testing.TB, pkg string) string {
	tb.Helper()
	linked, program := filepath.Join(tb.TempDir(), "linked"), filepath.Join(tb.TempDir(), filepath.Base(pkg))
	build := exec.CommandContext(tb.Context(), "go", "build", "-ldflags=-s -w", "-o", linked, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("%v\n%s", err, out)
	}
	// Linux caches the linker's own file in large pieces, and counts all of each as resident.
	Must(tb, exec.CommandContext(tb.Context(), "install", linked, program).Run())
	return program
}

// Millis returns a duration in milliseconds.
func Millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// Median returns the middle one of some values.
func Median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// PeakMemory sums the peak resident size, in MB, of a process and its living descendants. Pages that they share count for each.
func PeakMemory(pid int) (total float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		kB, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		total = kB / 1000
	}
	children, _ := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output() //nolint:noctx // It ends at once.
	for child := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(child)
		total += PeakMemory(pid)
	}
	return total
}
