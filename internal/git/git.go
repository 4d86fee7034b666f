// Package git runs the git program on three kinds of repository.
//
// A [Repo] is the user's repository. Pawl reads it, adds objects and branches to it, and pushes from it, but never
// writes its files, index, HEAD or stash.
//
// A [Store] is Pawl's own bare repository, with a copy of the objects that runs need. It returns small types for
// particular jobs: a [Diff] describes a change, a [Search] looks through a commit, and a [LeakScanner] finds
// credentials.
//
// A [Checkout] is a directory in which an agent's commands run. Its real git directory is elsewhere, where those
// commands cannot reach it. Nothing that a command leaves in a checkout is ever executed: git runs there without
// hooks, the user's filters or the user's configuration, and enters no nested repository.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// commandTimeout limits every git command, so that even a named pipe left by an agent cannot block Pawl forever.
	commandTimeout = 20 * time.Minute
	// maxStderr is the number of bytes of git's standard error that an error message includes.
	maxStderr = 2000
)

// These variables make Pawl the author and the committer of a commit.
var (
	authorEnv    = []string{"GIT_AUTHOR_NAME=Pawl", "GIT_AUTHOR_EMAIL=pawl@localhost"}
	committerEnv = []string{"GIT_COMMITTER_NAME=Pawl", "GIT_COMMITTER_EMAIL=pawl@localhost"}
)

// safeConfig keeps every git command from running other programs, splitting the index, or starting maintenance.
var safeConfig = []string{
	"-c", "core.hooksPath=/dev/null",
	"-c", "core.fsmonitor=false",
	"-c", "core.splitIndex=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
}

// Version returns the version of the git program, such as "2.47.1".
func Version(ctx context.Context) (string, error) {
	out, err := runner{}.run(ctx, "version")
	return strings.TrimPrefix(out, "git version "), err
}

// runner runs git in one directory with one environment.
type runner struct {
	dir string
	env []string
	// config contains options of the form "-c KEY=VALUE".
	config []string
	// asUser leaves the author and the committer to the environment and the configuration. By default both are Pawl.
	asUser bool
}

// getenv returns the value of one of the runner's environment variables.
func (r runner) getenv(name string) string {
	for _, variable := range slices.Backward(r.env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// withGitDir returns a runner for a git directory that has the objects of a store.
func (r runner) withGitDir(dir string, store *Store) runner {
	return r.withEnv("GIT_DIR="+dir, "GIT_OBJECT_DIRECTORY="+store.objectDir())
}

// writingTo returns a runner that has the objects of a store in place of its own, and flushes those that it adds.
func (r runner) writingTo(store *Store) runner {
	return r.withEnv("GIT_OBJECT_DIRECTORY="+store.objectDir()).withConfig("core.fsync", "loose-object")
}

// dated returns a runner whose commits have a given date.
func (r runner) dated(at time.Time) runner {
	date := fmt.Sprintf("@%d +0000", at.Unix())
	return r.withEnv("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
}

// withEnv returns a runner with additional environment variables.
func (r runner) withEnv(env ...string) runner {
	r.env = slices.Concat(r.env, env)
	return r
}

// withConfig returns a runner with an additional configuration setting.
func (r runner) withConfig(key, value string) runner {
	r.config = slices.Concat(r.config, []string{"-c", key + "=" + value})
	return r
}

// in returns a runner for another directory.
func (r runner) in(dir string) runner {
	r.dir = dir
	return r
}

// stream runs git with the given standard input and output.
func (r runner) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	stderr := text.NewHeadTailBuffer(maxStderr)
	cmd := exec.CommandContext(ctx, "git", slices.Concat(safeConfig, r.config, args)...)
	cmd.Dir = r.dir
	cmd.Env = r.env
	if !r.asUser {
		cmd.Env = slices.Concat(r.env, authorEnv, committerEnv)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	// A new session has no terminal, so neither git nor ssh can stop to ask for a password.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Unlike SIGKILL, SIGTERM lets git remove its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	release := killWithParent(cmd)
	defer release()

	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	default:
		return fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
}

// runWithInput runs git with some standard input, and returns its output without the final newline.
func (r runner) runWithInput(ctx context.Context, input string, args ...string) (string, error) {
	var out bytes.Buffer
	err := r.stream(ctx, strings.NewReader(input), &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// run runs git, and returns its output without the final newline.
func (r runner) run(ctx context.Context, args ...string) (string, error) {
	return r.runWithInput(ctx, "", args...)
}

// list runs git and splits its output at NUL bytes.
func (r runner) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.run(ctx, args...)
	return splitNUL(out), err
}

// withTempIndex calls fn with a runner whose index is a temporary file that contains a commit.
// It returns the results of fn.
func (r runner) withTempIndex(ctx context.Context, commit run.Commit, fn func(runner) (string, error)) (string, error) {
	dir, err := os.MkdirTemp("", "pawl-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	git := r.withEnv("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
	if _, err := git.run(ctx, "read-tree", "--no-sparse-checkout", string(commit)); err != nil {
		return "", err
	}
	return fn(git)
}

// emptyTree returns the ID of the empty tree, which depends on the repository's hash function.
func (r runner) emptyTree(ctx context.Context) (string, error) {
	return r.run(ctx, "hash-object", "-t", "tree", "--stdin")
}

// commitTree makes a commit. It never signs the commit, because a signer may ask for a passphrase that nobody is there
// to enter.
func (r runner) commitTree(ctx context.Context, tree string, parent run.Commit, message string) (run.Commit, error) {
	out, err := r.runWithInput(ctx, message+"\n", "commit-tree", "--no-gpg-sign", "-p", string(parent), tree)
	return run.Commit(out), err
}

// descends reports whether commit is ancestor or one of its descendants.
func (r runner) descends(ctx context.Context, commit, ancestor run.Commit) bool {
	_, err := r.run(ctx, "merge-base", "--is-ancestor", string(ancestor), string(commit))
	return err == nil
}

// isNoMatch reports whether git exited with status 1, which many commands use for "nothing found".
func isNoMatch(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// joinNUL returns input for git's -z option, with a NUL byte after each item.
func joinNUL(items []string) string { return terminate(items, "\x00") }

// splitNUL splits the output of git's -z option.
func splitNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// joinLines returns input for git, with a newline after each item.
func joinLines[S ~string](items []S) string { return terminate(items, "\n") }

func terminate[S ~string](items []S, terminator string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(string(item))
		out.WriteString(terminator)
	}
	return out.String()
}

// parseCommits parses commit IDs that are separated by white space.
func parseCommits(out string) []run.Commit {
	var commits []run.Commit
	for id := range strings.FieldsSeq(out) {
		commits = append(commits, run.Commit(id))
	}
	return commits
}

// revisionRange returns the revisions that select the history of a commit, without the history of the excluded commits.
func revisionRange(commit run.Commit, exclude ...run.Commit) []string {
	revisions := []string{string(commit)}
	for _, other := range exclude {
		revisions = append(revisions, "^"+string(other))
	}
	return revisions
}
