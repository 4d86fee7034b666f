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

// Lookup returns the commit that each of some revisions names, and an empty one for each that names none here.
func (r *Repo) Lookup(ctx context.Context, revisions ...run.Commit) ([]run.Commit, error) {
	return r.git.lookup(ctx, revisions)
}

func (r runner) lookup(ctx context.Context, revisions []run.Commit) ([]run.Commit, error) {
	var asked strings.Builder
	for _, revision := range revisions {
		asked.WriteString(string(revision) + "\n")
	}
	// A partial clone must not ask its remote.
	offline := r.with("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	out, err := offline.feed(ctx, asked.String(), "cat-file", "--batch-check=%(objectname) %(objecttype)")
	commits := make([]run.Commit, len(revisions))
	for i, line := range strings.Split(out, "\n") {
		if name, isCommit := strings.CutSuffix(line, " commit"); isCommit && i < len(commits) {
			commits[i] = run.Commit(name)
		}
	}
	return commits, err
}

// FirstCommit returns the commit with which the history of HEAD begins, as far as the clone has that history.
func (r *Repo) FirstCommit(ctx context.Context) (run.Commit, error) {
	out, err := r.git.run(ctx, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
	return run.Commit(out), err
}

// Stamp tells this git directory from any other, whatever becomes of its history, while it stays on one file system.
// It is empty for one that was made without a template.
func (r *Repo) Stamp() string {
	// A new directory may get the inode of one that was removed, so the time at which git made this file counts too.
	made, err := os.Stat(filepath.Join(r.commonDir, "description"))
	var dir unix.Stat_t
	if err != nil || unix.Stat(r.commonDir, &dir) != nil {
		return ""
	}
	return fmt.Sprint(dir.Ino, "-", made.ModTime().UnixNano())
}

// OtherHas reports whether another repository than this one is at a path, and has one of some commits.
// The path may lack the ending .git, as a key does.
func (r *Repo) OtherHas(ctx context.Context, path string, commits ...run.Commit) bool {
	if len(commits) == 0 {
		return false
	}
	for _, dir := range []string{filepath.Join(path, ".git"), path, path + ".git"} {
		if dir, err := filepath.EvalSymlinks(dir); err != nil || dir == r.commonDir {
			continue
		}
		found, _ := r.git.with("GIT_DIR="+dir).lookup(ctx, commits) // It has none if it is no repository.
		if slices.Max(found) != "" {
			return true
		}
	}
	return false
}
