package git

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/run"
)

// CommitFiles makes a commit on top of parent in which the given files are replaced. A zero [Entry] removes its file.
func (s *Store) CommitFiles(ctx context.Context, parent run.Commit, files Tree, message string) (run.Commit, error) {
	nullObject := strings.Repeat("0", len(parent))
	var removals, additions []string
	for path, entry := range files {
		if entry == (Entry{}) {
			removals = append(removals, Entry{Mode: "0", Object: nullObject}.indexInfo(path))
		} else {
			additions = append(additions, entry.indexInfo(path))
		}
	}
	updates := joinNUL(append(removals, additions...))
	tree, err := s.git.withTempIndex(ctx, parent, func(git runner) (string, error) {
		if _, err := git.runWithInput(ctx, updates, "update-index", "-z", "--index-info"); err != nil {
			return "", err
		}
		return git.run(ctx, "write-tree")
	})
	if err != nil {
		return "", err
	}
	return s.git.commitTree(ctx, tree, parent, message)
}

// Squash makes one commit on top of parent that has the files of content. The same arguments always give the same
// commit.
func (s *Store) Squash(
	ctx context.Context, parent, content run.Commit, message string, at time.Time,
) (run.Commit, error) {
	return s.git.dated(at).commitTree(ctx, string(content)+"^{tree}", parent, message)
}

// Merge makes a commit on top of base that has the changes of head merged in. It returns "" if the merge conflicts.
func (s *Store) Merge(ctx context.Context, base, head run.Commit) (run.Commit, error) {
	tree, err := s.git.run(ctx, "merge-tree", "--write-tree", string(base), string(head))
	if isNoMatch(err) {
		return "", nil // For merge-tree, status 1 means a conflict.
	}
	if err != nil {
		return "", fmt.Errorf("trying the merge, which requires git 2.38 or later: %w", err)
	}
	return s.git.commitTree(ctx, tree, base, "A trial merge")
}
