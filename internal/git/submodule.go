package git

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"

	"pawl/internal/run"
)

// ImportSubmodules copies the files of a commit's submodules, nested ones too,
// from where the user has them checked out. It returns the commit of each by
// path, and the paths of those that the user does not have.
func (s *Store) ImportSubmodules(ctx context.Context, from *Repo, commit run.Commit) (found map[string]run.Commit, missing []string, err error) {
	return s.importSubmodules(ctx, from.git, commit, "")
}

func (s *Store) importSubmodules(ctx context.Context, user runner, commit run.Commit, prefix string) (found map[string]run.Commit, missing []string, err error) {
	tree, err := s.Tree(ctx, commit)
	if err != nil {
		return nil, nil, err
	}
	found = map[string]run.Commit{}
	for name, entry := range tree {
		if !entry.IsSubmodule() {
			continue
		}
		name, commit := path.Join(prefix, name), run.Commit(entry.Object)
		module := runner{dir: filepath.Join(user.dir, name), env: user.env}
		if !s.Has(ctx, commit) && copyObjects(ctx, module, s.git, entry.Object) != nil {
			missing = append(missing, name)
			continue
		}
		inner, innerMissing, err := s.importSubmodules(ctx, user, commit, name)
		if err != nil {
			return nil, nil, err
		}
		found[name], missing = commit, append(missing, innerMissing...)
		maps.Copy(found, inner)
	}
	return found, missing, nil
}

// Export writes a commit's files into a folder.
func (s *Store) Export(ctx context.Context, commit run.Commit, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	git := runner{dir: dir, env: s.git.env}.with("GIT_WORK_TREE=" + dir)
	_, err := git.withIndex(ctx, commit, func(git runner) (string, error) { return git.run(ctx, "checkout-index", "--all", "--force") })
	return err
}
