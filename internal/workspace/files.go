package workspace

import (
	"context"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// Files returns the files of a commit, with no checkout.
func Files(ctx context.Context, store *git.Store, commit run.Commit) (toolchain.Files, error) {
	tree, err := store.Tree(ctx, commit)
	return toolchain.Files{Paths: tree.Paths(), Read: func(path string) (string, error) {
		if _, ok := tree[path]; !ok {
			return "", nil
		}
		return store.ReadText(ctx, commit, path)
	}}, err
}
