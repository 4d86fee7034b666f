package git

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/run"
)

// This file has the methods with which Pawl learns whether a change has been merged.

// MainlineTips returns the tips of the branches that changes are merged into, as far as this clone knows. Those are the
// remote's default branch, and the local and remote-tracking forms of the given branch, or of main and master if branch
// is empty. If none of them exists, the result is HEAD, unless HEAD is a branch that Pawl delivered.
func (r *Repo) MainlineTips(ctx context.Context, branch string) []run.Commit {
	args := []string{"for-each-ref", "--format=%(objectname)", "refs/remotes/" + r.remote + "/HEAD"}
	for _, name := range []string{cmp.Or(branch, "main"), cmp.Or(branch, "master")} {
		args = append(args, branchRefs(r.remote, name)...)
	}
	out, _ := r.git.run(ctx, args...) // After an error, the caller only learns less.
	if tips := parseCommits(out); len(tips) > 0 {
		return tips
	}
	head, err := r.Head(ctx)
	if err != nil || strings.HasPrefix(head.Name, BranchPrefix) {
		return nil
	}
	return []run.Commit{head.Commit}
}

// LogEntry is a commit and its message.
type LogEntry struct {
	Commit  run.Commit
	Message string
}

// LogSince lists the commits in the history of tip that were made at or after a time, newest first.
func (r *Repo) LogSince(ctx context.Context, tip run.Commit, t time.Time) ([]LogEntry, error) {
	since := fmt.Sprintf("--since=@%d", t.Unix())
	entries, err := r.git.list(ctx, "log", "-z", "--no-show-signature", "--format=%H%n%B", since, string(tip), "--")
	var log []LogEntry
	for _, entry := range entries {
		commit, message, _ := strings.Cut(entry, "\n")
		log = append(log, LogEntry{Commit: run.Commit(commit), Message: message})
	}
	return log, err
}

// EquivalentCommit returns the commit in the history of tip that makes the same change as the given commit, as a squash
// or a cherry-pick does. It returns "" if there is none.
func (r *Repo) EquivalentCommit(ctx context.Context, tip, commit run.Commit) run.Commit {
	// An error usually means that the repository does not have the commit any more.
	out, _ := r.git.run(ctx,
		"rev-list", "--cherry-mark", "--right-only", "--no-merges", string(commit)+"..."+string(tip), "--")
	for line := range strings.Lines(out) {
		if equivalent, ok := strings.CutPrefix(line, "="); ok {
			return run.Commit(strings.TrimSpace(equivalent))
		}
	}
	return ""
}

// Descends reports whether commit is ancestor or one of its descendants.
func (r *Repo) Descends(ctx context.Context, commit, ancestor run.Commit) bool {
	return r.git.descends(ctx, commit, ancestor)
}
