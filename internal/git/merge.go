package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"pawl/internal/run"
)

// Merge returns a commit on top of base that has head merged in, or none if they conflict.
func (s *Store) Merge(ctx context.Context, base, head run.Commit) (run.Commit, error) {
	tree, err := s.git.run(ctx, "merge-tree", "--write-tree", string(base), string(head))
	if answeredNo(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("trying the merge, which takes git 2.38 or later: %w", err)
	}
	return commitTree(ctx, s.git, tree, base, "A trial merge")
}

// Size counts the lines that a change adds and removes. plain is false if it has a binary file, a link or a submodule.
func (s *Store) Size(ctx context.Context, from, to run.Commit) (lines int, plain bool, err error) {
	entries, err := s.git.run(ctx, "diff-tree", "-r", "--raw", "--numstat", "--no-renames", string(from), string(to), "--")
	plain = true
	for entry := range strings.Lines(entries) {
		fields := strings.Fields(strings.TrimPrefix(entry, ":"))
		for _, field := range fields[:2] {
			if entry[0] == ':' {
				plain = plain && (Entry{Mode: field}.IsFile() || field == "000000")
				continue
			}
			n, err := strconv.Atoi(field)
			lines, plain = lines+n, plain && err == nil
		}
	}
	return lines, plain, err
}

// Ancestors lists up to n commits that come before one on its own line, the nearest first.
func (s *Store) Ancestors(ctx context.Context, commit run.Commit, n int) (ancestors []run.Commit, err error) {
	out, err := s.git.run(ctx, "rev-list", "--first-parent", "--skip=1", fmt.Sprint("--max-count=", n), string(commit), "--")
	for id := range strings.FieldsSeq(out) {
		ancestors = append(ancestors, run.Commit(id))
	}
	return ancestors, err
}
