package workspace

import (
	"context"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// Files returns the files of a commit without checking it out. A file that does not exist reads as empty.
func Files(ctx context.Context, store *git.Store, commit run.Commit) (toolchain.Files, error) {
	tree, err := store.Tree(ctx, commit)
	read := func(path string) (string, error) {
		if _, ok := tree[path]; !ok {
			return "", nil
		}
		return store.ReadText(ctx, commit, path)
	}
	return toolchain.Files{Paths: tree.Paths(), Read: read}, err
}
