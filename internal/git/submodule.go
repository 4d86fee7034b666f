package git

import (
	"context"
	"path"
	"path/filepath"

	"pawl/internal/run"
)

// ImportSubmodules copies the submodules of a commit, including nested submodules, from the user's working tree.
// It returns the commit of each submodule by path, and the paths of the submodules that the user does not have.
func (s *Store) ImportSubmodules(
	ctx context.Context, from *Repo, commit run.Commit,
) (found map[string]run.Commit, missing []string, err error) {
	importer := submoduleImporter{store: s, userGit: from.git, found: map[string]run.Commit{}}
	if err := importer.importAll(ctx, commit, ""); err != nil {
		return nil, nil, err
	}
	return importer.found, importer.missing, nil
}

// submoduleImporter collects the results of [Store.ImportSubmodules].
type submoduleImporter struct {
	store   *Store
	userGit runner
	found   map[string]run.Commit
	missing []string
}

// importAll imports the submodules of a commit that is checked out at dir, relative to the top of the working tree.
func (im *submoduleImporter) importAll(ctx context.Context, parent run.Commit, dir string) error {
	tree, err := im.store.Tree(ctx, parent)
	if err != nil {
		return err
	}
	for name, entry := range tree {
		if !entry.IsSubmodule() {
			continue
		}
		subdir := path.Join(dir, name)
		commit := run.Commit(entry.Object)
		objects := transfer{from: im.userGit.in(filepath.Join(im.userGit.dir, subdir)), to: im.store.git}
		if !im.store.Has(ctx, commit) && objects.copy(ctx, commit) != nil {
			im.missing = append(im.missing, subdir)
			continue
		}
		im.found[subdir] = commit
		if err := im.importAll(ctx, commit, subdir); err != nil {
			return err
		}
	}
	return nil
}
