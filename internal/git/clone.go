package git

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"pawl/internal/run"
)

// This file is what machines need to work on one repository, and on one run.

// Pack returns the objects of a commit's history that none of some others has.
func (s *Store) Pack(ctx context.Context, commit run.Commit, known ...run.Commit) ([]byte, error) {
	var pack bytes.Buffer
	revisions := strings.NewReader(strings.Join(between(commit, known), "\n") + "\n")
	err := s.git.stream(ctx, revisions, &pack, "pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset")
	return pack.Bytes(), err
}

// Unpack adds the objects of a pack.
func (s *Store) Unpack(ctx context.Context, pack []byte) error {
	return s.git.stream(ctx, bytes.NewReader(pack), io.Discard, "index-pack", "--stdin")
}

// Obtain is [Store.Import] of a commit that the clone may have to ask its remote for.
func (s *Store) Obtain(ctx context.Context, from *Repo, commit run.Commit) error {
	if _, have := from.Resolve(ctx, string(commit)); !have && !s.Has(ctx, commit) {
		if err := from.download(ctx, string(commit)); err != nil {
			return err
		}
	}
	return s.Import(ctx, from, commit)
}

// InitClone makes an empty clone of an address in a folder of Pawl's own, unless there is one.
func InitClone(ctx context.Context, dir, address string, environ []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	git := runner{dir: dir, env: environ}
	_, err := git.run(ctx, "init", "--quiet", "--template=")
	if err == nil {
		_, err = git.run(ctx, "config", "remote.origin.url", address)
	}
	return err
}

// Advance checks a commit out in such a clone, which nothing else may be changing.
func (r *Repo) Advance(ctx context.Context, commit run.Commit) error {
	if head, _ := r.Resolve(ctx, "HEAD"); head == commit {
		return nil
	}
	// A process that was killed here has left its locks.
	if err := errors.Join(os.RemoveAll(r.commonDir+"/index.lock"), os.RemoveAll(r.commonDir+"/HEAD.lock"), os.RemoveAll(r.commonDir+"/refs/heads/main.lock")); err != nil {
		return err
	}
	_, err := r.git.with("GIT_LFS_SKIP_SMUDGE=1").run(ctx, "checkout", "--quiet", "--force", "-B", "main", string(commit))
	if err == nil {
		// Nobody else tidies this clone, and each fetch and push adds to it. If this fails, the next time tries again.
		_, _ = r.git.configured("gc.auto", "6700").configured("gc.autoDetach", "false").run(ctx, "gc", "--auto", "--quiet")
	}
	return err
}

// KeyOf returns what identifies the repository at an address.
func KeyOf(address string) string { return originKey(address, "/") }
