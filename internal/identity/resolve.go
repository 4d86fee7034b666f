package identity

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/git"
	"pawl/internal/run"
)

// maxLedgerCommits is the number of base commits that an entry gets when it is reconstructed from the ledger.
const maxLedgerCommits = 20

// resolver finds the key of one repository, and updates a copy of the registry's entries as it does so.
type resolver struct {
	repo    *git.Repo
	runs    func(context.Context) ([]run.Run, error)
	entries []entry
}

// location returns the current location of the repository.
func (r *resolver) location() string { return r.repo.Key }

// resolve returns the repository's key. It adds entries for the repository's location and, if that is the URL or path
// of an origin, for the clone's own directory.
func (r *resolver) resolve(ctx context.Context) (string, error) {
	key, err := r.resolveLocation(ctx)
	if err != nil {
		return "", err
	}
	if hasOrigin := r.location() != r.repo.Main; hasOrigin && hasKey(r.entries, key) {
		r.entries = withClone(r.entries, entry{Key: key, Location: r.repo.Main, GitDirID: r.repo.GitDirID()})
	}
	return key, nil
}

// resolveLocation returns the repository's key, and adds or refreshes the entry for the repository's location.
func (r *resolver) resolveLocation(ctx context.Context) (string, error) {
	if i := indexOfLocation(r.entries, r.location()); i >= 0 && !r.entries[i].isLocal() {
		return r.entries[i].Key, nil // A URL needs no further evidence.
	}
	found, err := gatherEvidence(ctx, r.repo, r.entries)
	if err != nil {
		return "", err
	}
	for i, e := range r.entries {
		if e.Location != r.location() {
			continue
		}
		// A shallow clone may have none of the commits of the directory that is its origin, so that is checked too.
		if !found.matches(e) && !r.repo.OtherRepoHasAny(ctx, e.Location, e.Commits...) {
			continue
		}
		// Only the repository at the location may refresh the entry. A clone of it says nothing about its state.
		if e.Location == r.repo.Main || found.gitDirID == e.GitDirID {
			if r.entries[i], err = found.refresh(ctx, r.repo, e); err != nil {
				return "", err
			}
		}
		return e.Key, nil
	}
	return r.registerLocation(ctx, found)
}

// registerLocation returns the key of a repository that no entry at its location matches, and adds an entry for it.
func (r *resolver) registerLocation(ctx context.Context, found evidence) (string, error) {
	here := entry{Key: r.location(), Location: r.location()}
	runs, err := r.runs(ctx)
	if err != nil {
		return here.Key, nil //nolint:nilerr // No run can start without the ledger, and its own error says more.
	}
	fromLedger := entriesFromRuns(runs, r.entries)
	if i := indexOfLocation(fromLedger, here.Location); i >= 0 {
		// The ledger has runs at this location, and cannot prove that they belong to another repository.
		// The repository keeps their key, because a new key would wrongly reset its caps.
		r.entries = append(r.entries, slices.Delete(fromLedger, i, i+1)...)
	} else {
		r.entries = append(r.entries, fromLedger...)
		if found, err = gatherEvidence(ctx, r.repo, r.entries); err != nil {
			return "", err
		}
		here.Key = r.keyAtNewLocation(ctx, found)
	}

	if here.isLocal() {
		if found.head == "" {
			return here.Key, nil // A repository without commits cannot be recognized, and cannot have runs.
		}
		if here, err = found.refresh(ctx, r.repo, here); err != nil {
			return "", err
		}
	}
	r.entries = append(r.entries, here)
	return here.Key, nil
}

// keyAtNewLocation returns the existing key of a repository that has moved here, or else an unused key.
func (r *resolver) keyAtNewLocation(ctx context.Context, found evidence) string {
	for _, e := range r.entries {
		if found.matches(e) && r.hasMovedFrom(ctx, e) {
			return e.Key
		}
	}
	if hasKey(r.entries, r.location()) {
		return r.location() + "@" + found.head.Short()
	}
	return r.location()
}

// hasMovedFrom reports whether the repository, which matches an entry, has moved here from that entry's location.
// If it has not, it is a copy or a fork, and gets a new key.
func (r *resolver) hasMovedFrom(ctx context.Context, e entry) bool {
	atURL := !filepath.IsAbs(r.location())
	if atURL && e.Location != r.repo.Main {
		return false // A repository moves from a path to a URL only when it is given an origin in place.
	}
	if isSameDir(e.Location, r.location()) {
		return true
	}
	for _, other := range r.entries {
		if other.Key != e.Key {
			continue
		}
		if atURL && !other.isLocal() {
			return false // The numbers of pull requests mean nothing at another URL, so a key has only one URL.
		}
		if r.repo.OtherRepoHasAny(ctx, other.Location, other.Commits...) {
			return false // The original is still there.
		}
	}
	return true
}

// withClone returns the entries with an entry for the directory of a clone, so that the clone keeps its key when its
// origin is renamed or removed. That entry has no commits, because every fork has the same commits.
func withClone(entries []entry, clone entry) []entry {
	if clone.GitDirID == "" {
		return entries
	}
	isClone := func(e entry) bool {
		return e.Location == clone.Location && e.Key == clone.Key && e.GitDirID == clone.GitDirID
	}
	if i := indexOfLocation(entries, clone.Location); i >= 0 && isClone(entries[i]) {
		return entries
	}
	// A directory that is cloned afresh for each job must not add an entry each time.
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return isClone(e) || e.Location == clone.Location && len(e.Commits) == 0
	})
	// The first entry that matches a repository determines its key, so the clone precedes others at its location.
	if i := indexOfLocation(entries, clone.Location); i >= 0 {
		return slices.Insert(entries, i, clone)
	}
	return append(entries, clone)
}

// entriesFromRuns reconstructs entries for the repositories that have runs but no existing entry.
// The key of such a repository is the location at which its runs began.
func entriesFromRuns(runs []run.Run, existing []entry) []entry {
	var entries []entry
	for _, r := range runs {
		if hasKey(existing, r.Repo) {
			continue
		}
		i := indexOfLocation(entries, r.Repo)
		if i < 0 {
			i = len(entries)
			entries = append(entries, entry{Key: r.Repo, Location: r.Repo})
		}
		e := &entries[i]
		if e.isLocal() && r.Base != "" && len(e.Commits) < maxLedgerCommits && !slices.Contains(e.Commits, r.Base) {
			e.Commits = append(e.Commits, r.Base)
		}
	}
	return entries
}

func indexOfLocation(entries []entry, location string) int {
	return slices.IndexFunc(entries, func(e entry) bool { return e.Location == location })
}

func hasKey(entries []entry, key string) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return e.Key == key })
}

func isSameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
