// Package identity gives a repository the key under which Pawl keeps its runs, its spend and its files.
//
// A repository's place is the address of its origin or, without one, its path. An address on the network identifies a
// repository. A path does not: the repository may move away, and another may take its place. So for each path, the
// registry notes commits by which to know the repository again. Nothing is written to the repository itself.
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

// Entry says that the repository with a key has been at a place. It is stored, so its JSON names never change.
type Entry struct {
	Key   string `json:"key"`
	Place string `json:"place"`
	// Commits are the repository's first commit and its last known HEAD. Either is enough to know it by.
	Commits []run.Commit `json:"commits,omitempty"`
	// Stamp is that of its git directory, by which it is known after all its history has been rewritten.
	Stamp string `json:"stamp,omitempty"`
}

func (e Entry) isLocal() bool { return filepath.IsAbs(e.Place) }

// Registry is the entries in a file. Many processes may use it at once.
type Registry struct {
	// File need not exist. Until its folder does, nothing is written.
	File string
	// Runs returns runs from the ledger, newest first. It is asked only about a place that is new, and tells of
	// repositories that the file lacks.
	Runs func(context.Context) ([]run.Run, error)
}

// Key returns the key of a repository whose Key field is still its place, and notes that it is there.
func (r Registry) Key(ctx context.Context, repo *git.Repo) (string, error) {
	if _, err := os.Stat(filepath.Dir(r.File)); errors.Is(err, fs.ErrNotExist) {
		return repo.Key, nil
	}
	lock := flock.New(r.File + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err == nil {
		defer lock.Close()
	} else if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	entries, err := r.read()
	if err != nil {
		return "", err
	}
	key, updated, err := r.identify(ctx, repo, slices.Clone(entries))
	if err == nil && lock.Locked() && !slices.EqualFunc(entries, updated, sameEntry) {
		// Commands must work on a full or read-only disk too. The next command comes to the same key, and tries again.
		_ = r.write(updated)
	}
	return key, err
}

// Places returns the paths at which the repository with a key has been, the latest first.
func (r Registry) Places(key string) (paths []string) {
	entries, _ := r.read() // Key reports a damaged file.
	for _, e := range slices.Backward(entries) {
		if e.Key == key && e.isLocal() {
			paths = append(paths, e.Place)
		}
	}
	return paths
}

func sameEntry(a, b Entry) bool {
	return a.Key == b.Key && a.Place == b.Place && a.Stamp == b.Stamp && slices.Equal(a.Commits, b.Commits)
}

// identify returns the key of a repository, and the entries with those for its present place and its folder.
func (r Registry) identify(ctx context.Context, repo *git.Repo, entries []Entry) (string, []Entry, error) {
	key, entries, err := r.identifyPlace(ctx, repo, entries)
	if err == nil && repo.Key != repo.Main && slices.ContainsFunc(entries, func(e Entry) bool { return e.Key == key }) {
		entries = withClone(entries, Entry{Key: key, Place: repo.Main, Stamp: repo.Stamp()})
	}
	return key, entries, err
}

// withClone returns the entries with one for the folder of a clone, so that the clone keeps its key when its origin is
// renamed or removed. That entry has no commits, because every fork has the same ones.
func withClone(entries []Entry, clone Entry) []Entry {
	atPlace := func(e Entry) bool { return e.Place == clone.Place }
	isClone := func(e Entry) bool { return atPlace(e) && e.Key == clone.Key && e.Stamp == clone.Stamp }
	if i := slices.IndexFunc(entries, atPlace); clone.Stamp == "" || i >= 0 && isClone(entries[i]) {
		return entries
	}
	// A folder that is cloned afresh for each job must not add an entry each time.
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return isClone(e) || atPlace(e) && len(e.Commits) == 0 })
	// The first entry that matches a repository gives it its key.
	if i := slices.IndexFunc(entries, atPlace); i >= 0 {
		return slices.Insert(entries, i, clone)
	}
	return append(entries, clone)
}

