package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"pawl/internal/disk"
	"pawl/internal/run"
)

const (
	// rawAttributes overrides every .gitattributes file, so that bytes are stored as they are and no filter runs.
	rawAttributes = "* -text -eol -filter -ident -working-tree-encoding\n"
	// storeConfig follows the format settings in the store's configuration. By default git does not flush loose
	// objects to disk, but they must be durable before the ledger refers to them.
	storeConfig = "\tfsync = loose-object,reference\n\tfsyncMethod = batch\n[checkout]\n\tworkers = 0\n"
	// scratchDir is the directory of the store for temporary files.
	scratchDir = "scratch"
)

// Store is Pawl's own bare repository. It copies the objects that it needs from the user's repository, so that nothing
// that the user does there can remove objects that a run depends on.
type Store struct {
	dir string
	git runner

	mu sync.Mutex
	// trees caches the results of [Store.Tree].
	trees map[run.Commit]Tree
}

// OpenStore returns the store in dir. The first call to [Store.Import] creates the store on disk.
func OpenStore(dir string) *Store {
	env := []string{
		"PATH=" + os.Getenv("PATH"),
		"LC_ALL=C",
		"GIT_DIR=" + dir,
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ATTR_NOSYSTEM=1",
		"GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_LITERAL_PATHSPECS=1",
	}
	return &Store{dir: dir, git: runner{env: env}, trees: map[run.Commit]Tree{}}
}

// Has reports whether the store has a commit.
func (s *Store) Has(ctx context.Context, commit run.Commit) bool {
	_, err := s.git.run(ctx, "cat-file", "-e", string(commit))
	return err == nil
}

func (s *Store) objectDir() string { return filepath.Join(s.dir, "objects") }

// storeExists reports whether [createStore] has completed in dir.
func storeExists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "HEAD"))
	return err == nil
}

// createStore writes an empty bare repository.
func createStore(dir, objectFormat string) error {
	err := errors.Join(
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		os.MkdirAll(filepath.Join(dir, "objects"), 0o700),
		disk.WriteFiles(dir, map[string]string{
			"config":          formatConfig(objectFormat) + storeConfig,
			"info/attributes": rawAttributes,
		}),
	)
	if err != nil {
		return err
	}
	// HEAD is written last, because it marks the store as complete.
	return disk.WriteFiles(dir, map[string]string{"HEAD": "ref: refs/heads/none\n"})
}

// objectFormatOf returns the object format of the repository that has a commit.
func objectFormatOf(commit run.Commit) string {
	if len(commit) == sha256.Size*2 {
		return "sha256"
	}
	return "sha1"
}

// formatConfig returns the start of the configuration of a repository with the given object format.
// It ends inside the core section.
func formatConfig(objectFormat string) string {
	if objectFormat == "sha1" {
		return "[core]\n\trepositoryformatversion = 0\n"
	}
	return "[extensions]\n\tobjectformat = " + objectFormat + "\n[core]\n\trepositoryformatversion = 1\n"
}

// newScratchPath returns an unused path for a temporary directory in a store.
// If the process dies before it removes the directory, [Store.Compact] removes it.
func newScratchPath(storeDir string) string {
	return filepath.Join(storeDir, scratchDir, string(run.NewID()))
}
