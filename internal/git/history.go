package git

import (
	"context"
	"fmt"

	"pawl/internal/run"
)

// Log describes the commits after from, up to and including to, oldest first.
func (s *Store) Log(ctx context.Context, from, to run.Commit) (string, error) {
	revisions := fmt.Sprintf("%s..%s", from, to)
	return s.git.run(ctx, "log", "--reverse", "--format=%s", "--stat=100", "--no-renames", revisions, "--")
}

// Message returns the message of a commit.
func (s *Store) Message(ctx context.Context, commit run.Commit) (string, error) {
	return s.git.run(ctx, "log", "-1", "--format=%B", string(commit), "--")
}

// Ancestors returns up to n first-parent ancestors of a commit, the nearest first.
func (s *Store) Ancestors(ctx context.Context, commit run.Commit, n int) ([]run.Commit, error) {
	out, err := s.git.run(ctx,
		"rev-list", "--first-parent", "--skip=1", fmt.Sprint("--max-count=", n), string(commit), "--")
	return parseCommits(out), err
}

// Parents returns the parents of a commit, in order.
func (s *Store) Parents(ctx context.Context, commit run.Commit) ([]run.Commit, error) {
	out, err := s.git.run(ctx, "rev-parse", string(commit)+"^@")
	return parseCommits(out), err
}

// MergeBase returns the nearest common ancestor of two commits, or "" if the store has none.
func (s *Store) MergeBase(ctx context.Context, a, b run.Commit) run.Commit {
	return s.git.mergeBase(ctx, a, b)
}

// Descends reports whether commit is ancestor or one of its descendants.
func (s *Store) Descends(ctx context.Context, commit, ancestor run.Commit) bool {
	return s.git.descends(ctx, commit, ancestor)
}
