// Package testenv provides the fixtures that tests in several packages share: directories, repositories, ledgers and
// servers.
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

// Skipper is the part of a test that [Missing] needs.
type Skipper interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// Missing skips a test because something that it needs is not installed.
// In CI, where everything must be installed, Missing fails the test instead.
func Missing(t Skipper, what any) {
	if os.Getenv("CI") != "" {
		t.Fatal("missing in CI: ", what)
	}
	t.Skip("missing: ", what)
}

// Integration marks a test that starts a server or another agent, compiles a program, or runs Pawl very many times.
// Under -short such a test is skipped, unless PAWL_TEST_ALL or CI is set.
func Integration(tb testing.TB) {
	tb.Helper()
	if testing.Short() && os.Getenv("PAWL_TEST_ALL") == "" && os.Getenv("CI") == "" {
		tb.Skip("an integration test: `make test-all` runs it")
	}
}

// Must fails the test at once if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Root returns the top directory of Pawl's source tree. It searches upward from the working directory, because
// -trimpath removes source paths from the test binary.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	Must(tb, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	tb.Fatal("the test runs outside the source tree")
	return ""
}

// Env returns an environment that has no API key and none of the user's git configuration.
func Env() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test",
		"GIT_AUTHOR_EMAIL=test@localhost",
		"GIT_COMMITTER_NAME=Test",
		"GIT_COMMITTER_EMAIL=test@localhost",
		// Halting reports a data race even in a process that the test later kills.
		// By default, the race detector also makes every process sleep for a second when it exits.
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
}

// Sh runs a shell script in a directory, and returns its trimmed output. The test fails if any command fails.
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

// Dir returns a new temporary directory that contains the files.
func Dir(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	Must(tb, err)
	tb.Cleanup(func() { Must(tb, disk.RemoveAll(dir)) })
	Must(tb, disk.WriteFiles(dir, files))
	return dir
}

// Repo returns the directory of a new git repository that has the files in one commit.
func Repo(tb testing.TB, files map[string]string) string {
	tb.Helper()
	dir := Dir(tb, files)
	Sh(tb, dir, "git init -q -b main && git add -A && git commit -q --allow-empty -m first")
	return dir
}

// Ledger returns a new SQLite ledger that uses now as its clock.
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
	writer, err := l.Begin(tb.Context(), run.Run{ID: id, Repo: repo, Loop: loop})
	Must(tb, err)
	return id, writer
}

// Soak reports whether tests should run at their full size, which `make soak` requests.
func Soak() bool { return os.Getenv("PAWL_TEST_SOAK") != "" }
