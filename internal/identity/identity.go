// Package identity gives a repository the key under which Pawl stores its runs, its spend and its files.
//
// A repository's location is the URL of its origin or, if it has no origin, its path. A URL on the network identifies a
// repository. A path does not: the repository may move away, and another may take its place. So for each path, the
// registry records commits by which to recognize the repository later. Nothing is written to the repository itself.
package identity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/git"
	"pawl/internal/run"
)

// entry records that a repository has been at a location. It is stored, so its JSON names never change.
type entry struct {
	Key      string `json:"key"`
	Location string `json:"place"`
	// Commits are the repository's first commit and its last known HEAD. Either is enough to recognize the repository.
	Commits []run.Commit `json:"commits,omitempty"`
	// GitDirID recognizes the repository even after all of its history has been rewritten. See [git.Repo.GitDirID].
	GitDirID string `json:"stamp,omitempty"`
}

// isLocal reports whether the entry's location is a path.
func (e entry) isLocal() bool { return filepath.IsAbs(e.Location) }

func (e entry) equal(other entry) bool {
	return e.Key == other.Key && e.Location == other.Location && e.GitDirID == other.GitDirID &&
		slices.Equal(e.Commits, other.Commits)
}

// Registry is a file that records which repository has been at which location. Many processes may use it at once.
type Registry struct {
	// File is the path of the registry, which need not exist. Nothing is written until its directory exists.
	File string
	// Runs returns runs from the ledger, newest first. It is called only for a new location, to find the repositories
	// that are missing from the file.
	Runs func(context.Context) ([]run.Run, error)
}

// Key returns the key of a repository, and records the repository's current location.
// The repository's Key field must still be the location, as [git.Open] set it.
func (r Registry) Key(ctx context.Context, repo *git.Repo) (string, error) {
	if _, err := os.Stat(filepath.Dir(r.File)); errors.Is(err, fs.ErrNotExist) {
		return repo.Key, nil
	}
	// Commands must also work on a full or read-only disk. If locking or writing fails, the next command finds the
	// same key and tries again.
	lock := flock.New(r.File + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	defer lock.Close()

	stored, err := r.read()
	if err != nil {
		return "", err
	}
	resolver := resolver{repo: repo, runs: r.Runs, entries: slices.Clone(stored)}
	key, err := resolver.resolve(ctx)
	if err != nil {
		return "", err
	}
	if lock.Locked() && !slices.EqualFunc(stored, resolver.entries, entry.equal) {
		_ = r.write(resolver.entries)
	}
	return key, nil
}

// Paths returns the paths at which the repository identified by key has been, the latest first.
func (r Registry) Paths(key string) []string {
	entries, _ := r.read() // Key reports a damaged file.
	var paths []string
	for _, e := range slices.Backward(entries) {
		if e.Key == key && e.isLocal() {
			paths = append(paths, e.Location)
		}
	}
	return paths
}

// Keys returns the key of each repository that has been seen on this machine, sorted.
func (r Registry) Keys() []string {
	entries, _ := r.read() // Key reports a damaged file.
	var keys []string
	for _, e := range entries {
		keys = append(keys, e.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (r Registry) read() ([]entry, error) {
	data, err := os.ReadFile(r.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, r.unreadableError(err)
	}
	var entries []entry
	if err := json.Unmarshal(data, &entries); err != nil {
		return nil, r.unreadableError(err)
	}
	return entries, nil
}

func (r Registry) unreadableError(cause error) error {
	return fmt.Errorf("%s, which says which repository is where, cannot be read: %w\n"+
		"Restore it, or remove it to have it made again from the ledger", r.File, cause)
}

// write replaces the file atomically, so that a crash leaves either the old entries or the new entries.
func (r Registry) write(entries []entry) error {
	draft, err := os.OpenFile(r.File+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(draft).Encode(entries), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), r.File)
}
