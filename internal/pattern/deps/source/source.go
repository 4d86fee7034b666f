// Package source fetches the source of releases from their registries for an agent to read, and finds the release notes
// in it.
//
// Nothing that it fetches is run. It keeps only text files, without links and without permission to execute them, and
// refuses an archive that is too large either packed or unpacked.
package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/text"
)

const (
	// maxArchive limits one download.
	maxArchive = 50 << 20
	// maxTotal limits what one [Store] unpacks. The releases that are being fetched when it is reached may exceed it.
	maxTotal = 1 << 30
	// parallel limits the archives that are in memory at once.
	parallel = 4
	// maxAge is how long a release stays on disk after it was last asked for.
	maxAge = 30 * 24 * time.Hour
)

// Workspace is what a store needs of a workspace. [pawl/internal/workspace.Workspace] implements it.
type Workspace interface {
	// Sources returns a directory that agents can read, and whether it may hold what was fetched with credentials.
	Sources() (dir string, private bool, err error)
}

// Store keeps unpacked releases in a directory that a repository's agents can read with their usual tools.
// It is safe for concurrent use.
type Store struct {
	// Dir is the absolute path of the directory, which is the same inside the sandbox.
	Dir string

	withCredentials bool
	releases        fetch.Memo[Release]
	semaphore       chan struct{}
	unpacked        atomic.Int64
}

// Open returns the store for one scan, and removes the releases that no scan has asked for lately.
func Open(w Workspace) (*Store, error) {
	dir, private, err := w.Sources()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > maxAge {
			err = errors.Join(err, disk.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return &Store{Dir: dir, withCredentials: private, semaphore: make(chan struct{}, parallel)}, err
}

// Release is the unpacked source of one version of a package.
type Release struct {
	// Dir is the absolute path of the release's files. It is directly below [Store.Dir].
	Dir     string
	Version string
}

// Fetch returns the source of the installed version of a listing's package, or of a later version. For a major version
// that has another name, pass [registry.Listing.Successor]. The name is used only in the name of the directory.
//
// An error says, in words for a report, why there is no source. It affects no other release.
func (s *Store) Fetch(ctx context.Context, l *registry.Listing, name, version string) (Release, error) {
	archive, err := l.Archive(ctx, version)
	if err != nil {
		return Release{}, err
	}
	// Two registries may have different releases of one name and version.
	base := fileName(name+"@"+version) + "-" + text.Digest(archive.Location())[:12]
	r := Release{Dir: filepath.Join(s.Dir, base), Version: version}
	return s.releases.Do(r.Dir, func() (Release, error) {
		if os.Chtimes(r.Dir, time.Time{}, time.Now()) == nil {
			return r, nil
		}
		if err := s.download(ctx, archive, r.Dir); err != nil {
			return Release{}, err
		}
		return r, nil
	})
}

// download unpacks an archive into dir, which gets its name only once it is complete.
func (s *Store) download(ctx context.Context, archive registry.Archive, dir string) error {
	s.semaphore <- struct{}{}
	defer func() { <-s.semaphore }()
	if s.unpacked.Load() > maxTotal {
		return fmt.Errorf("the sweep has already fetched %d MB of source", maxTotal>>20)
	}
	body, err := archive.Download(ctx, maxArchive, s.withCredentials)
	if err != nil {
		return err
	}
	if err := disk.CheckSpace(s.Dir, maxUnpacked); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(s.Dir, ".draft-")
	if err != nil {
		return err
	}
	defer disk.RemoveAll(draft) //nolint:errcheck // A later scan removes what is left.
	top, size, err := unpack(ctx, body, draft)
	if s.unpacked.Add(size); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(draft, top), dir); err != nil && !errors.Is(err, os.ErrExist) {
		return err // If the directory exists, another run has just fetched the same release.
	}
	return nil
}

// fileName returns a name and a version in a form that needs no quotes in a shell.
func fileName(s string) string {
	const maxLength = 200
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("@._-", r) {
			return r
		}
		return '+'
	}, s[max(0, len(s)-maxLength):])
}
