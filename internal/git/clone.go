package git

import (
	"context"
	"os"
	"path/filepath"

	"pawl/internal/run"
)

// A machine that serves a repository by its URL has no user's clone, so Pawl manages a clone of its own there.

// InitClone creates an empty clone of a URL in a directory that Pawl owns. It keeps a clone that already exists.
func InitClone(ctx context.Context, dir, remoteURL string, environ []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	git := runner{dir: dir, env: environ}
	if _, err := git.run(ctx, "init", "--quiet", "--template="); err != nil {
		return err
	}
	if _, err := git.run(ctx, "config", "remote.origin.url", remoteURL); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ownCloneMark), nil, 0o600)
}

// ownCloneMark is a file that only the clones of [InitClone] have.
const ownCloneMark = ".git/pawl-clone"

// IsOwnClone reports whether a directory is a clone that [InitClone] has completed.
func IsOwnClone(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ownCloneMark))
	return err == nil
}

// ForceCheckout checks out a commit in a clone that [InitClone] created. Nothing else may be changing the clone.
func (r *Repo) ForceCheckout(ctx context.Context, commit run.Commit) error {
	if head, _ := r.Resolve(ctx, "HEAD"); head == commit {
		return nil
	}
	// Any lock was left by a process that was killed here.
	for _, lock := range []string{"index.lock", "HEAD.lock", "refs/heads/main.lock"} {
		if err := os.RemoveAll(filepath.Join(r.commonDir, lock)); err != nil {
			return err
		}
	}
	git := r.git.withEnv("GIT_LFS_SKIP_SMUDGE=1")
	if _, err := git.run(ctx, "checkout", "--quiet", "--force", "-B", "main", string(commit)); err != nil {
		return err
	}
	r.fetchTags(ctx)
	// Nothing else collects garbage in this clone, and each fetch and push adds to it. The threshold is git's default.
	// If the collection fails, the next call tries again.
	collector := r.git.withConfig("gc.auto", "6700").withConfig("gc.autoDetach", "false")
	_, _ = collector.run(ctx, "gc", "--auto", "--quiet")
	return nil
}

// fetchTags makes the clone's tags those of the remote. If that fails, checkouts have the tags of the last fetch.
func (r *Repo) fetchTags(ctx context.Context) {
	_, _ = r.runRemote(ctx, r.git, "fetch", "--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules",
		"--refmap=", "--", r.remote, "+refs/tags/*:refs/tags/*")
}
