package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/disk"
	"pawl/internal/run"
)

// lastImportRef points to the commit that was imported last. The next import omits the history of that commit.
const lastImportRef = "refs/imported"

// Import copies a commit and its history from the user's repository. It creates the store if necessary.
func (s *Store) Import(ctx context.Context, from *Repo, commit run.Commit) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.dir, "import.lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	var exclude []run.Commit
	switch {
	case !storeExists(s.dir):
		if err := createStore(s.dir, from.objectFormat); err != nil {
			return err
		}
	case s.Has(ctx, commit):
		return nil
	case !from.partial:
		exclude = sharedLastImport(ctx, s.git, from)
	}
	if from.partial {
		if err := preparePartialImport(ctx, s.git, from, commit); err != nil {
			return err
		}
	}
	if err := errors.Join(mergeShallow(s.dir, from.commonDir), disk.CheckSpace(s.dir, 0)); err != nil {
		return err
	}
	objects := transfer{from: from.git, to: s.git, promisor: from.partial}
	if err := objects.copy(ctx, commit, exclude...); err != nil {
		return err
	}
	if len(exclude) > 0 && !s.Has(ctx, commit) {
		// The commit is an ancestor of the last import, but the clone was too shallow to include it then.
		if err := objects.copy(ctx, commit); err != nil {
			return err
		}
	}
	return s.setRef(ctx, lastImportRef, string(commit))
}

// FetchAndImport is like [Store.Import], but first fetches the commit from the remote if neither repository has it.
func (s *Store) FetchAndImport(ctx context.Context, from *Repo, commit run.Commit) error {
	if _, ok := from.Resolve(ctx, string(commit)); !ok && !s.Has(ctx, commit) {
		if err := from.fetchObjects(ctx, string(commit)); err != nil {
			return err
		}
	}
	return s.Import(ctx, from, commit)
}

// sharedLastImport returns the commit that the store imported last, if there is one and the repository also has it.
func sharedLastImport(ctx context.Context, store runner, from *Repo) []run.Commit {
	last, err := store.run(ctx, "rev-parse", "--verify", "--quiet", lastImportRef)
	if err != nil {
		return nil
	}
	if _, ok := from.Resolve(ctx, last); !ok {
		return nil
	}
	return []run.Commit{run.Commit(last)}
}

// preparePartialImport makes a partial clone download the files of a commit, and lets the store accept that the files
// of older commits are missing.
func preparePartialImport(ctx context.Context, store runner, from *Repo, commit run.Commit) error {
	empty, err := from.git.emptyTree(ctx)
	if err != nil {
		return err
	}
	// This diff makes git fetch all of the commit's missing files in one request.
	if _, err := from.git.run(ctx, "diff-tree", "-r", "--shortstat", empty, string(commit)); err != nil {
		return err
	}
	// With a promisor remote, missing objects are not an error when the store is compacted.
	_, err = store.run(ctx, "config", "remote.partial.promisor", "true")
	return err
}

// mergeShallow adds the commits at which the history of a shallow clone ends to the store's list of such commits.
func mergeShallow(storeDir, cloneGitDir string) error {
	cloneShallow, err := os.ReadFile(filepath.Join(cloneGitDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	commits := strings.Fields(string(cloneShallow) + "\n" + readShallow(storeDir))
	slices.Sort(commits)
	draft := filepath.Join(storeDir, "shallow.new")
	if err := os.WriteFile(draft, []byte(joinLines(slices.Compact(commits))), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(storeDir, "shallow"))
}

// readShallow returns the commits at which the store's history ends, one on each line.
func readShallow(storeDir string) string {
	commits, _ := os.ReadFile(filepath.Join(storeDir, "shallow")) // Most stores do not have the file.
	return string(commits)
}
