package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"pawl/internal/run"
)

// This file has the methods with which package identity recognizes a repository that has moved.

// Lookup resolves each revision to a commit. The result is "" for a revision that is not a commit of the repository.
// The returned slice has one element for each revision, even with an error.
func (r *Repo) Lookup(ctx context.Context, revisions ...run.Commit) ([]run.Commit, error) {
	return lookup(ctx, r.git, revisions)
}

func lookup(ctx context.Context, git runner, revisions []run.Commit) ([]run.Commit, error) {
	// A partial clone must not ask its remote for the commits.
	offline := git.withEnv("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	out, err := offline.runWithInput(ctx, joinLines(revisions), "cat-file", "--batch-check=%(objectname) %(objecttype)")
	commits := make([]run.Commit, len(revisions))
	for i, line := range strings.Split(out, "\n") {
		if id, isCommit := strings.CutSuffix(line, " commit"); isCommit && i < len(commits) {
			commits[i] = run.Commit(id)
		}
	}
	return commits, err
}

// FirstCommit returns the oldest first-parent ancestor of HEAD that the clone has.
func (r *Repo) FirstCommit(ctx context.Context) (run.Commit, error) {
	out, err := r.git.run(ctx, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
	return run.Commit(out), err
}

// GitDirID returns an ID that distinguishes the repository's git directory from every other. The ID survives rewriting
// the history, and moving the directory within one file system. It is empty if git created the directory without a
// template.
func (r *Repo) GitDirID() string {
	// A new directory may reuse the inode of a removed directory, so the ID includes the time of a file that git writes
	// only once.
	description, err := os.Stat(filepath.Join(r.commonDir, "description"))
	if err != nil {
		return ""
	}
	var dir unix.Stat_t
	if err := unix.Stat(r.commonDir, &dir); err != nil {
		return ""
	}
	return fmt.Sprint(dir.Ino, "-", description.ModTime().UnixNano())
}

// OtherRepoHasAny reports whether there is a repository other than r at a path, and that repository has any of the
// commits. The path may omit the suffix .git, as a repository's key does.
func (r *Repo) OtherRepoHasAny(ctx context.Context, path string, commits ...run.Commit) bool {
	if len(commits) == 0 {
		return false
	}
	for _, gitDir := range []string{filepath.Join(path, ".git"), path, path + ".git"} {
		if resolved, err := filepath.EvalSymlinks(gitDir); err != nil || resolved == r.commonDir {
			continue
		}
		// An error means that the directory is not a repository, so it has none of the commits.
		found, _ := lookup(ctx, r.git.withEnv("GIT_DIR="+gitDir), commits)
		if slices.ContainsFunc(found, func(commit run.Commit) bool { return commit != "" }) {
			return true
		}
	}
	return false
}
