package git

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// Pack returns a pack of the objects in a commit's history that are not in the history of any known commit.
func (s *Store) Pack(ctx context.Context, commit run.Commit, known ...run.Commit) ([]byte, error) {
	var pack bytes.Buffer
	revisions := strings.NewReader(joinLines(revisionRange(commit, known...)))
	err := s.git.stream(ctx, revisions, &pack, "pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset")
	return pack.Bytes(), err
}

// Unpack adds the objects of a pack to the store.
func (s *Store) Unpack(ctx context.Context, pack []byte) error {
	return s.git.stream(ctx, bytes.NewReader(pack), io.Discard, "index-pack", "--stdin")
}

// writePack writes the history of a commit, without the history of the excluded commits, to an object directory.
func writePack(ctx context.Context, git runner, objectDir string, commit run.Commit, exclude ...run.Commit) error {
	packDir := filepath.Join(objectDir, "pack")
	if err := os.MkdirAll(packDir, 0o700); err != nil {
		return err
	}
	// With no window, git reuses the existing deltas and spends no time on finding new ones.
	_, err := git.runWithInput(ctx, joinLines(revisionRange(commit, exclude...)),
		"pack-objects", "--revs", "--quiet", "--non-empty", "--window=0", "--delta-base-offset",
		"--missing=allow-promisor", filepath.Join(packDir, "pack"))
	return err
}

// transfer copies objects from one repository to another. Unlike a fetch, it runs no hook, moves no ref, and works with
// shallow and partial clones.
type transfer struct {
	from, to runner
	// unpackLimit makes a transfer of fewer objects than this store loose objects instead of a pack.
	unpackLimit uint32
	// promisor marks the pack as coming from a partial clone, so that objects which it refers to may be missing.
	promisor bool
}

// copy copies the history of a commit, without the history of the excluded commits.
func (t transfer) copy(ctx context.Context, commit run.Commit, exclude ...run.Commit) error {
	return t.copyRevisions(ctx, revisionRange(commit, exclude...))
}

// copyRevisions copies the objects that some revisions select.
func (t transfer) copyRevisions(ctx context.Context, revisions []string) error {
	defer crash.Point("objects copied")
	r, w := io.Pipe()
	packErr := make(chan error)
	go func() {
		err := t.from.stream(ctx, strings.NewReader(joinLines(revisions)), w,
			"pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset", "--missing=allow-promisor")
		packErr <- errors.Join(err, w.Close())
	}()
	receiveErr := t.receive(ctx, r)
	closeErr := r.Close() // This ends the sender if the receiver has stopped early.
	return errors.Join(closeErr, <-packErr, receiveErr)
}

// receive adds the objects of a pack to the target repository.
func (t transfer) receive(ctx context.Context, pack io.Reader) error {
	// A pack starts with a signature, a version and the number of its objects, in four bytes each.
	buffered := bufio.NewReader(pack)
	if header, err := buffered.Peek(12); err == nil && binary.BigEndian.Uint32(header[8:]) < t.unpackLimit {
		// By default, git flushes packs to disk but not loose objects.
		git := t.to.withConfig("core.fsync", "loose-object").withConfig("core.fsyncMethod", "batch")
		return git.stream(ctx, buffered, io.Discard, "unpack-objects", "-q")
	}
	args := []string{"index-pack", "--stdin"}
	if t.promisor {
		args = append(args, "--promisor")
	}
	return t.to.stream(ctx, buffered, io.Discard, args...)
}
