// Package testenv is what tests in several packages need of the machine.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pawl/internal/disk"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Skipper is a test that can end early.
type Skipper interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// Missing skips a test for want of something. In CI, which must have everything, it fails.
func Missing(t Skipper, what any) {
	if os.Getenv("CI") != "" {
		t.Fatal("missing in CI: ", what)
	}
	t.Skip("missing: ", what)
}

// Must ends a test at an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Root is the folder of the checkout. It goes by where the test runs, since -trimpath leaves no path in the program.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	for Must(tb, err); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	tb.Fatal("the test runs outside the checkout")
	return ""
}

// Env is an environment with no key and none of the user's git configuration.
func Env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@localhost",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0", // A race shows even in a process that is later killed, and no exit takes a second.
	}
}

// Sh runs a shell script in a folder, and returns its trimmed output.
func Sh(tb testing.TB, dir, script string) string {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, Env()
	output, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Dir returns a new folder that holds the files.
func Dir(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	Must(tb, err)
	tb.Cleanup(func() { Must(tb, disk.RemoveAll(dir)) })
	Must(tb, disk.WriteFiles(dir, files))
	return dir
}

// Repo returns a new repository with the files in one commit.
func Repo(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir := Dir(tb, files)
	Sh(tb, dir, "git init -q -b main && git add -A && git commit -q --allow-empty -m first")
	return dir
}

// Ledger returns a new ledger that tells the time by now.
func Ledger(tb testing.TB, now func() time.Time) *ledger.Ledger {
	tb.Helper()
	l, err := ledger.OpenFile(tb.Context(), filepath.Join(tb.TempDir(), "ledger.db"), now)
	Must(tb, err)
	tb.Cleanup(func() { Must(tb, l.Close()) })
	return l
}

// Begin starts a run of a loop in a ledger.
func Begin(tb testing.TB, l *ledger.Ledger, repo, loop string) (run.ID, *ledger.RunWriter) {
	tb.Helper()
	id := run.NewID()
	journal, err := l.Begin(tb.Context(), run.Run{ID: id, Repo: repo, Loop: loop})
	Must(tb, err)
	return id, journal
}

// Soak reports whether tests are to run at their full size, as `make soak` has them.
func Soak() bool { return os.Getenv("PAWL_TEST_SOAK") != "" }
