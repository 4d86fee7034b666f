package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/disk"
	"pawl/internal/run"
)

// rawBytes outranks any .gitattributes: bytes are stored as they are, and no filter runs.
const rawBytes = "* -text -eol -filter -ident -working-tree-encoding\n"

// Store is Pawl's own bare repository. It copies what it needs from the user's,
// so that nothing done there can take objects from under a run.
type Store struct {
	dir string
	git runner

	mu    sync.Mutex
	trees map[run.Commit]Tree
}

// OpenStore returns the store in dir. It is made by the first [Store.Import].
func OpenStore(dir string) *Store {
	return &Store{dir: dir, trees: map[run.Commit]Tree{}, git: runner{env: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_DIR=" + dir,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_LITERAL_PATHSPECS=1",
	}}}
}

func (s *Store) objects() string { return filepath.Join(s.dir, "objects") }

// formatConfig starts the configuration of a repository that holds the store's objects.
func formatConfig(format string) string {
	if format == "sha1" {
		return "[core]\n\trepositoryformatversion = 0\n"
	}
	return "[extensions]\n\tobjectformat = " + format + "\n[core]\n\trepositoryformatversion = 1\n"
}

func (s *Store) create(format string) error {
	if err := errors.Join(
		os.MkdirAll(filepath.Join(s.dir, "refs"), 0o700),
		os.MkdirAll(s.objects(), 0o700),
		disk.WriteFiles(s.dir, map[string]string{
			// Unless told to, git does not flush loose objects, and the ledger will point at them.
			"config":          formatConfig(format) + "\tfsync = loose-object,reference\n\tfsyncMethod = batch\n[checkout]\n\tworkers = 0\n",
			"info/attributes": rawBytes,
		}),
	); err != nil {
		return err
	}
	// Last, since it marks the store as made.
	return disk.WriteFiles(s.dir, map[string]string{"HEAD": "ref: refs/heads/none\n"})
}

// Import copies a commit and its history from the user's repository.
func (s *Store) Import(ctx context.Context, from *Repo, commit run.Commit) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.dir, "import.lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	_, err := os.Stat(filepath.Join(s.dir, "HEAD"))
	known := err == nil
	if known && s.Has(ctx, commit) {
		return nil
	} else if !known {
		if err := s.create(from.format); err != nil {
			return err
		}
	}
	into := s.git
	if from.partial {
		// This diff has git fetch, in one go, the files of the commit that the clone lacks.
		empty, err := from.git.emptyTree(ctx)
		if err != nil {
			return err
		}
		if _, err := from.git.run(ctx, "diff-tree", "-r", "--shortstat", empty, string(commit)); err != nil {
			return err
		}
		// Older files stay missing. Marked like this, that is no fault when the store is compacted.
		into.indexOptions = []string{"--promisor"}
		if _, err := s.git.run(ctx, "config", "remote.partial.promisor", "true"); err != nil {
			return err
		}
	}
	const lastImport = "refs/imported"
	revisions := []string{string(commit)}
	if known && !from.partial {
		if last, err := s.git.run(ctx, "rev-parse", "--verify", "--quiet", lastImport); err == nil {
			if _, shared := from.Resolve(ctx, last); shared {
				revisions = append(revisions, "^"+last)
			}
		}
	}
	if err := errors.Join(s.copyShallow(from), disk.CheckRoom(s.dir, 0)); err != nil {
		return err
	}
	if err := copyObjects(ctx, from.git, into, revisions...); err != nil {
		return err
	}
	if len(revisions) > 1 && !s.Has(ctx, commit) {
		// It is older than the last import, and beyond the history that that one brought.
		if err := copyObjects(ctx, from.git, into, string(commit)); err != nil {
			return err
		}
	}
	return s.setRef(ctx, lastImport, commit)
}

// Has reports whether the store has a commit.
func (s *Store) Has(ctx context.Context, commit run.Commit) bool {
	_, err := s.git.run(ctx, "cat-file", "-e", string(commit))
	return err == nil
}

// copyShallow adds the places where a shallow clone's history ends to the store's own.
func (s *Store) copyShallow(from *Repo) error {
	theirs, err := os.ReadFile(filepath.Join(from.commonDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	ends := strings.Fields(string(theirs) + "\n" + s.shallow())
	slices.Sort(ends)
	next := filepath.Join(s.dir, "shallow.new")
	if err := os.WriteFile(next, []byte(strings.Join(slices.Compact(ends), "\n")+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(next, filepath.Join(s.dir, "shallow"))
}

func (s *Store) shallow() string {
	ends, _ := os.ReadFile(filepath.Join(s.dir, "shallow")) // Most stores have none.
	return string(ends)
}
