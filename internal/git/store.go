package git

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// rawBytes outranks any .gitattributes: bytes are stored as they are, and no filter runs.
const rawBytes = "* -text -eol -filter -ident -working-tree-encoding\n"

// Store is Pawl's own bare repository. It copies what it needs from the user's,
// so that nothing done there can take objects from under a run.
type Store struct {
	dir    string
	format string
	git    runner
	trees  map[run.Commit]Tree
}

// OpenStore returns the store in dir. It is made by the first [Store.Import].
func OpenStore(dir string) *Store {
	return &Store{dir: dir, trees: map[run.Commit]Tree{}, git: runner{env: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_DIR=" + dir,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_LITERAL_PATHSPECS=1",
	}}}
}

// Objects is the folder that a checkout's own git commands must be able to read.
func (s *Store) Objects() string { return filepath.Join(s.dir, "objects") }

// formatConfig starts the configuration of a repository that holds the store's objects.
func (s *Store) formatConfig() string {
	if s.format == "sha1" {
		return "[core]\n\trepositoryformatversion = 0\n"
	}
	return "[extensions]\n\tobjectformat = " + s.format + "\n[core]\n\trepositoryformatversion = 1\n"
}

func (s *Store) create() error {
	if _, err := os.Stat(filepath.Join(s.dir, "HEAD")); err == nil {
		return nil
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(s.dir, "refs"), 0o700),
		os.MkdirAll(s.Objects(), 0o700),
		disk.WriteFiles(s.dir, map[string]string{
			// Unless told to, git does not flush loose objects, and the ledger will point at them.
			"config":          s.formatConfig() + "\tfsync = loose-object,reference\n\tfsyncMethod = batch\n[checkout]\n\tworkers = 0\n",
			"info/attributes": rawBytes,
		}),
		// Last, since it marks the store as made.
		disk.WriteFiles(s.dir, map[string]string{"HEAD": "ref: refs/heads/none\n"}))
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
	s.format = from.format
	if err := s.create(); err != nil {
		return err
	}
	if s.has(ctx, commit) {
		return nil
	}
	if from.partial {
		// This diff has git fetch, in one go, the files of the commit that the clone lacks.
		empty, err := from.git.run(ctx, "hash-object", "-t", "tree", "--stdin")
		if err != nil {
			return err
		}
		if _, err := from.git.run(ctx, "diff-tree", "-r", "--shortstat", empty, string(commit)); err != nil {
			return err
		}
	}
	const lastImport = "refs/imported"
	revisions := []string{string(commit)}
	if last, err := s.git.run(ctx, "rev-parse", "--verify", "--quiet", lastImport); err == nil && !from.partial {
		if _, shared := from.resolve(ctx, last); shared {
			revisions = append(revisions, "^"+last)
		}
	}
	if err := errors.Join(s.copyShallow(from), disk.CheckRoom(s.dir, 0)); err != nil {
		return err
	}
	if err := copyObjects(ctx, from.git, s.git, revisions...); err != nil {
		return err
	}
	if !s.has(ctx, commit) {
		// It is older than the last import, and beyond the history that that one brought.
		if err := copyObjects(ctx, from.git, s.git, string(commit)); err != nil {
			return err
		}
	}
	_, err := s.git.run(ctx, "update-ref", lastImport, string(commit))
	return err
}

func (s *Store) has(ctx context.Context, commit run.Commit) bool {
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

// Keep holds a commit and its history in the store for a run.
func (s *Store) Keep(ctx context.Context, id run.ID, commit run.Commit) error {
	_, err := s.git.run(ctx, "update-ref", "refs/runs/"+string(id), string(commit))
	return err
}

// Changed lists the files that differ between two commits.
func (s *Store) Changed(ctx context.Context, from, to run.Commit) ([]string, error) {
	if from == to {
		return nil, nil
	}
	return s.git.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", string(from), string(to), "--")
}

// Diff writes the change between two commits in the form that `git apply` takes.
func (s *Store) Diff(ctx context.Context, w io.Writer, from, to run.Commit) error {
	return s.git.stream(ctx, nil, w, "diff-tree", "-p", "--binary", string(from), string(to), "--")
}

// Log describes the commits after from, up to and including to, oldest first.
func (s *Store) Log(ctx context.Context, from, to run.Commit) (string, error) {
	return s.git.run(ctx, "log", "--reverse", "--format=%s", "--stat=100", "--no-renames", fmt.Sprintf("%s..%s", from, to), "--")
}

// Occurring returns those of the values that some file of a commit holds.
func (s *Store) Occurring(ctx context.Context, commit run.Commit, values []string) ([]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	out, err := s.git.feed(ctx, strings.Join(values, "\n")+"\n", "grep", "--text", "-F", "-o", "-h", "-f", "-", string(commit), "--")
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !strings.Contains(out, value) }), nil
}

// Squash makes one commit on top of parent that has the files of another.
func (s *Store) Squash(ctx context.Context, parent, files run.Commit, message string) (run.Commit, error) {
	return commitTree(ctx, s.git, string(files)+"^{tree}", parent, message)
}
