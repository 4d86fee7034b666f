package git

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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

// HistoryEntry is one commit of a history.
type HistoryEntry struct {
	Commit  run.Commit
	Parents []run.Commit
	// Date is when the commit was made.
	Date    time.Time
	Message string
}

// History lists up to n commits from the history of tip, without the history of the excluded commits. The newest come
// first, and no commit comes before its children.
func (s *Store) History(ctx context.Context, tip run.Commit, n int, exclude ...run.Commit) ([]HistoryEntry, error) {
	args := []string{
		"log", "-z", "--date-order", "--encoding=UTF-8", "--format=%ct %H %P%n%B", fmt.Sprint("--max-count=", n),
	}
	entries, err := s.git.list(ctx, slices.Concat(args, revisionRange(tip, exclude...), []string{"--"})...)
	history := make([]HistoryEntry, 0, len(entries))
	for _, entry := range entries {
		header, message, _ := strings.Cut(entry, "\n")
		date, ids, _ := strings.Cut(header, " ")
		seconds, _ := strconv.ParseInt(date, 10, 64) // A commit with a broken date counts as very old.
		if commits := parseCommits(ids); len(commits) > 0 {
			history = append(history, HistoryEntry{commits[0], commits[1:], time.Unix(seconds, 0).UTC(), message})
		}
	}
	return history, err
}
