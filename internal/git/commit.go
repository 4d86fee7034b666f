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
	commit, conflicts, err := s.MergeWithMarkers(ctx, base, head)
	if conflicts != nil {
		return "", err
	}
	return commit, err
}

// MergeWithMarkers is like [Store.Merge], but leaves git's markers in the files that conflict, and lists those files.
func (s *Store) MergeWithMarkers(
	ctx context.Context, base, head run.Commit,
) (commit run.Commit, conflicts []string, err error) {
	// With --stdin, a conflict is not an error, and the first field is 1 for a clean merge.
	out, err := s.git.runWithInput(ctx, string(base)+" "+string(head)+"\n",
		"merge-tree", "--stdin", "--name-only", "--no-messages")
	fields := strings.Split(strings.TrimRight(out, "\x00"), "\x00")
	if err != nil || len(fields) < 2 {
		return "", nil, fmt.Errorf("trying the merge, which requires git 2.39 or later: %w", err)
	}
	if fields[0] != "1" {
		conflicts = fields[2:]
	}
	commit, err = s.git.commitTree(ctx, fields[1], base, "A trial merge")
	return commit, conflicts, err
}

// IsUpdateOf reports whether head has exactly the changes of an earlier head of the same branch, on a newer commit of
// the target. That is what a forge's "Update branch" button makes, by a merge or by a rebase.
func (s *Store) IsUpdateOf(ctx context.Context, head, earlier, target run.Commit) bool {
	// This finds the newest commit of the target that head has, even if head has been merged since.
	fork := target
	ahead, err := s.git.run(ctx, "rev-list", "--first-parent", string(target), "^"+string(head), "--")
	if commits := parseCommits(ahead); len(commits) > 0 {
		parents, _ := s.Ancestors(ctx, commits[len(commits)-1], 1) // Without a parent, the branches are unrelated.
		fork = append(parents, head)[0]
	}
	if fork == head {
		fork = s.forkOfFastForward(ctx, head, earlier)
	}
	if err != nil || fork == head || s.Descends(ctx, earlier, fork) || s.Descends(ctx, fork, earlier) {
		return false
	}
	expected, err := s.Merge(ctx, fork, earlier)
	if expected == "" || err != nil {
		return false
	}
	differing, err := s.Compare(expected, head).Files(ctx)
	return err == nil && len(differing) == 0
}

// forkOfFastForward returns where the target would have been if head, which the target has been fast-forwarded to,
// were an update of earlier. It returns head if there is no such commit.
func (s *Store) forkOfFastForward(ctx context.Context, head, earlier run.Commit) run.Commit {
	if parents, _ := s.Parents(ctx, head); len(parents) == 2 { // An error shows again below.
		return parents[1]
	}
	rebased, err := s.git.run(ctx, "rev-list", "--no-merges", string(earlier), "^"+string(head), "--")
	n := len(parseCommits(rebased))
	if err != nil || n == 0 {
		return head
	}
	if ancestors, err := s.Ancestors(ctx, head, n); err == nil && len(ancestors) == n {
		return ancestors[n-1]
	}
	return head
}
