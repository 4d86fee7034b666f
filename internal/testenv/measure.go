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

// Build compiles a program as a release does, and returns its path.
// Benchmarks use it because a test binary is larger and starts more slowly.
func Build(tb testing.TB, pkg string) string {
	tb.Helper()
	linked := filepath.Join(tb.TempDir(), "linked")
	build := exec.CommandContext(tb.Context(), "go", "build", "-ldflags=-s -w", "-o", linked, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("%v\n%s", err, out)
	}
	// Linux caches the linker's output in large chunks, and counts each chunk as resident memory once any part of it is
	// used. An installed copy has the memory use that users see.
	program := filepath.Join(tb.TempDir(), filepath.Base(pkg))
	Must(tb, exec.CommandContext(tb.Context(), "install", linked, program).Run())
	return program
}

// Millis returns a duration in milliseconds.
func Millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// Median returns the median of the values. For an even number of values, it returns the higher of the middle two.
func Median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// PeakMemory returns the sum of the peak resident sizes of a process and its living descendants, in MB.
// A shared page counts once for each process that uses it.
func PeakMemory(pid int) float64 {
	// Errors are ignored because a process may end at any moment, and then counts as zero.
	var total float64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		kilobytes, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		total = kilobytes / 1000
	}
	children, _ := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output() //nolint:noctx // pgrep ends at once.
	for child := range strings.FieldsSeq(string(children)) {
		childPID, _ := strconv.Atoi(child)
		total += PeakMemory(childPID)
	}
	return total
}
