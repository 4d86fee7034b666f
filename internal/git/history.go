package git

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"pawl/internal/run"
)

// Changed lists the files that differ between two commits.
func (s *Store) Changed(ctx context.Context, from, to run.Commit) ([]string, error) {
	if from == to {
		return nil, nil
	}
	return s.git.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", string(from), string(to), "--")
}

// Diff writes the change between two commits in the form that `git apply` takes. See also [Store.Redact].
func (s *Store) Diff(ctx context.Context, w io.Writer, from, to run.Commit) error {
	return s.redacting().stream(ctx, nil, w, "diff-tree", "-p", "--binary", string(from), string(to), "--")
}

// ReadableDiff returns the change between two commits as text, whatever the files hold: one NUL must not hide a script from its reader.
func (s *Store) ReadableDiff(ctx context.Context, from, to run.Commit) (string, error) {
	var diff strings.Builder
	err := s.redacting().stream(ctx, nil, &diff, "diff-tree", "-p", "--text", string(from), string(to), "--")
	return strings.ReplaceAll(strings.ToValidUTF8(diff.String(), "\uFFFD"), "\x00", "\uFFFD"), err
}

// Log describes the commits after from, up to and including to, oldest first.
func (s *Store) Log(ctx context.Context, from, to run.Commit) (string, error) {
	return s.git.run(ctx, "log", "--reverse", "--format=%s", "--stat=100", "--no-renames", fmt.Sprintf("%s..%s", from, to), "--")
}

// Descends reports whether a commit is, or comes after, another.
func (s *Store) Descends(ctx context.Context, commit, from run.Commit) bool {
	return s.git.descends(ctx, commit, from)
}

// Descends reports whether a commit is, or comes after, another.
func (r *Repo) Descends(ctx context.Context, commit, from run.Commit) bool {
	return r.git.descends(ctx, commit, from)
}

func (r runner) descends(ctx context.Context, commit, from run.Commit) bool {
	_, err := r.run(ctx, "merge-base", "--is-ancestor", string(from), string(commit))
	return err == nil
}

// Squash makes one commit on top of parent that has the files of another. The same arguments give the same commit.
func (s *Store) Squash(ctx context.Context, parent, files run.Commit, message string, at time.Time) (run.Commit, error) {
	date := fmt.Sprintf("@%d +0000", at.Unix())
	return commitTree(ctx, s.git.with("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date), string(files)+"^{tree}", parent, message)
}

// between returns the revisions that name the history of a commit, without that of some others.
func between(commit run.Commit, others []run.Commit) []string {
	revisions := []string{string(commit)}
	for _, other := range others {
		revisions = append(revisions, "^"+string(other))
	}
	return revisions
}