// identifyPlace returns the key of a repository, and the entries with one for its present place.
func (r Registry) identifyPlace(ctx context.Context, repo *git.Repo, entries []Entry) (string, []Entry, error) {
	here := Entry{Key: repo.Key, Place: repo.Key}
	atPlace := func(e Entry) bool { return e.Place == here.Place }
	if i := slices.IndexFunc(entries, atPlace); i >= 0 && !here.isLocal() {
		return entries[i].Key, entries, nil
	}
	seen, err := look(ctx, repo, entries)
	if err != nil {
		return "", nil, err
	}
	for i, e := range entries {
		// A shallow clone may have none of the commits of the folder that is its origin.
		if atPlace(e) && (seen.has(e) || repo.OtherHas(ctx, e.Place, e.Commits...)) {
			// A clone of the folder at this place says nothing about that folder.
			if e.Place == repo.Main || seen.stamp == e.Stamp {
				entries[i], err = seen.describe(ctx, repo, e)
			}
			return e.Key, entries, err
		}
	}

	runs, err := r.Runs(ctx)
	if err != nil {
		return here.Key, entries, nil //nolint:nilerr // No run can start without the ledger, and its own error says more.
	}
	known := len(entries)
	entries = append(entries, unlisted(runs, entries)...)
	movedHere := func(e Entry) bool { return seen.has(e) && hasLeft(ctx, repo, e, entries) }
	if i := slices.IndexFunc(entries[known:], atPlace); i >= 0 {
		// The ledger has no sure evidence against this repository, and a wrong doubt would start its caps from zero.
		entries = slices.Delete(entries, known+i, known+i+1)
	} else if seen, err = look(ctx, repo, entries); err != nil {
		return "", nil, err
	} else if i := slices.IndexFunc(entries, movedHere); i >= 0 {
		here.Key = entries[i].Key
	} else if slices.ContainsFunc(entries, func(e Entry) bool { return e.Key == here.Key }) {
		here.Key += "@" + seen.head.Short()
	}

	if here.isLocal() && seen.head == "" {
		return here.Key, entries, nil // There is nothing to know it by yet, and it can have no run.
	} else if here.isLocal() {
		here, err = seen.describe(ctx, repo, here)
	}
	return here.Key, append(entries, here), err
}

// hasLeft reports whether the repository of an entry has left its place for that of repo, which has its commits.
// If it has not, repo is a copy or a fork, and starts afresh.
func hasLeft(ctx context.Context, repo *git.Repo, e Entry, entries []Entry) bool {
	if !filepath.IsAbs(repo.Key) && e.Place != repo.Main {
		return false // Only a repository that is given an origin where it stands goes from a path to an address.
	}
	if isSameFolder(e.Place, repo.Key) {
		return true
	}
	// The numbers of pull requests mean nothing at another address, so a key gets only one.
	return !slices.ContainsFunc(entries, func(other Entry) bool {
		secondAddress := !other.isLocal() && !filepath.IsAbs(repo.Key)
		return other.Key == e.Key && (secondAddress || repo.OtherHas(ctx, other.Place, other.Commits...))
	})
}

func isSameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// unlisted returns entries for the repositories of runs that have none. Their key is the place where the runs began.
func unlisted(runs []run.Run, entries []Entry) (missing []Entry) {
	const enough = 20
	for _, r := range runs {
		same := func(e Entry) bool { return e.Key == r.Repo }
		if slices.ContainsFunc(entries, same) {
			continue
		}
		i := slices.IndexFunc(missing, same)
		if i < 0 {
			i, missing = len(missing), append(missing, Entry{Key: r.Repo, Place: r.Repo})
		}
		if e := &missing[i]; e.isLocal() && r.Base != "" && len(e.Commits) < enough && !slices.Contains(e.Commits, r.Base) {
			e.Commits = append(e.Commits, r.Base)
		}
	}
	return missing
}

// sight is what a repository has of the commits of some entries.
type sight struct {
	head    run.Commit
	stamp   string
	commits []run.Commit
}

func look(ctx context.Context, repo *git.Repo, entries []Entry) (sight, error) {
	asked := []run.Commit{"HEAD"}
	for _, e := range entries {
		asked = append(asked, e.Commits...)
	}
	found, err := repo.Lookup(ctx, asked...)
	return sight{head: found[0], stamp: repo.Stamp(), commits: found[1:]}, err
}

func (s sight) has(e Entry) bool {
	return s.stamp != "" && s.stamp == e.Stamp || slices.ContainsFunc(e.Commits, s.hasCommit)
}

func (s sight) hasCommit(commit run.Commit) bool { return slices.Contains(s.commits, commit) }

// describe returns an entry with what the repository can now be known by.
func (s sight) describe(ctx context.Context, repo *git.Repo, e Entry) (Entry, error) {
	if s.head == "" {
		return e, nil
	}
	e.Stamp = s.stamp
	// Finding the first commit takes a walk over all of the history.
	if len(e.Commits) == 2 && s.hasCommit(e.Commits[0]) {
		e.Commits = []run.Commit{e.Commits[0], s.head}
		return e, nil
	}
	first, err := repo.FirstCommit(ctx)
	e.Commits = []run.Commit{first, s.head}
	return e, err
}

func (r Registry) read() (entries []Entry, err error) {
	data, err := os.ReadFile(r.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(data, &entries)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, which says which repository is where, cannot be read: %w\n"+
			"Restore it, or remove it to have it made again from the ledger", r.File, err)
	}
	return entries, nil
}

// write replaces the file in one step, so that a crash leaves either the old entries or the new.
func (r Registry) write(entries []Entry) error {
	draft, err := os.OpenFile(r.File+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(draft).Encode(entries), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), r.File)
}
