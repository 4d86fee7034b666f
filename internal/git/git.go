// Package git drives the git program on three kinds of repository.
//
// A [Repo] is the user's. It is read, and gains objects and a branch, or pushes one; its
// files, index, HEAD and stash are never written. A [Store] is Pawl's own copy
// of the objects that runs need. A [Checkout] is a folder of files whose git
// directory lies elsewhere, out of reach of the commands that run in it.
//
// Nothing that a command leaves in a checkout is ever run: git gets no hooks,
// no filters, none of the user's configuration, and enters no nested repository.
package git

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"pawl/internal/crash"
	"pawl/internal/text"
)

// timeout bounds every git command, even one that a planted pipe makes wait.
const timeout = 20 * time.Minute

var identity = []string{
	"GIT_AUTHOR_NAME=Pawl", "GIT_AUTHOR_EMAIL=pawl@localhost",
	"GIT_COMMITTER_NAME=Pawl", "GIT_COMMITTER_EMAIL=pawl@localhost",
}

// runner runs git in one folder with one environment.
type runner struct {
	dir string
	env []string
	// settings are options of the form "-c KEY=VALUE".
	settings []string
	// indexOptions apply to the packs that the repository takes in.
	indexOptions []string
	// unpackLimit is the number of objects from which they are kept as a pack, and not one by one.
	unpackLimit uint32
}

func (r runner) with(env ...string) runner {
	return runner{dir: r.dir, env: slices.Concat(r.env, env)}
}

func (r runner) configured(key, value string) runner {
	r.settings = slices.Concat(r.settings, []string{"-c", key + "=" + value})
	return r
}

// stream runs git with the given input and output.
func (r runner) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	always := []string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(always, r.settings, args)...)
	stderr := text.NewClipper(2000)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.dir, slices.Concat(r.env, identity), stdin, stdout, stderr
	// With no terminal, neither git nor ssh can stop to ask for a password.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	defer tieToThisProcess(cmd)()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) } // Git then removes its lock files.
	cmd.WaitDelay = time.Second
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	default:
		return fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
}

// feed runs git on some input, and returns its output without the last newline.
func (r runner) feed(ctx context.Context, input string, args ...string) (string, error) {
	var out bytes.Buffer
	err := r.stream(ctx, strings.NewReader(input), &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (r runner) run(ctx context.Context, args ...string) (string, error) {
	return r.feed(ctx, "", args...)
}

// list runs git and splits its output at NUL bytes.
func (r runner) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.run(ctx, args...)
	return split(out), err
}

func split(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

func join(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

// answeredNo reports whether git exited with status 1, which is its word for "none found".
func answeredNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// copyObjects copies what revisions reach from one repository to another. Unlike a fetch,
// it runs no hook, moves no ref, and does not mind a shallow or partial clone.
func copyObjects(ctx context.Context, from, to runner, revisions ...string) error {
	defer crash.Point("objects copied")
	r, w := io.Pipe()
	packed := make(chan error)
	go func() {
		input := strings.NewReader(strings.Join(revisions, "\n") + "\n")
		err := from.stream(ctx, input, w, "pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset", "--missing=allow-promisor")
		packed <- errors.Join(err, w.Close())
	}()
	err := to.receive(ctx, r)
	return errors.Join(r.Close(), <-packed, err)
}

// receive adds the objects of a pack to the repository.
func (r runner) receive(ctx context.Context, pack io.Reader) error {
	// A pack starts with a signature, a version and the number of its objects, in four bytes each.
	buffered := bufio.NewReader(pack)
	if header, err := buffered.Peek(12); err == nil && binary.BigEndian.Uint32(header[8:]) < r.unpackLimit {
		// Git flushes a pack by default, but not single objects.
		flushed := r.configured("core.fsync", "loose-object").configured("core.fsyncMethod", "batch")
		return flushed.stream(ctx, buffered, io.Discard, "unpack-objects", "-q")
	}
	return r.stream(ctx, buffered, io.Discard, append([]string{"index-pack", "--stdin"}, r.indexOptions...)...)
}

// Version returns the version of the git program, as it prints it.
func Version(ctx context.Context) (string, error) {
	out, err := runner{}.run(ctx, "version")
	return strings.TrimPrefix(out, "git version "), err
}
