package git

import (
	"context"
	"time"

	"pawl/internal/run"
)

// patchTime dates the commits of this file, so that the same arguments always give the same commit.
var patchTime = time.Unix(946684800, 0)

// Apply makes a commit on top of parent that has some patches applied, in order.
func (s *Store) Apply(ctx context.Context, parent run.Commit, patches ...string) (run.Commit, error) {
	tree, err := s.git.withTempIndex(ctx, parent, func(git runner) (string, error) {
		for _, patch := range patches {
			if _, err := git.runWithInput(ctx, patch, "apply", "--cached", "--allow-empty", "--whitespace=nowarn"); err != nil {
				return "", err
			}
		}
		return git.run(ctx, "write-tree")
	})
	if err != nil {
		return "", err
	}
	return s.git.dated(patchTime).commitTree(ctx, tree, parent, "A patch")
}

// WithoutHistory makes a commit that has the files of another, and no parent.
func (s *Store) WithoutHistory(ctx context.Context, commit run.Commit) (run.Commit, error) {
	out, err := s.git.dated(patchTime).run(ctx,
		"commit-tree", "--no-gpg-sign", "-m", "Initial commit", string(commit)+"^{tree}")
	return run.Commit(out), err
}
